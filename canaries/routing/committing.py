"""Commits a change to the routing file, and only ours."""

from __future__ import annotations

from canaries.routing import git
from canaries.routing.commit_notes import CommitNotes
from canaries.routing.git import GitRefused, NotVersioned
from canaries.routing.routing_entries import entry_id
from canaries.routing.routing_file import RoutingFile, override_entries


class CommitHeld(GitRefused):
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
        except GitRefused as refusal:
            self._notes.refusal = "" if isinstance(refusal, NotVersioned) else str(refusal)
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
