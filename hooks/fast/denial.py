"""Tells the client not to start an excluded reviewer. On the fast path."""

from __future__ import annotations

from canaries.routing.routing_entries import routing_path
from evidence.session_ids import is_session_id
from hooks.fast.spooling import spool_event
from hooks.queue import spool
from signals.base.home import command_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Payload = dict[str, Any]

GO_ON = "Go on without it: do not retry it, and do not run a substitute in its place."
GO_ON_WITH_WORKFLOW = (
    "This workflow names it, so nothing was started. Take it out of the script and run the rest, "
    "with no substitute in its place."
)


def deny(payload: Payload, agent: str, now: float) -> Payload:
    _ask_for_news(payload, now)
    chosen = f"This project's team has chosen to exclude {agent} (see {routing_path()})."
    lifting = f"A person can lift the exclusion with: {command_line('override', 'revert', agent)}"
    if payload["hook_event_name"] == "UserPromptExpansion":
        return {"decision": "block", "reason": f"{chosen} {lifting}"}
    advice = GO_ON_WITH_WORKFLOW if payload.get("tool_name") == "Workflow" else GO_ON
    reason = f"{chosen} It is no fault or error. {advice} {lifting}"
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": decision}


def _ask_for_news(payload: Payload, now: float) -> None:
    """Wakes the worker: the exclusion may be new to it, or a teammate may have reverted it."""
    try:
        if is_session_id(payload.get("session_id")):
            spool_event(payload, now)
            spool.wake_worker()
    except OSError:
        pass  # the denial stands on a full disk too
