"""Carries the ledger's decisions into a checkout's routing file, and says what became of them there."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from canaries.answers import Notices
from canaries.ledger import Target
from canaries.routing.committing import CommitHeld, Edit
from canaries.routing.git import GitRefused
from canaries.routing.renamed_roles import is_for
from canaries.routing.routing_entries import UnreadableRouting, entry_id, is_entry
from canaries.routing.routing_file import RoutingFile, is_override, override_entries
from canaries.routing.survey import fresh_survey
from evidence.wire.fields import Record
from signals.base.refusal import Refusal


@dataclass
class Result:
    """What happened, in words for the person who asked."""

    messages: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    commit: str | None = None
    details: Record = field(default_factory=dict)
    is_commit_held: bool = False  # a target with `commit_anyway` would have made it


@contextmanager
def surveyed(target: Target, *, must_parse: bool = True, for_adjustment: bool = False) -> Iterator[None]:
    """Locks the file, and has the ledger take in any hand edit before it decides."""
    if target.file is None:
        yield
        return
    with target.file.locked():
        try:
            if must_parse:
                target.file.read_to_edit()
            if for_adjustment:
                target.file.check_room_for_adjustments()
        except UnreadableRouting as error:
            raise Refusal(f"{error}. It was left as it is; mend it and try again.") from None
        target.ledger.store(fresh_survey(target.file))
        yield


def pending_entries(notices: Notices) -> list[Record]:
    waiting = notices.get("pending", []) + notices.get("pending_adjustments", [])
    return [entry for entry in waiting if entry_id(entry) not in notices["reverted"]]


def write_decisions(target: Target, result: Result, subject: str, only: str | None = None) -> bool:
    """Adds the pending entries and removes those that are over, for one agent or all. False if it could not."""
    notices = target.notices()

    def is_chosen(entry: Record) -> bool:
        return only is None or is_for(entry, only, notices)

    pending = [entry for entry in pending_entries(notices) if is_chosen(entry)]

    def change(file: RoutingFile) -> bool:
        held = {entry_id(entry) for entry in override_entries(file.read())}
        missing = [entry for entry in pending if entry_id(entry) not in held]
        has_changed = file.edit(lambda entry: _is_over(entry, pending, notices) and is_chosen(entry), missing)
        return has_changed or only is None  # a sync also commits what was left uncommitted

    return edit_file(target, result, subject, change)


def _is_over(entry: Any, pending: list[Record], notices: Notices) -> bool:
    """Whether it was closed or reverted, or a pending entry takes its place. What is not ours is never over."""
    if is_entry(entry, "propose"):
        ended = notices.get("closed_proposals", [])
    elif is_override(entry) and entry_id(entry) not in map(entry_id, pending):
        ended = notices["reverted"]
    else:
        return False
    return entry_id(entry) in ended or any(is_for(entry, waiting["agent"], notices) for waiting in pending)


def edit_file(target: Target, result: Result, subject: str, change: Callable[[RoutingFile], bool]) -> bool:
    """`change` says whether there is anything to commit. False if the file could not be changed."""
    if target.file is None:
        return False
    try:
        edit = Edit(target.file)
        has_changed = change(target.file)
    except (UnreadableRouting, OSError) as error:
        result.warnings.append(f"The routing file was not changed: {error}.")
        return False
    if has_changed:
        _commit(target, edit, result, subject)
        target.ledger.store(fresh_survey(target.file))
    return True


def _commit(target: Target, edit: Edit, result: Result, subject: str) -> None:
    file = edit.file
    if not target.commit:
        edit.leave_uncommitted()
        result.messages.append(f"Changed {file.path}, without a commit.")
        return
    try:
        result.commit = edit.commit(subject, anyway=target.commit_anyway)
    except GitRefused as refusal:
        result.is_commit_held = isinstance(refusal, CommitHeld)
        why = str(refusal).rstrip(".")
        result.warnings.append(f"No commit was made: {why}. The change to {file.path} stays in the working tree.")
    if result.commit:
        result.messages.append(f"Committed {file.relative} on {file.branch} as {result.commit[:7]}.")
