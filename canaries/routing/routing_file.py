"""Changes a checkout's routing file, and commits that. No database: this runs on laptops too."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from canaries.git import GitFile, GitRefused, branch_of
from canaries.routing.routing_entries import (
    MAX_ENTRIES,
    SHARED_ACTIONS,
    Entry,
    UnreadableRouting,
    count_entries,
    entries_of,
    read_routing,
    routing_path,
)
from evidence.project_files import PLUGIN_FOLDER
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_dict
from signals.base.files import Lock, checksum, file_name, read_bytes, read_object, read_text, write_atomic, write_object
from signals.base.home import home_path

LOCK_SECONDS = 30


@dataclass(frozen=True)
class RoutingFile(GitFile):
    relative: str = field(default_factory=routing_path)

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

    def read(self) -> Record:
        return read_routing(self.path)

    def read_to_edit(self, *, to_adjust: bool = False) -> Record:
        """Stricter than `read`, which makes the best of a damaged character or number: a rewrite would lose it."""
        document = self.read()
        if to_adjust and not isinstance(document.get("adjustments") or [], list):
            raise UnreadableRouting(f'{self.path} has "adjustments" that are not a list')
        if not os.path.exists(self.path) and self.is_hidden():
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

    def read_committed(self, ref: str = "HEAD") -> Record:
        """A file that does not parse holds nothing."""
        with suppress(UnreadableRouting):
            return read_routing(self.path, self.committed_text(ref))
        return {"overrides": []}

    def edit(self, drop: Callable[[Entry], bool], add: Sequence[Record] = ()) -> bool:
        """Keeps every other entry and key, and adds no override twice. Says whether the file changed."""
        before = self.read_to_edit(to_adjust=any(Entry(new).action not in SHARED_ACTIONS for new in add))
        after = dict(before)
        for section in ("overrides", "adjustments"):
            if isinstance(before.get(section), list):
                after[section] = [written for written in before[section] if not drop(Entry(written))]
        held = _ids(after)
        for entry in map(Entry, add):
            section = "overrides" if entry.action in SHARED_ACTIONS else "adjustments"
            if entry.id not in held:
                after[section] = [*(after.get(section) or []), entry.written]
        if after == before:
            return False
        if count_entries(after) > MAX_ENTRIES:
            raise UnreadableRouting(f"{self.path} is full, at {MAX_ENTRIES:,} entries; remove one")
        after.pop("version", None)
        is_all_ours = not self._has_own_edit()
        write_json(self.path, {"version": 1, **after})  # interflux ignores a file without that number
        self.note(written=self._checksum() if is_all_ours else "")
        return True

    def commit_edit(self, subject: str, unheard_cautions: list[str]) -> str | None:
        """None if HEAD has the file as it is. Raises GitRefused, and remembers why until the file is committed."""
        added = _ids(self.read()) - _ids(self.read_committed())
        is_all_ours = self.notes().get("written") == self._checksum()
        try:
            if unheard_cautions and self.state():
                raise GitRefused(" ".join(unheard_cautions).rstrip("."))
            commit = self.commit(f"[interverse] {subject}")
        except GitRefused as refusal:
            self.note(refusal="" if self.why_unversioned() else str(refusal))  # such a file has nothing to try again
            if is_all_ours:  # a pre-commit hook may have laid it out anew
                self.note(written=self._checksum())
            raise
        brought = dict.fromkeys(added, commit) if commit else {}
        self.note(written="", refusal="", commits=as_dict(self.notes().get("commits")) | brought)
        return commit

    def what_follows(self) -> str:
        """What becomes of a change to it, for a person who is about to make one."""
        if why := self.why_unversioned():
            return f"No commit will be made, since {why}. The change to `{self.path}` holds in that checkout alone."
        branch = f" on branch `{self.branch}`" if self.branch else ""
        return f"This will commit `{self.relative}`{branch} in `{self.root}`."

    def commit_cautions(self) -> list[str]:
        """What a person should hear before this file is committed."""
        found = []
        if branch_of(self.root) == "HEAD":
            found.append(f"HEAD is detached in {self.root}, so a commit would be on no branch.")
        if self._has_own_edit():
            found.append(f"{self.relative} holds an uncommitted edit of your own, which a commit would include.")
        return found

    def notes(self) -> Record:
        """What this machine remembers of its commits to the file. Losing it costs only a question or a search.

        `written` is the checksum of the file as we left it uncommitted, which tells our change from the user's, and
        `refusal` why no commit was made. `commits` has the one that brought each entry, so history is searched once.
        """
        return read_object(self._notes_path())

    def note(self, **changed: object) -> None:
        with suppress(OSError):
            write_object(self._notes_path(), self.notes() | changed)

    def _notes_path(self) -> str:
        return home_path("routing", file_name(self.path) + ".json")

    def _checksum(self) -> str:
        return checksum(read_text(self.path))

    def _has_own_edit(self) -> bool:
        """Whether it differs from HEAD by more than its layout, and by more than what we left uncommitted."""
        if not (state := self.state()) or self.notes().get("written") == self._checksum():
            return False
        if state == "MM":  # the index has a version of its own
            return True
        try:
            return {"version": 1, **self.read()} != {"version": 1, **self.read_committed()}
        except UnreadableRouting:
            return True


def _ids(document: Record) -> set[str]:
    return {entry.id for entry in entries_of(document)}


def write_json(path: str, document: Record) -> None:
    """A file of the user's keeps its mode, its line ends and the link that leads to it."""
    target = os.path.realpath(path)
    text, mode = json.dumps(document, indent=2, ensure_ascii=False) + "\n", 0o644
    if os.path.exists(target):
        mode = os.stat(target).st_mode & 0o777
        if b"\r\n" in read_bytes(target):
            text = text.replace("\n", "\r\n")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    write_atomic(target, text.encode("utf-8", "backslashreplace"), mode=mode, durable=True)
