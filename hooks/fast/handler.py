"""`manage.py hook`: answers one event from the client. On the fast path, and it always exits 0.

Each step imports its module when it runs, so that an event loads only what it needs.
"""

import os
import time

from evidence.agents import AGENT_TOOLS
from evidence.session_ids import SESSION_ID_RULE, is_session_id
from signals.base import fastjson
from signals.base.fastjson import JsonObject, as_dict, as_text
from signals.base.log import Attempt, log_error

MAX_PAYLOAD_BYTES = 16 * 1024 * 1024
WAKING_EVENTS = ("SessionStart", "Stop", "SessionEnd")
SPOOLED_EVENTS = (*WAKING_EVENTS, "SubagentStop")
STARTING_EVENTS = ("PreToolUse", "UserPromptExpansion", "SubagentStart")
# Not SessionStart: a session may start and never send a request, and the prompt that follows can say the same.
TELLING_EVENTS = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure")


def run_hook(arguments: list[str], data: bytes | None = None) -> None:
    with Attempt("The hook"):
        data = read_input() if data is None else data
        if "--plugin" in arguments:
            from hooks.wiring.entries import installed_hooks_present

            if installed_hooks_present():
                return
        try:
            payload = _parse(data)
        except ValueError as error:
            log_error(f"A hook payload was dropped: {error}")
        else:
            _run(payload)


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


def _run(payload: JsonObject) -> None:
    event, now, is_urgent = payload.get("hook_event_name"), time.time(), False
    if not event:
        return  # the status line's payload
    if event in STARTING_EVENTS:
        from hooks.fast.dispatching import answer_dispatch

        _say(answer_dispatch(payload, now))
        return
    if event in SPOOLED_EVENTS or (event == "PostToolUse" and _started_an_agent(payload)):
        with Attempt(f"Spooling a {event} event"):
            from hooks.fast.spooling import spool_event

            is_urgent = spool_event(payload, now)
    elif _may_begin_a_review(payload):
        with Attempt("Noting a review"):
            from signals.base.files import write_object
            from signals.base.session_state import FOLLOWED, state_path

            write_object(state_path(payload["session_id"], FOLLOWED), {})
    _say(_answer(payload, now))
    # Last, because a worker that is starting competes with the hook.
    if is_urgent or event in WAKING_EVENTS:
        from hooks.queue.spool import has_backlog, wake_worker

        if has_backlog():
            wake_worker()


def _say(answer: JsonObject | None) -> None:
    if answer:
        os.write(1, fastjson.dumps(answer).encode() + b"\n")


def _parse(data: bytes) -> JsonObject:
    if len(data) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    if not data.strip():
        raise ValueError("it is empty")
    payload = fastjson.parse_object(data)
    if not (event := as_text(payload.get("hook_event_name"))):
        if "workspace" in payload or "tasks" in payload:
            return {}
        raise ValueError("it has no hook_event_name")
    if event not in STARTING_EVENTS and not is_session_id(payload.get("session_id")):
        raise ValueError(f"the session_id of its {event} event must be {SESSION_ID_RULE}")
    return payload


def _started_an_agent(payload: JsonObject) -> bool:
    tool = payload.get("tool_name")
    return tool in AGENT_TOOLS or (tool == "Skill" and as_dict(payload.get("tool_response")).get("status") == "forked")


def _may_begin_a_review(payload: JsonObject) -> bool:
    """By the main thread itself. This only has the turn read when it ends; the session's end reads all turns."""
    skill = as_dict(payload.get("tool_input")).get("skill")
    opening = as_text(payload.get("prompt") or skill)[:120].lower()
    return "review" in opening or "audit" in opening


def on_event(payload: JsonObject, now: float) -> list[str]:
    """Moves the session's live signals. Returns the messages for the model, which then count as told."""
    event, messages = payload.get("hook_event_name"), []
    in_main_thread = not payload.get("agent_id") and event != "SubagentStop"
    can_tell = in_main_thread and event in TELLING_EVENTS and not payload.get("is_interrupt")
    if in_main_thread:
        with Attempt("Tracking context pressure"):
            from hooks.fast.context import track_pressure

            messages += track_pressure(payload, now, can_tell)
    if os.environ.get("INTERSTAT_TOKEN_BUDGET") or payload.get("source") == "resume":  # it may have had one before
        with Attempt("Tracking the token budget"):
            from hooks.fast.spend import track_budget

            messages += track_budget(payload, now, can_tell)
    return messages


def _answer(payload: JsonObject, now: float) -> JsonObject:
    event = payload["hook_event_name"]
    for_model, for_user = on_event(payload, now), list[str]()
    if event in ("SessionStart", "UserPromptSubmit"):
        with Attempt("Reading the alerts"):
            from hooks.fast.alerts import untold_alerts

            for alert_for_model, alert_for_user in untold_alerts(payload):
                for_model.append(alert_for_model)
                for_user.append(alert_for_user)
    if event == "SessionStart" and payload.get("source") != "compact":
        with Attempt("Reading the troubles"):
            from hooks.fast.alerts import untold_troubles

            for_user += untold_troubles(payload)
        with Attempt("Looking for companions"):
            from signals.companions.greeting import session_greeting

            for_user += session_greeting(payload["session_id"], now)
    answer: JsonObject = {}
    if for_user:
        answer["systemMessage"] = "\n".join(for_user)
    if for_model:
        answer["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": "\n\n".join(for_model)}
    return answer
