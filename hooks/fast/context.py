"""Follows the main thread's context from event to event, and keeps its pressure up to date. On the fast path."""

import os

from evidence.transcripts.tail import ContextSize, last_reading, sum_tokens
from hooks.fast.window import (
    COMPACTION_RESERVE,
    LARGE_MODEL,
    SMALL_MODEL,
    compaction_point,
    configured_window,
    model_name,
    model_size,
    read_figures,
    size_by_name,
)
from signals.base.fastjson import JsonObject, as_text, strings_in
from signals.base.session_state import LockedState, state_path
from signals.live import pressure

TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
# A tool's response holds these for the client's own use; the model is not sent them as text.
UNSENT_FIELDS = ("originalFile", "structuredPatch", "base64")
# `outlived` is the size of the largest context that another reply followed with no compaction between them.
REPLIES = {"reply": "", "reply_tokens": 0, "outlived": 0}
STATE = pressure.STATE | REPLIES | {"size": 0, "model": "", "seen_at": 0.0, "started_at": 0.0, "compacted_reply": ""}


def track_pressure(payload: JsonObject, now: float, can_tell: bool) -> list[str]:
    session_id, event = payload["session_id"], payload.get("hook_event_name")
    with LockedState(state_path(session_id, ".pressure.json"), STATE) as state:
        reading = last_reading(as_text(payload.get("transcript_path")))
        if event == "SessionStart":
            _start(state, payload, reading, now)
        elif event in TOOL_EVENTS:
            output = payload.get("tool_response", payload.get("error"))
            characters = sum(map(len, strings_in(output, UNSENT_FIELDS)))
            pressure.count_call(state, as_text(payload.get("tool_name")), characters, now)
        _measure(state, payload, reading, now)
        pressure.rearm(state)
        pressure.publish_pressure(session_id, state, now, ended=event == "SessionEnd")
        if event not in ("SessionStart", "SessionEnd"):
            pressure.checkpoint_if_due(session_id, state, now)
        return pressure.take_messages(state) if can_tell else []


def _start(state: JsonObject, payload: JsonObject, reading: ContextSize | None, now: float) -> None:
    """Earlier figures of the status line no longer hold: the context was compacted, or the client started anew."""
    state["started_at"] = now
    if payload.get("source") in ("compact", "clear"):
        state.update(pressure.SINCE_COMPACTION, reply_tokens=0, compacted_reply=reading.reply if reading else "")
    else:
        state.update(REPLIES, reply=reading.reply if reading else "")  # it may have been started with other flags
        state["tokens"] = sum_tokens(payload, ("context_tokens",)) or state["tokens"]


def _measure(state: JsonObject, payload: JsonObject, reading: ContextSize | None, now: float) -> None:
    """With no new figure the last one stands: a long tool result can push the last reply out of the tail."""
    figures = read_figures(payload["session_id"])
    readings = [ContextSize(figures["tokens"], figures["at"])] if figures["at"] > state["started_at"] else []
    if reading and not (reading.reply and reading.reply == state["compacted_reply"]):
        readings.append(reading)
        _follow_replies(state, reading)
    if readings:
        state["tokens"] = max(readings, key=lambda found: found.at).tokens
    model = model_name(payload) or state["model"]
    if state["model"] and model != state["model"]:
        state.update(reply_tokens=0, outlived=0)
    state.update(size=_model_size(state, payload, figures), model=model, seen_at=now)
    if state["tokens"]:
        state["limit"] = _limit(state, payload, figures)


def _follow_replies(state: JsonObject, reading: ContextSize) -> None:
    if reading.reply != state["reply"]:
        if reading.reply and reading.tokens >= state["reply_tokens"]:
            state["outlived"] = max(state["outlived"], state["reply_tokens"])
        state.update(reply=reading.reply, reply_tokens=reading.tokens if reading.reply else 0)


def _limit(state: JsonObject, payload: JsonObject, figures: JsonObject) -> int:
    """Where compaction comes. A flag or a policy may set a window that no file shows.

    So once a session has gone past the point that we worked out, the model's whole size is taken instead.
    """
    size = state["size"] or LARGE_MODEL
    if figures["size"] == size and figures["window"]:
        window = figures["window"]
    else:
        folder = os.environ.get("CLAUDE_PROJECT_DIR") or as_text(payload.get("cwd"))
        window = configured_window(size, folder, state["model"])
    point = compaction_point(window)
    if state["outlived"] > point or state["reply_tokens"] > window:
        return max(point, size - COMPACTION_RESERVE)
    return point


def _model_size(state: JsonObject, payload: JsonObject, figures: JsonObject) -> int:
    """0 until a tool call or the status line tells: a guess that is too small would raise a false alarm."""
    has_new_figures = figures["at"] > state["seen_at"]
    size: int = model_size(payload) or (figures["size"] if has_new_figures or not state["size"] else state["size"])
    size = size or size_by_name(payload)
    if not size and state["calls"]:
        size = SMALL_MODEL
    is_outgrown = 0 < size < min(state["tokens"], LARGE_MODEL)  # then it is wrong, whoever told it
    return LARGE_MODEL if is_outgrown else size
