"""What the status line shows, and how it looks. It only reads. On the fast path."""

import os

from signals.base.fastjson import JsonObject, as_dict, as_number, as_text, loads
from signals.base.files import read_bytes
from signals.base.home import client_config_path
from signals.base.notices import open_alerts
from signals.base.text import printable, without_escapes
from signals.live.budget import true_percent
from signals.live.interband import BEAD, BUDGET, COORDINATION, DISPATCH, LEVELS, PRESSURE, keys, read
from signals.live.pressure import GREEN, measured_level, read_pressure

GREY, YELLOW, ORANGE, RED = 245, 220, 208, 196
RESET = "\x1b[0m"
NAME_LENGTH = 60
FIRST_WIDE_CHARACTER = "\u2e80"
LEVEL_COLOURS = (GREY, YELLOW, ORANGE, RED)
SKILL_PHASES = {
    "strategy": "Strategy",
    "write-plan": "Planning",
    "flux-drive": "Reviewing",
    "work": "Executing",
    "execute-plan": "Executing",
    "quality-gates": "Quality Gates",
    "resolve": "Resolving",
    "landing-a-change": "Shipping",
    "compound": "Documenting",
    "engineering-docs": "Documenting",
    "interpeer": "Peer Review",
    "debate": "Peer Review",
    "smoke-test": "Testing",
    "doctor": "Diagnostics",
    "heal-skill": "Diagnostics",
}
SKILL_FAMILIES = {"brainstorm": "Brainstorming", "interserve": "Dispatching"}


class Style:
    """A setting of the wrong type takes its default."""

    def __init__(self, config: JsonObject, *, coloured: bool, fault: str = "") -> None:
        self.config, self.coloured, self.fault = config, coloured, fault
        self.separator = self.text("format", "separator", " | ")

    def shows(self, layer: str) -> bool:
        return self._get("layers", layer) is not False

    def paint(self, text: str, name: str, default: int | None = None) -> str:
        """`text` must be printable already."""
        chosen = self._get("colors", name)
        if isinstance(chosen, str) and chosen.isdecimal() and len(chosen) <= 3:
            chosen = int(chosen)
        colour = chosen if type(chosen) is int and 0 <= chosen <= 255 else default
        return f"\x1b[38;5;{colour}m{text}{RESET}" if text and self.coloured and colour is not None else text

    def text(self, section: str, name: str, default: str) -> str:
        """Spaces are kept, since a separator needs them."""
        chosen = as_text(self._get(section, name))[:40]
        return " ".join(map(printable, chosen.split(" "))) or default

    def number(self, section: str, name: str, default: int) -> float:
        chosen = as_number(self._get(section, name))
        return default if chosen is None else chosen

    def _get(self, section: str, name: str) -> object:
        return as_dict(self.config.get(section)).get(name)


def load_style() -> Style:
    coloured = not os.environ.get("NO_COLOR")
    # interline itself never looks in CLAUDE_CONFIG_DIR.
    paths = (client_config_path("interline.json"), os.path.expanduser("~/.claude/interline.json"))
    path = next(filter(os.path.exists, paths), "")
    try:
        return Style(as_dict(loads((read_bytes(path) if path else b"") or b"{}")), coloured=coloured)
    except (OSError, ValueError) as error:
        return Style({}, coloured=coloured, fault=printable(f"interline.json ignored: {error}", 120))


def heading(style: Style, model: str, context: str, project: str, branch: str) -> str:
    place = _name(project)
    if style.shows("branch") and _name(branch):
        place += style.text("format", "branch_separator", ":") + style.paint(_name(branch), "branch")
    return f"[{' · '.join(filter(None, (_name(model) or 'Claude', context)))}] {place}".rstrip()


def context_layer(style: Style, tokens: int, percent: float | None) -> str:
    if not style.shows("context") or not (tokens or percent):
        return ""
    share = min(100, max(0, int(percent or 0)))
    text = "·".join(filter(None, (_thousands(tokens), "" if percent is None else f"{share}%")))
    if share >= 95 or tokens >= style.number("thresholds", "context_abs_critical_k", 200) * 1000:
        return style.paint(text, "context_critical", RED)
    if share >= 80 or tokens >= style.number("thresholds", "context_abs_warn_k", 100) * 1000:
        return style.paint(text, "context_warn", YELLOW)
    return style.paint(text, "context", GREY)


def skill_layer(style: Style, skill: str) -> str:
    name = skill.rpartition(":")[2]
    family = next((phase for start, phase in SKILL_FAMILIES.items() if name.startswith(start)), "")
    return style.paint(SKILL_PHASES.get(name, family), "phase")


def width(text: str) -> int:
    """The columns that it takes in a terminal, counting East Asian scripts and emoji twice."""
    return sum(2 if character >= FIRST_WIDE_CHARACTER else 1 for character in without_escapes(text))


def _thousands(tokens: int) -> str:
    return f"{tokens // 1000}k" if tokens >= 1000 else str(tokens or "")


def _name(text: str) -> str:
    return printable(text, NAME_LENGTH)


def activity_layer(style: Style, session_id: str, project: str, now: float) -> str:
    """The first of dispatch, coordination and bead that has something to say."""
    return _dispatch(style, session_id, now) or _coordination(style, project, now) or _bead(style, session_id, now)


def pressure_layer(style: Style, session_id: str, tokens: int, limit: int, now: float) -> str:
    """The client's own figures can be a reply ahead of the signal, and overrule the limit that a hook assumed."""
    if not style.shows("pressure"):
        return ""
    signal = read_pressure(session_id, now)
    signalled = LEVELS.index(signal.payload["level"]) if signal else GREEN
    if signal and tokens and limit and "compaction_tokens" in signal.payload:
        signalled = min(signalled, measured_level(signal.payload["est_tokens"], limit))
    level = max(measured_level(tokens, limit), signalled)
    return style.paint(f"{LEVELS[level]} pressure", "pressure", LEVEL_COLOURS[level]) if level else ""


def interline_shows_pressure(session_id: str, now: float) -> bool:
    """interline reads intercheck's signal alone, however old."""
    signal = read(PRESSURE, session_id, now, stale=True)
    return signal is not None and signal.payload["level"] != LEVELS[GREEN]


def budget_layer(style: Style, session_id: str, now: float) -> str:
    signal = read(BUDGET, session_id, now) if style.shows("budget") else None
    percent = true_percent(signal.payload) if signal else 0
    return style.paint(f"{int(percent)}% budget", "budget", RED if percent >= 80 else YELLOW) if percent >= 50 else ""


def canary_layer(style: Style, project_key: str, *, is_brief: bool) -> str:
    alerts = open_alerts(project_key) if style.shows("canary") else []
    if len(alerts) != 1:
        return style.paint(f"{len(alerts)} canary alerts", "canary", RED) if alerts else ""
    agent = "" if is_brief else _name(as_text(alerts[0].get("agent")))
    return style.paint(f"canary alert: {agent}" if agent else "canary alert", "canary", RED)


def _dispatch(style: Style, session_id: str, now: float) -> str:
    running = filter(_is_running, keys(DISPATCH) if style.shows("dispatch") else [])
    found = filter(None, (read(DISPATCH, key, now) for key in running))
    signal = min(found, key=lambda signal: (signal.session_id != session_id, signal.age), default=None)
    if signal is None:
        return ""
    name, activity = _name(signal.payload["name"]), _name(signal.payload["activity"])
    doing = "" if activity in ("starting", "done") else f" ({activity})"
    return style.paint(f"{style.text('labels', 'dispatch_prefix', 'Dispatch')}: {name}{doing}", "dispatch")


def _coordination(style: Style, project: str, now: float) -> str:
    agent = os.environ.get("INTERMUTE_AGENT_ID")
    signal = read(COORDINATION, f"{project}-{agent}", now) if agent and style.shows("coordination") else None
    if signal is None:
        return ""
    start = COORDINATION.path(f"{project}-").removesuffix(".json")
    peers = [key for key in keys(COORDINATION) if COORDINATION.path(key).startswith(start)]
    agents = sum(read(COORDINATION, key, now) is not None for key in peers)
    return style.paint((f"{agents} agents: " if agents > 1 else "") + _name(signal.payload["text"]), "coordination")


def _bead(style: Style, session_id: str, now: float) -> str:
    signal = read(BEAD, session_id, now) if style.shows("bead") else None
    if signal is None:
        return ""
    phase = style.paint(f"({signal.payload['phase']})", "phase") if style.shows("phase") else ""
    return f"{style.paint(_name(signal.payload['id']), 'bead')} {phase}".strip()


def _is_running(pid: str) -> bool:
    if not (pid.isdecimal() and len(pid) < 10 and int(pid)):
        return False
    try:
        os.getpgid(int(pid))
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
