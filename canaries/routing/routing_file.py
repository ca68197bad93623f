"""Changes a checkout's routing file, and reports what it holds. No database: this runs on laptops too."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from canaries.record_types import RoutingRecord, SeenEntry
from canaries.routing import git
from canaries.routing.commit_notes import CommitNotes
from canaries.routing.routing_entries import (
    SHARED_ACTIONS,
    UnreadableRouting,
    adjustments_of,
    entries_of,
    entry_action,
    entry_change,
    entry_id,
    has_scope,
    parse_routing,
    read_routing,
    routing_path,
)
from evidence.project_files import PLUGIN_FOLDER
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_text, decode
from signals.base.files import Lock, checksum, read_bytes, write_atomic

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
        """Stricter than `read`, which makes the best of a damaged character or number: a rewrite would lose it."""
        document = self.read()
        if not os.path.exists(self.path) and git.is_hidden(self.root, self.relative):
            raise UnreadableRouting(
                f"{self.relative} is outside this sparse checkout, where none of its overrides holds: "
                f"`git sparse-checkout add {os.path.dirname(self.relative)}` brings it in"
            )
        try:
            if os.path.exists(self.path) and (data := read_bytes(self.path)).strip():
                json.dumps(json.loads(data), allow_nan=False)
        except (ValueError, RecursionError) as error:
            raise UnreadableRouting(f"{self.path} is not valid JSON in UTF-8 ({error})") from None
        return document

    def check_room_for_adjustments(self) -> None:
        if not isinstance(self.read().get("adjustments") or [], list):
            raise UnreadableRouting(f'{self.path} has "adjustments" that are not a list')

    def edit(self, drop: Callable[[Any], bool], add: Sequence[Record] = ()) -> bool:
        """Keeps every other entry and key. Says whether the file changed."""
        before = self.read_to_edit()
        after = dict(before)
        for section in ("overrides", "adjustments"):
            if isinstance(before.get(section), list):
                after[section] = [entry for entry in before[section] if not drop(entry)]
        for entry in add:
            if entry_action(entry) in SHARED_ACTIONS:
                after["overrides"].append(entry)
            else:
                self.check_room_for_adjustments()
                after["adjustments"] = [*(after.get("adjustments") or []), entry]
        if after == before:
            return False
        after.pop("version", None)
        write_json(self.path, {"version": 1, **after})  # interflux ignores a file without that number
        return True

    def checksum(self) -> str:
        try:
            return checksum(decode(read_bytes(self.path)))
        except OSError:
            return ""

    def commit_cautions(self) -> list[str]:
        """What a person should hear before this file is committed."""
        found = []
        if git.is_detached(self.root):
            found.append(f"HEAD is detached in {self.root}, so a commit would be on no branch.")
        if self.has_own_edit():
            found.append(f"{self.relative} holds an uncommitted edit of your own, which a commit would include.")
        return found

    def has_own_edit(self) -> bool:
        """Whether it differs from HEAD by more than its layout, and by more than what we left uncommitted."""
        state = git.file_state(self.root, self.relative)
        if not state:
            return False
        left_by_us = CommitNotes(self.path).written
        if left_by_us and left_by_us == self.checksum():
            return False
        if state == "MM":  # the index has a version of its own
            return True
        try:
            return {"version": 1, **self.read()} != {"version": 1, **self._read_committed()}
        except UnreadableRouting:
            return True

    def observe(self) -> Record:
        """A `routing` record of what the file holds now."""
        record: RoutingRecord = {
            "kind": "routing",
            "at": time.time(),
            "checkout": self.root,
            "path": self.relative,
            "branch": self.branch,
            "problem": "",
            "refused_commit": "",
            "exclusions": [],
            "adjustments": [],
            "proposals": [],
        }
        try:
            document = self.read()
        except UnreadableRouting as error:
            record["problem"] = str(error)
            return dict(record)
        notes = self._current_notes(override_entries(document))
        record["refused_commit"] = notes.refusal
        record["exclusions"] = [_described(entry, notes) for entry in entries_of(document, "exclude")]
        record["adjustments"] = [_described(entry, notes) for entry in adjustments_of(document)]
        record["proposals"] = [_described(entry, notes) for entry in entries_of(document, "propose")]
        return dict(record)

    def _current_notes(self, entries: list[Record]) -> CommitNotes:
        notes = CommitNotes(self.path)
        if notes.refusal and not git.file_state(self.root, self.relative):
            notes.refusal = notes.written = ""
            notes.save()
        untraced = [entry for entry in entries if entry_id(entry) not in notes.commits]
        committed = self._committed_ids() if untraced else set()
        for entry in untraced:
            if entry_id(entry) in committed:
                notes.commits[entry_id(entry)] = self._commit_of(entry)
                notes.save()
        return notes

    def _read_committed(self) -> dict[str, Any]:
        return parse_routing(git.committed_text(self.root, self.relative).removeprefix("\ufeff"), self.path)

    def _committed_ids(self) -> set[str]:
        try:
            return {entry_id(entry) for entry in override_entries(self._read_committed())}
        except UnreadableRouting:
            return set()

    def _commit_of(self, entry: Record) -> str:
        """The later of the commits that added its agent and its time.

        Neither is enough alone: entries can share a time, and one can replace a proposal of the same agent.
        """
        marks = [json.dumps(text, ensure_ascii=False) for text in (entry["agent"], entry.get("created")) if text]
        found = [git.commit_that_added(self.root, self.relative, mark) for mark in marks]
        latest = max(filter(None, found), key=lambda commit: commit.time, default=None)
        return latest.sha if latest else ""


def override_entries(document: dict[str, Any]) -> list[Record]:
    return entries_of(document, "exclude") + adjustments_of(document)


def is_override(entry: object) -> bool:
    """Whether it is an exclusion or a valid adjustment."""
    return bool(override_entries({"overrides": [entry], "adjustments": [entry]}))


def write_json(path: str, document: dict[str, Any]) -> None:
    """A file of the user's keeps its mode, its line ends and the link that leads to it."""
    target = os.path.realpath(path)
    text, mode = json.dumps(document, indent=2, ensure_ascii=False) + "\n", 0o644
    if os.path.exists(target):
        mode = os.stat(target).st_mode & 0o777
        with open(target, "rb") as file:
            if b"\r\n" in file.read():
                text = text.replace("\n", "\r\n")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    write_atomic(target, text.encode("utf-8", "backslashreplace"), mode=mode, durable=True)


def _described(entry: Record, notes: CommitNotes) -> SeenEntry:
    return {
        "id": entry_id(entry),
        "agent": entry["agent"],
        "action": entry_action(entry),
        "change": entry_change(entry),
        "is_scoped": has_scope(entry),
        "created": as_text(entry.get("created")),
        "reason": as_text(entry.get("reason")),
        "by": as_text(entry.get("created_by")),
        "commit": as_text(notes.commits.get(entry_id(entry))),
        "since": 0,  # an older server demands it, and would adopt a reverted entry again for a later time
    }
