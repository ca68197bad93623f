"""The released way to ask whether an Agent call is denied."""

from __future__ import annotations

from hooks.fast.dispatching import answer_dispatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def deny_if_excluded(payload: dict[str, Any], now: float) -> dict[str, Any] | None:
    answer = answer_dispatch({"tool_name": "Agent", **payload, "hook_event_name": "PreToolUse"}, now)
    return answer if answer and "permissionDecision" in answer["hookSpecificOutput"] else None
