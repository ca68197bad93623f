"""Applies and reverts overrides: one decision in the database, one edit of the routing file, one commit.

The console, the admin, the commands and automatic reverts all call these functions.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from canaries.deciding.requests import Request
from canaries.deciding.safeguards import why_overruled
from canaries.git import GitRefused
from canaries.kinds import EXCLUDE, KINDS, Words
from canaries.ledger import Target
from canaries.models import PROPOSAL_DAYS
from canaries.routing.routing_entries import Entry, UnreadableRouting, entries_of, in_force
from canaries.routing.survey import fresh_survey
from evidence.confidence import read_confidence
from evidence.wire.fields import Record, checked
from signals.base.refusal import Refusal

SYNC_HINT = "run `override sync` in a checkout of the project"


@dataclass
class Result:
    """What happened, in words for the person who asked."""

    messages: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    commit: str | None = None
    details: Record = field(default_factory=dict)
    is_commit_held: bool = False  # a target with `commit_anyway` would have made it


def apply_override(
    target: Target,
    agent: str,
    *,
    reason: str = "",
    confirmed: bool = False,
    approve: bool = False,
    kind: str = EXCLUDE.name,
    change: Mapping[str, object] | None = None,
) -> Result:
    """With `approve`, the agent must have an open proposal of that kind; `change` is then what the person saw."""
    more = {"confirmed": confirmed, "approve": approve, "change": dict(change or {})}
    return carry_out_override(target, _request(KINDS[kind].command, agent, reason, **more))


def carry_out_override(target: Target, request: Request, foretell: Callable[[Result], None] | None = None) -> Result:
    """`foretell` is given the forecast before anything is written. Without it, the forecast is part of the result."""
    with _surveyed(target):
        check_checkout(target, request.change)
        answer = target.decide(request)
        words = _words(request.agent, answer)
        result = outlook(target, answer)
        if foretell:
            foretell(result)
            result = Result(details=answer)
        if _write_decisions(target, result, words.order, only=request.agent):
            result.messages.insert(0, _what_came_of(target, answer, words))
        else:
            result.messages.insert(0, f"The {words.title} is pending: {SYNC_HINT} to write it and start its canary.")
    return result


def check_checkout(target: Target, change: Record | None = None) -> None:
    """Refuses a routing file that cannot be edited, and a change that the client's settings would overrule."""
    if target.file is None:
        return
    try:
        target.file.read_to_edit(to_adjust=bool(change))
    except UnreadableRouting as error:
        raise Refusal(f"{error}. It was left as it is; mend it and try again.") from None
    if change and (why := why_overruled(target.file.root, change)):
        raise Refusal(why)


def outlook(target: Target, answer: Record) -> Result:
    """What a person should know of a new override before it is committed."""
    preview, forecast = answer["preview"], answer["forecast"]
    result = Result([preview["saves"], preview["loses"], forecast["sentence"]], [*forecast["warnings"]], details=answer)
    if target.file and not read_confidence(target.file.root)[0].enforce_overrides:
        result.warnings.append("enforce_overrides is off in this checkout, so no hook enforces it here.")
    return result


def revert_override(
    target: Target, agent: str, *, reason: str = "", blacklist: bool = False, override_id: int | None = None
) -> Result:
    """Succeeds whatever state the file, its lock or git is in. Raises NewerOverride for a stale `override_id`."""
    result = Result()
    with ExitStack() as stack:
        try:
            stack.enter_context(_surveyed(target))
            if claimed := branch_entries(target, agent):
                target.store(claimed)
            is_locked = True
        except OSError as error:
            result.warnings.append(f"The routing file was not changed: {error}.")
            is_locked = False
        asked = _request("revert", agent, reason, blacklist=blacklist, override_id=override_id)
        result.details = answer = target.decide(asked)
        words = _words(agent, answer)
        result.warnings += answer.get("warnings", [])
        if answer["changed"]:
            result.messages.append(f"Reverted the override of {agent}. {words.undone}.")
        else:
            result.messages.append(f"The override of {agent} was already reverted.")
        if blacklist:
            result.messages.append(f"{agent} is blacklisted: it will be neither proposed nor overridden.")
        is_written = is_locked and _write_decisions(target, result, words.undo_order, only=agent)
        if is_written and _has_entry_in_force(target, agent):
            result.warnings.append(f"The routing file has another entry for {agent}, which now holds here.")
        if not is_written and not answer.get("was_pending"):
            result.messages.append(f"Its entry no longer holds, but may still be in the routing file: {SYNC_HINT}.")
    return result


def sync_overrides(target: Target) -> Result:
    """Write every pending decision to this checkout, and commit the file if it differs from HEAD."""
    if target.file is None:
        raise Refusal(f"This machine has no checkout of the project: {SYNC_HINT}.")
    result = Result()
    with _surveyed(target):
        check_checkout(target)
        if not _write_decisions(target, result, "Bring the routing overrides up to date"):
            raise Refusal(" ".join(result.warnings))
    if not result.warnings:
        result.messages.append(f"{target.file.path} is up to date.")
    return result


def propose_override(target: Target, agent: str, *, reason: str = "", confirmed: bool = False) -> Result:
    with _surveyed(target):
        check_checkout(target)
        answer = target.decide(_request("propose", agent, reason, confirmed=confirmed))
        entry, preview = answer["entry"], answer["preview"]
        lines = [f"Proposed excluding {agent}. {entry['reason']}", preview["saves"], preview["loses"]]
        result = Result(lines, details=answer)
        _edit_file(target, result, f"Propose excluding {agent}", _proposes(agent), [entry])
    return result


def keep_agent(target: Target, agent: str, *, reason: str = "") -> Result:
    """Turn down its proposal."""
    with _surveyed(target):
        if not target.decide(_request("keep", agent, reason))["changed"]:
            raise Refusal(f"{agent} has no open proposal.")
        result = Result([f"Kept {agent}. It will not be proposed again for {PROPOSAL_DAYS} days."])
        _edit_file(target, result, f"Keep {agent}", _proposes(agent))
    return result


def acknowledge_alert(
    target: Target, agent: str, *, reason: str = "", override_id: int | None = None, canary_id: int | None = None
) -> Result:
    answer = target.decide(_request("acknowledge", agent, reason, override_id=override_id, canary_id=canary_id))
    if not answer["changed"]:
        return Result(warnings=[f"Nothing was changed: {agent} has no open alert."])
    if not answer["kind"]:  # a change by other hands has no override to keep
        return Result([f"Acknowledged the alert of {agent}."])
    return Result([f"Acknowledged the alert. {_words(agent, answer).kept}."])


def lift_blacklisting(target: Target, agent: str, *, reason: str = "") -> Result:
    was_blacklisted = target.decide(_request("unblock", agent, reason))["changed"]
    return Result([f"{agent} is no longer blacklisted." if was_blacklisted else f"{agent} was not blacklisted."])


def _words(agent: str, answer: Record) -> Words:
    return KINDS.get(answer["kind"], EXCLUDE).words(agent, answer.get("change", {}))


def _has_entry_in_force(target: Target, agent: str) -> bool:
    with suppress(Refusal):
        if target.file:
            notices = target.notices()
            return any(entry.is_for(agent, notices) for entry in in_force(entries_of(target.file.read()), notices))
    return False


def branch_entries(target: Target, agent: str) -> list[Record]:
    """The record that makes an entry which only this branch has an override, since a person wants it reverted."""
    if target.file and _has_entry_in_force(target, agent):
        notices, routing = target.notices(), fresh_survey(target.file)[-1]
        if not any(Entry(override).is_for(agent, notices) for override in notices["live"]):
            for entry in routing["exclusions"] + routing["adjustments"]:
                entry["is_unmerged"] &= not Entry(entry).is_for(agent, notices)
            return [routing]
    return []


def _request(action: str, agent: str, reason: str, **more: Any) -> Request:
    return checked(Request, {"action": action, "agent": agent, "reason": reason, **more})


def _proposes(agent: str) -> Callable[[Entry], bool]:
    return lambda entry: entry.action == "propose" and entry.is_for(agent, {})


def _what_came_of(target: Target, answer: Record, words: Words) -> str:
    """During the commit, a colleague may have reverted it, or the database gone away."""
    notices, own_id = target.notices(), Entry(answer["entry"]).id
    if own_id in notices["reverted"]:
        return f"The {words.title} was reverted while it was being applied, so {words.undone}."
    if own_id in _pending(notices):
        return f"{words.done}. Its canary starts once that has been stored."
    return f"{words.done}, and started its canary."


@contextmanager
def _surveyed(target: Target) -> Iterator[None]:
    """Locks the file, and has the database take in any hand edit before it decides."""
    with target.file.locked() if target.file else nullcontext():
        if target.file:
            target.store(fresh_survey(target.file))
        yield


def _pending(notices: Record) -> dict[str, Entry]:
    """The entries that no routing file has been seen to hold, by id."""
    waiting = map(Entry, notices.get("pending", []) + notices.get("pending_adjustments", []))
    return {entry.id: entry for entry in waiting if entry.id not in notices["reverted"]}


def _write_decisions(target: Target, result: Result, subject: str, only: str = "") -> bool:
    """Adds the pending entries and removes those that are over, for one agent or all. False if it could not."""
    notices = target.notices()
    pending = _pending(notices)

    def is_over(entry: Entry) -> bool:
        """Whether it was closed or reverted, or a pending entry takes its place. What is not ours is never over."""
        if only and not entry.is_for(only, notices):
            return False
        is_override = entry.action == EXCLUDE.name or not entry.problem
        if entry.action == "propose":
            ended = notices.get("closed_proposals", [])
        elif is_override and entry.id not in pending:
            ended = notices["reverted"]
        else:
            return False
        return entry.id in ended or any(entry.is_for(waiting.agent, notices) for waiting in pending.values())

    new = [entry.written for entry in pending.values() if not only or entry.is_for(only, notices)]
    return _edit_file(target, result, subject, is_over, new, is_sync=not only)


def _edit_file(
    target: Target,
    result: Result,
    subject: str,
    drop: Callable[[Entry], bool],
    add: Sequence[Record] = (),
    is_sync: bool = False,
) -> bool:
    """False if the file could not be changed. A sync also commits what was left uncommitted."""
    if (file := target.file) is None:
        return False
    cautions = [] if target.commit_anyway else file.commit_cautions()  # of the file as the person left it
    if file.state():
        subject += "\n\nWith the earlier changes to this file that were not yet committed."
    try:
        if not file.edit(drop, add) and not is_sync:
            return True
    except (UnreadableRouting, OSError) as error:
        result.warnings.append(f"The routing file was not changed: {error}.")
        return False
    try:
        if not target.commit:
            result.messages.append(f"Changed {file.path}, without a commit.")
        elif commit := file.commit_edit(subject, cautions):
            result.commit = commit
            result.messages.append(f"Committed {file.relative} on {file.branch} as {commit[:7]}.")
    except GitRefused as refusal:
        result.is_commit_held = bool(cautions and file.state())
        why = str(refusal).rstrip(".")
        result.warnings.append(f"No commit was made: {why}. The change to {file.path} stays in the working tree.")
    target.store(fresh_survey(file))
    return True
