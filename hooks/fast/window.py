"""Where the client compacts a context, and the figures that the status line leaves for hooks. On the fast path."""

import os

from evidence.transcripts.tail import context_tokens, sum_tokens
from signals.base.fastjson import JsonObject, as_dict, as_number, as_text
from signals.base.files import read_object, write_object
from signals.base.home import client_config_path
from signals.base.session_state import read_state, state_path
from signals.live.interband import setting

SMALL_MODEL = 200_000
LARGE_MODEL = 1_000_000
LONG_CONTEXT = "[1m]"
MODEL_SIZES = {LONG_CONTEXT: LARGE_MODEL, "opus-5-6": LARGE_MODEL, "sonnet-5-6": LARGE_MODEL, "sonnet-4-5": SMALL_MODEL}
DEFAULT_WINDOW = 400_000
SMALLEST_WINDOW = 100_000
COMPACTION_RESERVE = 33_000
OUTPUT_RESERVE = 20_000
# The client rounds its percentage, so a smaller one is too rough to shrink the window by.
TELLING_PERCENT = 10
# `size` is the model's window; `window` is the one that the client compacts in, where its percentage shows it.
FIGURES = {"tokens": 0, "size": 0, "window": 0, "at": 0.0}


def model_size(payload: JsonObject) -> int:
    return sum_tokens(payload.get("context_window"), ("context_window_size",))


def size_by_name(payload: JsonObject) -> int:
    """0 but for the models whose size the client has been seen to give."""
    return next((size for mark, size in MODEL_SIZES.items() if mark in model_name(payload)), 0)


def model_name(payload: JsonObject) -> str:
    """A hook gets the model's id, and the status line an object that holds it."""
    model = payload.get("model")
    return (as_text(model) or as_text(as_dict(model).get("id")))[:200].lower()


def reported_tokens(payload: JsonObject) -> int:
    context = as_dict(payload.get("context_window"))
    return context_tokens(context.get("current_usage")) or sum_tokens(context, ("total_input_tokens",))


def configured_window(size: int, folder: str, model: str = "") -> int:
    """The auto-compact window, as far as the environment, the settings files and the model's name tell."""
    settings = _client_settings(folder)
    if settings.get("autoCompactEnabled") is False or _is_on("DISABLE_AUTO_COMPACT") or _is_on("DISABLE_COMPACT"):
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


def _client_settings(folder: str) -> JsonObject:
    settings = read_object(client_config_path("settings.json"))
    if not folder:
        return settings
    settings |= read_object(os.path.join(folder, ".claude", "settings.json"))
    # In a subfolder or a worktree, the client reads the main checkout's local settings as well.
    if not os.path.isdir(os.path.join(folder, ".git")):
        from signals.base.checkout import find_checkout

        settings |= read_object(os.path.join(find_checkout(folder).main, ".claude", "settings.local.json"))
    return settings | read_object(os.path.join(folder, ".claude", "settings.local.json"))


def _early_percent() -> int:
    percent = setting(0, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
    return percent if percent <= 100 else 0


def _tokens(size: object) -> int:
    """`200000`, `200k` or `1m`; 0 for anything else."""
    text = str(size).strip().lower()
    unit = {"k": 1000, "m": 1_000_000}.get(text[-1:], 1)
    digits = text[:-1] if unit > 1 else text
    return int(digits) * unit if digits.isdecimal() and len(digits) < 12 else 0


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() in ("1", "true", "yes", "on")
