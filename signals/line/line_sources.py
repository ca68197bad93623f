"""Which signals the status line shows for a session. It only reads. On the fast path."""

from __future__ import annotations

import os

from signals.base.notices import open_alerts
from signals.line import line_layout
from signals.line.line_style import Style
from signals.live.budget import true_percent
from signals.live.channels import BEAD, BUDGET, COORDINATION, DISPATCH, LEVELS, PRESSURE
from signals.live.interband import keys, read
from signals.live.pressure import GREEN, measured_level, read_pressure


def activity(style: Style, session_id: str, project: str, now: float) -> str:
    """The first of dispatch, coordination and bead that has something to say."""
    return _dispatch(style, session_id, now) or _coordination(style, project, now) or _bead(style, session_id, now)


def pressure(style: Style, session_id: str, measured: int, now: float, limit: int = 0) -> str:
    """`measured` is the level by the client's own figures, which can be a reply ahead of the signal.

    `limit` is where those figures put compaction, if they do. It overrules the point that a hook assumed.
    """
    if not style.shows("pressure"):
        return ""
    signal = read_pressure(session_id, now)
    signalled = LEVELS.index(signal.payload["level"]) if signal else GREEN
    if signal and limit and "compaction_tokens" in signal.payload:
        signalled = min(signalled, measured_level(signal.payload["est_tokens"], limit))
    return line_layout.pressure_layer(style, max(measured, signalled))


def interline_shows_pressure(session_id: str, now: float) -> bool:
    """interline reads intercheck's signal alone, however old."""
    signal = read(PRESSURE, session_id, now, stale=True)
    return signal is not None and signal.payload["level"] != LEVELS[GREEN]


def budget(style: Style, session_id: str, now: float) -> str:
    signal = read(BUDGET, session_id, now) if style.shows("budget") else None
    return line_layout.budget_layer(style, true_percent(signal.payload)) if signal else ""


def canaries(style: Style, project_key: str, *, is_brief: bool = False) -> str:
    alerts = open_alerts(project_key) if style.shows("canary") else []
    return line_layout.canary_layer(style, [{}] * len(alerts) if is_brief else alerts)


def _dispatch(style: Style, session_id: str, now: float) -> str:
    running = filter(_is_running, keys(DISPATCH) if style.shows("dispatch") else [])
    found = filter(None, (read(DISPATCH, key, now) for key in running))
    signal = min(found, key=lambda signal: (signal.session_id != session_id, signal.age), default=None)
    return line_layout.dispatch_layer(style, signal.payload) if signal else ""


def _coordination(style: Style, project: str, now: float) -> str:
    agent = os.environ.get("INTERMUTE_AGENT_ID")
    signal = read(COORDINATION, f"{project}-{agent}", now) if agent and style.shows("coordination") else None
    if signal is None:
        return ""
    start = COORDINATION.path(f"{project}-").removesuffix(".json")
    peers = [key for key in keys(COORDINATION) if COORDINATION.path(key).startswith(start)]
    agents = sum(read(COORDINATION, key, now) is not None for key in peers)
    return line_layout.coordination_layer(style, agents, signal.payload)


def _bead(style: Style, session_id: str, now: float) -> str:
    signal = read(BEAD, session_id, now) if style.shows("bead") else None
    return line_layout.bead_layer(style, signal.payload) if signal else ""


def _is_running(pid: str) -> bool:
    if not (pid.isdecimal() and len(pid) < 10 and int(pid)):
        return False
    try:
        os.getpgid(int(pid))
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
