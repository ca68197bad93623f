"""Changes a checkout's routing file, and reports what it holds. No database: this runs on laptops too."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from canaries.routing.git import commit_that_added, committed_text
from canaries.routing.routing_entries import (
    UnreadableRouting,
    entries_of,
    entry_id,
    is_entry,
    read_routing,
    routing_path,
)
from evidence.project_files import PLUGIN_FOLDER
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_dict, as_list, as_text, loads
from signals.base.files import Lock, read_bytes, write_atomic

LOCK_SECONDS = 30


@dataclass(frozen=True)
class RoutingFile:
    root: str
    relative: str = field(default_factory=routing_path)

    @property
    def path(self) -> str:
        return os.path.join(self.root, self.relative)

    @property
    def branch(self) -> str:
        return find_checkout(self.root).branch

    @contextmanager
    def locked(self, seconds: float = LOCK_SECONDS) -> Iterator[None]:
        """The lock is on the checkout's folder, so it leaves no file and holds between users."""
        theirs = os.path.join(self.root, PLUGIN_FOLDER, ".git-lock")
        with ExitStack() as locks:
            locks.enter_context(Lock(self.root, seconds))
            if os.path.exists(theirs) or os.path.exists(os.path.join(self.root, PLUGIN_FOLDER, "interspect.db")):
                locks.enter_context(Lock(theirs, seconds))
            yield

    def read(self) -> dict[str, Any]:
        return read_routing(self.path)

    def read_to_edit(self) -> dict[str, Any]:
        """Hooks make the best of a damaged character or number. Writing the file again would make the damage final."""
        document = self.read()
        try:
            if os.path.exists(self.path) and (data := read_bytes(self.path)).strip():
                json.dumps(json.loads(data), allow_nan=False)
        except (ValueError, RecursionError) as error:
            raise UnreadableRouting(f"{self.path} is not valid JSON in UTF-8 ({error})") from None
        return document

    def edit(self, drop: Callable[[Any], bool], add: Sequence[Record] = ()) -> bool:
        """Keeps every other entry and key. Says whether the file changed."""
        document = self.read_to_edit()
        entries = [entry for entry in document["overrides"] if not drop(entry)] + list(add)
        if entries == document["overrides"]:
            return False
        self._write(document | {"overrides": entries})
        return True

    def observe(self) -> Record:
        """A `routing` record of what the file holds now."""
        record = {
            "kind": "routing",
            "at": time.time(),
            "checkout": self.root,
            "path": self.relative,
            "branch": self.branch,
        }
        try:
            document = self.read()
        except UnreadableRouting as error:
            return record | {"problem": str(error), "exclusions": [], "proposals": []}
        entries = entries_of(document, "exclude")
        committed = self._committed_ids() if entries else set()
        exclusions = [_described(entry) | self._arrival(entry, entry_id(entry) in committed) for entry in entries]
        return record | {
            "exclusions": exclusions,
            "proposals": [_described(e) for e in entries_of(document, "propose")],
        }

    def _committed_ids(self) -> set[str]:
        try:
            listed = as_list(
                as_dict(loads(committed_text(self.root, self.relative).removeprefix("\ufeff"))).get("overrides")
            )
        except ValueError:
            return set()
        return {entry_id(entry) for entry in listed if is_entry(entry, "exclude")}

    def _arrival(self, entry: Record, is_committed: bool) -> Record:
        """When the entry came into the file, which tells one that lingers on an old branch from one added anew."""
        marks = [json.dumps(text, ensure_ascii=False) for text in (entry["agent"], entry.get("created")) if text]
        found = [commit_that_added(self.root, self.relative, mark) for mark in marks if is_committed]
        commit = max(filter(None, found), key=lambda commit: commit.time, default=None)
        return {"since": commit.time, "commit": commit.sha} if commit else {"since": os.path.getmtime(self.path)}

    def _write(self, document: dict[str, Any]) -> None:
        target = os.path.realpath(self.path)
        text, mode = json.dumps(document, indent=2, ensure_ascii=False) + "\n", 0o644
        if os.path.exists(target):
            mode = os.stat(target).st_mode & 0o777
            with open(target, "rb") as file:
                text = text.replace("\n", "\r\n") if b"\r\n" in file.read() else text
        os.makedirs(os.path.dirname(target), exist_ok=True)
        write_atomic(target, text.encode("utf-8", "backslashreplace"), mode=mode, durable=True)


def _described(entry: Record) -> Record:
    reason, by = as_text(entry.get("reason")), as_text(entry.get("created_by"))
    return {"id": entry_id(entry), "agent": entry["agent"], "reason": reason, "by": by}
