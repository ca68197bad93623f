"""The live signals that a hook event moves: context pressure and the token budget. On the fast path."""

from __future__ import annotations

import os

from evidence.agents import AGENT_TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Not SessionStart: a session may start and never send a request, and the prompt that follows can say the same.
TELLING_EVENTS = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
BUDGET_VARIABLE = "INTERSTAT_TOKEN_BUDGET"
ORDINARY_READ_BYTES = 1024 * 1024
SETTLING_READ_BYTES = 256 * 1024 * 1024


def on_event(payload: dict[str, Any], now: float) -> list[str]:
    """Update the session's signals and return the messages for the model, which then count as told."""
    event = payload.get("hook_event_name")
    in_main_thread = not payload.get("agent_id") and event != "SubagentStop"
    can_tell = in_main_thread and event in TELLING_EVENTS and not payload.get("is_interrupt")
    trackers = {}
    if in_main_thread:
        trackers["context pressure"] = _track_pressure
    if os.environ.get(BUDGET_VARIABLE) or payload.get("source") == "resume":  # it may have had a budget before
        trackers["the token budget"] = _track_budget
    messages = []
    for name, track in trackers.items():
        try:
            messages += track(payload, now, can_tell)
        except Exception as error:  # the other tracker's messages are already marked as told, and must not be lost
            from signals.base.log import log_failure

            log_failure(f"tracking {name}", error)
    return messages


def _track_pressure(payload: dict[str, Any], now: float, can_tell: bool) -> list[str]:
    from hooks.fast.context import track_pressure

    return track_pressure(payload, now, can_tell)


def _track_budget(payload: dict[str, Any], now: float, can_tell: bool) -> list[str]:
    from hooks.fast import spend
    from signals.base.fastjson import as_text
    from signals.base.session_state import LockedState, state_path
    from signals.live import budget

    session_id, starting = payload["session_id"], payload.get("hook_event_name") == "SessionStart"
    path = state_path(session_id, ".budget.json")
    if not (limit := _budget_limit(warn=starting)):
        if starting and os.path.exists(path):
            budget.withdraw_budget(session_id)
        return []
    with LockedState(path, budget.STATE | spend.STATE) as state:
        transcript = as_text(payload.get("transcript_path"))
        spend.note_transcript(state, transcript, as_text(payload.get("agent_transcript_path")))
        spend.update_spend(state, transcript, state_path(session_id, ".ledger"), _allowance(payload))
        budget.publish_budget(session_id, state, limit, now)
        if starting:
            budget.export_remaining(state, limit, os.environ.get("CLAUDE_ENV_FILE", ""))
        return budget.take_messages(state, limit) if can_tell else []


def _budget_limit(*, warn: bool) -> int:
    from signals.live.interband import setting

    limit = setting(-1, BUDGET_VARIABLE)
    if limit < 0 and warn and os.environ.get(BUDGET_VARIABLE):
        from signals.base.log import log_warning

        log_warning(f"The token budget is off: {BUDGET_VARIABLE} must be digits, not {os.environ[BUDGET_VARIABLE]!r}")
    return max(0, limit)


def _allowance(payload: dict[str, Any]) -> int:
    """How many bytes to read. When a subagent has just ended or the session resumes, the total must be complete."""
    settles = payload.get("hook_event_name") in ("SessionStart", "SubagentStop")
    return SETTLING_READ_BYTES if settles or payload.get("tool_name") in AGENT_TOOLS else ORDINARY_READ_BYTES
