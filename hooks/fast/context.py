"""Follows the main thread's context from event to event, and where the client will compact it. On the fast path.

The status line is told more than a hook is, and leaves its figures for the hooks.
"""

import os

from evidence.transcripts.tail import ContextSize, context_tokens, last_reading, sum_tokens
from signals.base.client_settings import is_switched_on, own_settings
from signals.base.fastjson import JsonObject, as_dict, as_number, as_text, strings_in
from signals.base.files import write_object
from signals.base.session_state import LockedState, read_state, state_path
from signals.live import pressure
from signals.live.interband import setting

SMALL_MODEL = 200_000
LARGE_MODEL = 1_000_000
LONG_CONTEXT = "[1m]"
# Only the models whose size the client has been seen to give.
MODEL_SIZES = {LONG_CONTEXT: LARGE_MODEL, "opus-5-6": LARGE_MODEL, "sonnet-5-6": LARGE_MODEL, "sonnet-4-5": SMALL_MODEL}
DEFAULT_WINDOW = 400_000
SMALLEST_WINDOW = 100_000
COMPACTION_RESERVE = 33_000
OUTPUT_RESERVE = 20_000
# The client rounds its percentage, so a smaller one is too rough to shrink the window by.
TELLING_PERCENT = 10
# `size` is the model's window; `window` is the one that the client compacts in, where its percentage shows it.
FIGURES = {"tokens": 0, "size": 0, "window": 0, "at": 0.0}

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
        pressure.publish_pressure(session_id, state, now, ended=event == "SessionEnd")
        pressure.follow_level(session_id, state, now, may_checkpoint=event not in ("SessionStart", "SessionEnd"))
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
    size = size or next((known for mark, known in MODEL_SIZES.items() if mark in model_name(payload)), 0)
    if not size and state["calls"]:
        size = SMALL_MODEL
    is_outgrown = 0 < size < min(state["tokens"], LARGE_MODEL)  # then it is wrong, whoever told it
    return LARGE_MODEL if is_outgrown else size


def model_size(payload: JsonObject) -> int:
    return sum_tokens(payload.get("context_window"), ("context_window_size",))


def model_name(payload: JsonObject) -> str:
    """A hook gets the model's id, and the status line an object that holds it."""
    model = payload.get("model")
    return (as_text(model) or as_text(as_dict(model).get("id")))[:200].lower()


def reported_tokens(payload: JsonObject) -> int:
    context = as_dict(payload.get("context_window"))
    return context_tokens(context.get("current_usage")) or sum_tokens(context, ("total_input_tokens",))


def configured_window(size: int, folder: str, model: str = "") -> int:
    """The auto-compact window, as far as the environment, the settings files and the model's name tell."""
    settings = {name: value for file in own_settings(folder).values() for name, value in file.items()}
    switches = map(os.environ.get, ("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"))
    if settings.get("autoCompactEnabled") is False or any(map(is_switched_on, switches)):
        return size
    chosen = _tokens(os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or _tokens(settings.get("autoCompactWindow"))
    default = size if _early_percent() or model.endswith(LONG_CONTEXT) else DEFAULT_WINDOW
    return min(size, max(chosen or default, SMALLEST_WINDOW))


def compaction_point(window: int) -> int:
    point = max(window - COMPACTION_RESERVE, window // 2, 1)
    early = (window - OUTPUT_RESERVE) * _early_percent() // 100
    return min(point, early) if early > 0 else point


def status_figures(payload: JsonObject, folder: str) -> dict[str, int]:
    """Tokens, model size and window from a status-line payload. No tokens is no figure."""
    context = as_dict(payload.get("context_window"))
    percent = min(100, max(0, as_number(context.get("used_percentage")) or 0))
    tokens = reported_tokens(payload)
    size = model_size(payload) or SMALL_MODEL
    if size < min(tokens, LARGE_MODEL):  # the context has outgrown it, so the percentage is wrong too
        size, percent = LARGE_MODEL, 0 if model_size(payload) else percent
    window = configured_window(size, folder, model_name(payload))
    tokens = tokens or int(window * percent / 100)
    return {"tokens": tokens, "size": size, "window": shown_window(tokens, percent, window, size)}


def shown_window(tokens: int, percent: float, configured: int, size: int) -> int:
    """The window that the client's percentage implies. It also knows of flags and policies that we cannot read."""
    if not tokens or not percent:
        return configured
    for window in (configured, size):
        if abs(min(100, tokens * 100 / window) - percent) <= 1:
            return window
    implied = min(size, max(SMALLEST_WINDOW, round(tokens * 100 / percent)))
    return implied if percent >= TELLING_PERCENT else max(implied, configured)


def read_figures(session_id: str) -> JsonObject:
    return read_state(state_path(session_id, ".context.json"), FIGURES)


def save_figures(session_id: str, figures: dict[str, int], now: float) -> None:
    """A redraw with the same figures does not make them newer."""
    if not figures.items() <= read_figures(session_id).items():
        write_object(state_path(session_id, ".context.json"), {**figures, "at": now})


def _early_percent() -> int:
    percent = setting(0, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
    return percent if percent <= 100 else 0


def _tokens(size: object) -> int:
    """`200000`, `200k` or `1m`; 0 for anything else."""
    text = str(size).strip().lower()
    unit = {"k": 1000, "m": 1_000_000}.get(text[-1:], 1)
    digits = text[:-1] if unit > 1 else text
    return int(digits) * unit if digits.isdecimal() and len(digits) < 12 else 0
