"""`manage.py hook`: answers one event from the client. On the fast path, and it always exits 0.

Each step imports its module when it runs, so that an event loads only what it needs.
"""

from __future__ import annotations

import os
import time

from evidence.agents import AGENT_TOOLS
from evidence.session_ids import SESSION_ID_RULE, is_session_id
from signals.base import fastjson
from signals.base.fastjson import as_dict, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Payload = dict[str, Any]

MAX_PAYLOAD_BYTES = 16 * 1024 * 1024
WAKING_EVENTS = ("SessionStart", "Stop", "SessionEnd")
SPOOLED_EVENTS = (*WAKING_EVENTS, "SubagentStop")
STARTING_EVENTS = ("PreToolUse", "UserPromptExpansion", "SubagentStart")


class _Attempt:
    """Logs the failure of the step in its `with` block, which then costs neither later steps nor the user's session."""

    def __init__(self, doing: str) -> None:
        self.doing = doing

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> bool:
        if not isinstance(error, Exception):
            return False
        from signals.base.log import log_failure

        log_failure(self.doing, error)
        return True


def run_hook(arguments: list[str], data: bytes | None = None) -> None:
    with _Attempt("The hook"):
        _run(arguments, data)


def read_input() -> bytes:
    """At most one byte over the limit. The rest is read and dropped, so that the client's write does not fail."""
    if os.isatty(0):
        return b""
    parts, size = [], 0
    while part := os.read(0, 1 << 16):
        if size <= MAX_PAYLOAD_BYTES:
            parts.append(part)
        size += len(part)
    return b"".join(parts)[: MAX_PAYLOAD_BYTES + 1]


def _run(arguments: list[str], data: bytes | None) -> None:
    data = read_input() if data is None else data
    if "--plugin" in arguments:
        from hooks.wiring.presence import installed_hooks_present

        if installed_hooks_present():
            return None
    if not (payload := _parse(data)):
        return None
    event, now, is_urgent = payload["hook_event_name"], time.time(), False
    if event in STARTING_EVENTS:
        from hooks.fast.dispatching import answer_dispatch

        return _say(answer_dispatch(payload, now))
    if not is_session_id(payload.get("session_id")):
        return _drop(f"the session_id of its {event} event must be {SESSION_ID_RULE}")
    if event in SPOOLED_EVENTS or (event == "PostToolUse" and _started_an_agent(payload)):
        with _Attempt(f"Spooling a {event} event"):
            from hooks.fast.spooling import spool_event

            is_urgent = spool_event(payload, now)
    elif _may_begin_a_review(payload):
        with _Attempt("Noting a review"):
            from hooks.client.place import FOLLOWED
            from signals.base.files import write_object
            from signals.base.session_state import state_path

            write_object(state_path(payload["session_id"], FOLLOWED), {})
    _say(_answer(payload, now))
    # Last, because a worker that is starting competes with the hook.
    if is_urgent or event in WAKING_EVENTS:
        from hooks.queue.spool import has_backlog, wake_worker

        if has_backlog():
            wake_worker()
    return None


def _say(answer: Payload | None) -> None:
    if answer:
        os.write(1, fastjson.dumps(answer).encode() + b"\n")


def _parse(data: bytes) -> Payload | None:
    if len(data) > MAX_PAYLOAD_BYTES:
        return _drop(f"it is larger than the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    if not data.strip():
        return _drop("it is empty")
    try:
        payload = fastjson.loads(data)
    except ValueError as error:
        return _drop(f"it is not JSON ({error})")
    if not isinstance(payload, dict):
        return _drop("it is not a JSON object")
    if not as_text(payload.get("hook_event_name")):
        is_status_line = "workspace" in payload or "tasks" in payload
        return None if is_status_line else _drop("it has no hook_event_name")
    return payload


def _answer(payload: Payload, now: float) -> Payload | None:
    event = payload["hook_event_name"]
    for_model, for_user = _messages(payload, now)
    answer: Payload = {}
    if for_user:
        answer["systemMessage"] = "\n".join(for_user)
    if for_model:
        answer["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": "\n\n".join(for_model)}
    return answer


def _started_an_agent(payload: Payload) -> bool:
    tool = payload.get("tool_name")
    return tool in AGENT_TOOLS or (tool == "Skill" and as_dict(payload.get("tool_response")).get("status") == "forked")


def _may_begin_a_review(payload: Payload) -> bool:
    """By the main thread itself. This only has the turn read when it ends; the session's end reads all turns."""
    skill = as_dict(payload.get("tool_input")).get("skill")
    opening = as_text(payload.get("prompt") or skill)[:120].lower()
    return "review" in opening or "audit" in opening


def _messages(payload: Payload, now: float) -> tuple[list[str], list[str]]:
    """What the model is told, and what the user is."""
    event = payload["hook_event_name"]
    for_model: list[str] = []
    for_user: list[str] = []
    with _Attempt("Tracking pressure and budget"):
        from hooks.fast.live import on_event

        for_model += on_event(payload, now)
    if event in ("SessionStart", "UserPromptSubmit"):
        with _Attempt("Reading the alerts"):
            from hooks.fast.alerts import untold_alerts

            for alert_for_model, alert_for_user in untold_alerts(payload):
                for_model.append(alert_for_model)
                for_user.append(alert_for_user)
    if event == "SessionStart" and payload.get("source") != "compact":
        with _Attempt("Reading the troubles"):
            from hooks.fast.alerts import untold_troubles

            for_user += untold_troubles(payload)
        with _Attempt("Looking for companions"):
            from signals.companions.greeting import session_greeting

            for_user += session_greeting(payload["session_id"], now)
    return for_model, for_user


def _drop(why: str) -> Any:
    from signals.base.log import log_error

    log_error(f"A hook payload was dropped: {why}")
