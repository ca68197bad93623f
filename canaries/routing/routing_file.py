"""Changes a checkout's routing file, and commits that. No database: this runs on laptops too."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from canaries import git
from canaries.routing.routing_entries import (
    SHARED_ACTIONS,
    UnreadableRouting,
    entry_action,
    entry_id,
    override_entries,
    parse_routing,
    read_routing,
    routing_path,
)
from evidence.project_files import PLUGIN_FOLDER
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_dict, as_text, decode
from signals.base.files import Lock, checksum, file_name, read_bytes, read_object, write_atomic, write_object
from signals.base.home import home_path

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

    def read_committed(self, ref: str = "HEAD") -> dict[str, Any]:
        """A file that does not parse holds nothing."""
        with suppress(UnreadableRouting):
            return parse_routing(git.committed_text(self.root, self.relative, ref), self.path)
        return {"overrides": []}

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

    def what_follows(self) -> str:
        """What becomes of a change to it, for a person who is about to make one."""
        if why := git.why_unversioned(self.root, self.relative):
            return f"No commit will be made, since {why}. The change to `{self.path}` holds in that checkout alone."
        branch = f" on branch `{self.branch}`" if self.branch else ""
        return f"This will commit `{self.relative}`{branch} in `{self.root}`."

    def commit_cautions(self) -> list[str]:
        """What a person should hear before this file is committed."""
        found = []
        if git.branch_of(self.root) == "HEAD":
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
            return {"version": 1, **self.read()} != {"version": 1, **self.read_committed()}
        except UnreadableRouting:
            return True


class CommitNotes:
    """What this machine remembers of its commits to one file. Losing it costs only a question or a search."""

    def __init__(self, routing_file: str) -> None:
        self._path = home_path("routing", file_name(routing_file) + ".json")
        stored = read_object(self._path)
        # The checksum of the file as we left it uncommitted, which tells our change from the user's.
        self.written = as_text(stored.get("written"))
        self.refusal = as_text(stored.get("refusal"))
        # The commit that brought each entry, so that history is searched once for an entry and not at every event.
        self.commits: dict[str, str] = as_dict(stored.get("commits"))

    def save(self) -> None:
        with suppress(OSError):
            write_object(self._path, {"written": self.written, "refusal": self.refusal, "commits": self.commits})


class CommitHeld(git.GitRefused):
    """git would make the commit, but a person should hear of something first."""


class Edit:
    """One change to a routing file. Create it with the file locked and not yet changed, since it notes how that was."""

    def __init__(self, file: RoutingFile) -> None:
        self.file = file
        self.cautions = file.commit_cautions()
        self._notes = CommitNotes(file.path)
        self._was_dirty = bool(git.file_state(file.root, file.relative))
        self._held_own_edit = bool(self.cautions) and file.has_own_edit()
        self._entries_before = self._entry_ids()

    def commit(self, subject: str, *, anyway: bool = False) -> str | None:
        """None if HEAD has the file as it is. Raises GitRefused, and remembers why until the file is committed."""
        root, relative = self.file.root, self.file.relative
        if self._was_dirty:
            subject += "\n\nWith the earlier changes to this file that were not yet committed."
        try:
            if self.cautions and not anyway and git.file_state(root, relative):
                raise CommitHeld(" ".join(self.cautions).rstrip("."))
            commit = git.commit_file(root, relative, f"[interverse] {subject}")
        except git.GitRefused as refusal:
            self._notes.refusal = "" if isinstance(refusal, git.NotVersioned) else str(refusal)
            self.leave_uncommitted()
            raise
        self._notes.written = self._notes.refusal = ""
        if commit:
            self._notes.commits |= dict.fromkeys(self._entry_ids() - self._entries_before, commit)
        self._notes.save()
        return commit

    def leave_uncommitted(self) -> None:
        self._notes.written = "" if self._held_own_edit else self.file.checksum()
        self._notes.save()

    def _entry_ids(self) -> set[str]:
        return {entry_id(entry) for entry in override_entries(self.file.read())}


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
