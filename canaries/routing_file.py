"""Changes a checkout's routing file, and reports what it holds. No database: this runs on laptops too."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from canaries.git import commit_that_added
from canaries.routing_entries import UnreadableRouting, entries_of, entry_id, read_routing, routing_path
from evidence.fields import Record
from evidence.project_files import PLUGIN_FOLDER
from signals.checkout import find_checkout
from signals.fastjson import as_text
from signals.files import Lock, write_atomic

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

    def edit(self, drop: Callable[[Any], bool], add: Sequence[Record] = ()) -> bool:
        """Keeps every other entry and key. Says whether the file changed."""
        document = self.read()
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
        exclusions = [_described(entry) | self._arrival(entry) for entry in entries_of(document, "exclude")]
        return record | {
            "exclusions": exclusions,
            "proposals": [_described(e) for e in entries_of(document, "propose")],
        }

    def _arrival(self, entry: Record) -> Record:
        """When the entry came into the file, which tells one that lingers on an old branch from one added anew."""
        commit = commit_that_added(self.root, self.relative, json.dumps(entry["agent"], ensure_ascii=False))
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
