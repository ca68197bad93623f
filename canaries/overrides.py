"""Applies and reverts overrides: one decision in the ledger, one edit of the routing file, one commit.

The admin, the console, the commands and automatic reverts all call these functions.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from canaries.answers import Answer
from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.deciding.requests import Acknowledge, Apply, Keep, Propose, Revert, Unblock
from canaries.file_changes import Result, edit_file, pending_entries, surveyed, write_decisions
from canaries.kinds import EXCLUDE, KINDS
from canaries.kinds.kind import Words
from canaries.ledger import Target
from canaries.records import clean_change
from canaries.routing.routing_entries import entries_in_force, entry_agent, entry_id, is_entry
from evidence.agents import is_same_agent
from evidence.confidence import read_confidence
from signals.base.refusal import Refusal

SYNC_HINT = "run `override sync` in a checkout of the project"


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
    asked = dict(change or {})
    checked = clean_change(KINDS[kind], asked)
    words = KINDS[kind].words(agent, checked)
    with surveyed(target, for_adjustment=kind != EXCLUDE.name):
        answer = target.ask(Apply(agent, reason, kind, checked, confirmed, approve))
        result = Result(warnings=list(answer["forecast"]["warnings"]), details=dict(answer))
        if write_decisions(target, result, words.order, only=agent):
            result.messages.insert(0, _what_came_of(target, answer, words))
        else:
            result.messages.insert(0, f"The {words.title} is pending: {SYNC_HINT} to write it and start its canary.")
    if checked != KINDS[kind].check(asked):
        result.warnings.append(f"What looked like a secret was redacted from the {words.noun}.")
    if target.file and not read_confidence(target.file.root)[0].enforce_overrides:
        result.warnings.append(f"enforce_overrides is off in this checkout, so no hook enforces the {words.noun}.")
    outlook = [answer["preview"]["saves"], answer["preview"]["loses"], answer["forecast"]["sentence"]]
    result.messages += filter(None, outlook)
    return result


def revert_override(
    target: Target, agent: str, *, reason: str = "", blacklist: bool = False, override_id: int | None = None
) -> Result:
    """Succeeds whatever state the file, its lock or git is in. Raises NewerOverride for a stale `override_id`."""
    result = Result()
    with ExitStack() as stack:
        try:
            stack.enter_context(surveyed(target, must_parse=False))
        except OSError as error:
            result.warnings.append(f"The routing file was not changed: {error}.")
            target = Target(target.ledger, None)
        answer = target.ask(Revert(agent, reason, blacklist, override_id))
        words, result.details = _words(agent, answer), dict(answer)
        result.warnings += answer.get("warnings", [])
        if answer["changed"]:
            result.messages.append(f"Reverted the override of {agent}. {words.undone}.")
        else:
            result.messages.append(f"The override of {agent} was already reverted.")
        if blacklist:
            result.messages.append(f"{agent} is blacklisted: it will be neither proposed nor overridden.")
        is_written = write_decisions(target, result, words.undo_order, only=agent)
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
    with surveyed(target):
        if not write_decisions(target, result, "Bring the routing overrides up to date"):
            raise Refusal(" ".join(result.warnings))
    if not result.warnings:
        result.messages.append(f"{target.file.path} is up to date.")
    return result


def propose_override(target: Target, agent: str, *, reason: str = "", confirmed: bool = False) -> Result:
    with surveyed(target):
        answer = target.ask(Propose(agent, reason, confirmed))
        entry, preview = answer["entry"], answer["preview"]
        lines = [f"Proposed excluding {agent}. {entry['reason']}", preview["saves"], preview["loses"]]
        result = Result(lines, details=dict(answer))
        edit_file(target, result, f"Propose excluding {agent}", lambda file: file.edit(_proposes(agent), [entry]))
    return result


def acknowledge_alert(
    target: Target, agent: str, *, reason: str = "", override_id: int | None = None, canary_id: int | None = None
) -> Result:
    answer = target.ask(Acknowledge(agent, reason, override_id, canary_id))
    if not answer["changed"]:
        return Result(warnings=[f"Nothing was changed: {agent} has no open alert."])
    if answer.get("kind") == "":  # a change by other hands has no override to keep
        return Result([f"Acknowledged the alert of {agent}."])
    return Result([f"Acknowledged the alert. {_words(agent, answer).kept}."])


def keep_agent(target: Target, agent: str, *, reason: str = "") -> Result:
    """Turn down its proposal."""
    with surveyed(target, must_parse=False):
        if not target.ask(Keep(agent, reason))["changed"]:
            raise Refusal(f"{agent} has no open proposal.")
        result = Result([f"Kept {agent}. It will not be proposed again for {PROPOSAL_DAYS} days."])
        edit_file(target, result, f"Keep {agent}", lambda file: file.edit(_proposes(agent)))
    return result


def lift_blacklisting(target: Target, agent: str, *, reason: str = "") -> Result:
    if target.ask(Unblock(agent, reason))["changed"]:
        return Result([f"{agent} is no longer blacklisted."])
    return Result([f"{agent} was not blacklisted."])


def _words(agent: str, answer: Answer) -> Words:
    """An older server names no kind, and has only exclusions."""
    return KINDS.get(answer.get("kind", ""), EXCLUDE).words(agent, answer.get("change", {}))


def _what_came_of(target: Target, answer: Answer, words: Words) -> str:
    """The ledger is asked again: during the commit, a colleague may have reverted, or the ledger gone away."""
    waiting = f"{words.done}. Its canary starts once that has been stored."
    try:
        notices = target.notices()
    except Refusal:
        return waiting
    own_id = entry_id(answer["entry"]) if "entry" in answer else ""
    if own_id in notices["reverted"]:
        return f"The {words.title} was reverted while it was being applied, so {words.undone}."
    if own_id in map(entry_id, pending_entries(notices)):
        return waiting
    return f"{words.done}, and started its canary."


def _has_entry_in_force(target: Target, agent: str) -> bool:
    with suppress(Refusal):
        if target.file:
            in_force = entries_in_force(target.file.read(), target.notices())
            return any(is_same_agent(entry_agent(entry), agent) for entry in in_force)
    return False


def _proposes(agent: str) -> Callable[[Any], bool]:
    return lambda entry: is_entry(entry, "propose") and is_same_agent(entry_agent(entry), agent)
