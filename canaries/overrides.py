"""Applies and reverts overrides: one decision in the ledger, one edit of the routing file, one commit.

The admin, the console, the commands and automatic reverts all call these functions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.ledger import Target
from canaries.routing.git import GitRefused, commit_file
from canaries.routing.routing_entries import UnreadableRouting, entries_of, entry_agent, entry_id, is_entry
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import survey
from evidence.agents import agent_key
from evidence.wire.fields import Record
from signals.base.refusal import Refusal

SYNC_HINT = "run `override sync` in a checkout of the project"


@dataclass
class Result:
    """What happened, in words for the person who asked."""

    messages: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    commit: str | None = None
    details: Record = field(default_factory=dict)


def apply_override(
    target: Target, agent: str, *, reason: str = "", confirmed: bool = False, approve: bool = False
) -> Result:
    """With `approve`, the agent must have an open proposal."""
    with _surveyed(target):
        answer = target.ledger.decide(
            action="approve" if approve else "apply", agent=agent, reason=reason, confirmed=confirmed
        )
        result = Result(warnings=list(answer["forecast"]["warnings"]), details=answer)
        if _carry_out(target, result, f"Exclude {agent} from reviews", only=agent):
            result.messages.insert(0, f"Excluded {agent}, and started its canary.")
        else:
            result.messages.insert(
                0, f"The exclusion of {agent} is pending: {SYNC_HINT} to write it and start its canary."
            )
    result.messages += [answer["preview"]["saves"], answer["preview"]["loses"], answer["forecast"]["sentence"]]
    return result


def revert_override(
    target: Target, agent: str, *, reason: str = "", blacklist: bool = False, override_id: int | None = None
) -> Result:
    """Succeeds whatever state the file, its lock or git is in."""
    result = Result()
    with ExitStack() as stack:
        try:
            stack.enter_context(_surveyed(target, must_parse=False))
        except OSError as error:
            result.warnings.append(f"The routing file was not changed: {error}.")
            target = Target(target.ledger, None)
        answer = target.ledger.decide(
            action="revert", agent=agent, reason=reason, blacklist=blacklist, override_id=override_id
        )
        result.details = answer
        result.warnings += answer.get("warnings", [])
        if answer["changed"]:
            result.messages.append(f"Reverted the override of {agent}. It may run again.")
        else:
            result.messages.append(f"The override of {agent} was already reverted.")
        if blacklist:
            result.messages.append(f"{agent} is blacklisted: it will be neither proposed nor excluded.")
        if not _carry_out(target, result, f"Let {agent} review again", only=agent):
            result.messages.append(f"Its entry no longer holds, but may still be in the routing file: {SYNC_HINT}.")
    return result


def sync_overrides(target: Target) -> Result:
    """Write every pending decision to this checkout, and commit the file if it differs from HEAD."""
    if target.file is None:
        raise Refusal(f"This machine has no checkout of the project: {SYNC_HINT}.")
    result = Result()
    with _surveyed(target):
        if not _carry_out(target, result, "Bring the routing overrides up to date"):
            raise Refusal(" ".join(result.warnings))
    result.messages.append(f"{target.file.path} is up to date.")
    return result


def propose_override(target: Target, agent: str, *, reason: str = "", confirmed: bool = False) -> Result:
    with _surveyed(target):
        answer = target.ledger.decide(action="propose", agent=agent, reason=reason, confirmed=confirmed)
        lines = [
            f"Proposed excluding {agent}. {answer['entry']['reason']}",
            answer["preview"]["saves"],
            answer["preview"]["loses"],
        ]
        result = Result(lines, details=answer)
        _edit(
            target,
            result,
            f"Propose excluding {agent}",
            lambda file: file.edit(_proposes({agent_key(agent)}), [answer["entry"]]),
        )
    return result


def acknowledge_alert(target: Target, agent: str, *, reason: str = "", override_id: int | None = None) -> Result:
    if target.ledger.decide(action="acknowledge", agent=agent, reason=reason, override_id=override_id)["changed"]:
        return Result([f"Acknowledged the alert. {agent} stays excluded."])
    return Result(warnings=[f"Nothing was changed: {agent} has no open alert."])


def keep_agent(target: Target, agent: str, *, reason: str = "") -> Result:
    """Turn down its proposal."""
    with _surveyed(target, must_parse=False):
        if not target.ledger.decide(action="keep", agent=agent, reason=reason)["changed"]:
            raise Refusal(f"{agent} has no open proposal.")
        result = Result([f"Kept {agent}. It will not be proposed again for {PROPOSAL_DAYS} days."])
        _edit(target, result, f"Keep {agent}", lambda file: file.edit(_proposes({agent_key(agent)})))
    return result


@contextmanager
def _surveyed(target: Target, *, must_parse: bool = True) -> Iterator[None]:
    """Locks the file, and has the ledger take in any hand edit before it decides."""
    if target.file is None:
        yield
        return
    with target.file.locked():
        if must_parse:
            try:
                target.file.read_to_edit()
            except UnreadableRouting as error:
                raise Refusal(f"{error}. It was left as it is; mend it and try again.") from None
        target.ledger.store(survey(target.file))
        yield


def _carry_out(target: Target, result: Result, subject: str, only: str | None = None) -> bool:
    """Write the ledger's pending decisions, for one agent or for all. False if the file could not be changed."""
    notices = target.ledger.notices()
    pending = [entry for entry in notices["pending"] if only is None or entry_agent(entry) == agent_key(only)]
    was_proposal = _proposes({entry_agent(entry) for entry in pending})

    def is_over(entry: Any) -> bool:
        ended = notices["reverted"] if is_entry(entry, "exclude") else notices.get("closed_proposals", [])
        is_ours = is_entry(entry, "exclude") or is_entry(entry, "propose")
        concerned = is_ours and (only is None or entry_agent(entry) == agent_key(only))
        return was_proposal(entry) or (concerned and entry_id(entry) in ended)

    def change(file: RoutingFile) -> bool:
        held = {entry_id(entry) for entry in entries_of(file.read(), "exclude")}
        return file.edit(is_over, [entry for entry in pending if entry_id(entry) not in held]) or only is None

    return _edit(target, result, subject, change)


def _proposes(agents: set[str]) -> Callable[[Any], bool]:
    return lambda entry: is_entry(entry, "propose") and entry_agent(entry) in agents


def _edit(target: Target, result: Result, subject: str, change: Callable[[RoutingFile], bool]) -> bool:
    if target.file is None:
        return False
    try:
        held = {entry_id(entry) for entry in entries_of(target.file.read(), "exclude")}
        changed = change(target.file)
    except (UnreadableRouting, OSError) as error:
        result.warnings.append(f"The routing file was not changed: {error}.")
        return False
    if changed:
        _commit(target, target.file, result, subject)
        seen = target.file.observe()
        for entry in seen["exclusions"]:
            if entry["id"] not in held:  # git's own answer would be the commit of a proposal that it replaced
                entry["commit"] = result.commit
        target.ledger.store([seen])
    return True


def _commit(target: Target, file: RoutingFile, result: Result, subject: str) -> None:
    if not target.commit:
        result.messages.append(f"Changed {file.path}, without a commit.")
        return
    try:
        result.commit = commit_file(file.root, file.relative, f"[interverse] {subject}")
    except GitRefused as refusal:
        result.warnings.append(f"No commit was made: {refusal}. The change to {file.path} stays in the working tree.")
    if result.commit:
        result.messages.append(f"Committed {file.relative} on {file.branch} as {result.commit[:7]}.")
