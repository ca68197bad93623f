"""How the status line looks: pure functions from plain values to text. On the fast path."""

from __future__ import annotations

from signals.base.fastjson import as_text
from signals.base.text import printable, without_escapes
from signals.line.line_style import GREY, ORANGE, RED, YELLOW, Style
from signals.live.channels import LEVELS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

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


def dispatch_layer(style: Style, payload: dict[str, Any]) -> str:
    activity = "" if payload["activity"] in ("starting", "done") else f" ({_name(payload['activity'])})"
    prefix = style.text("labels", "dispatch_prefix", "Dispatch")
    return style.paint(f"{prefix}: {_name(payload['name'])}{activity}", "dispatch")


def coordination_layer(style: Style, agents: int, payload: dict[str, Any]) -> str:
    count = f"{agents} agents: " if agents > 1 else ""
    return style.paint(count + _name(payload["text"]), "coordination")


def bead_layer(style: Style, payload: dict[str, Any]) -> str:
    phase = style.paint(f"({payload['phase']})", "phase") if style.shows("phase") else ""
    return f"{style.paint(_name(payload['id']), 'bead')} {phase}".strip()


def skill_layer(style: Style, skill: str) -> str:
    name = skill.rpartition(":")[2]
    family = next((phase for start, phase in SKILL_FAMILIES.items() if name.startswith(start)), "")
    return style.paint(SKILL_PHASES.get(name, family), "phase")


def pressure_layer(style: Style, level: int) -> str:
    return style.paint(f"{LEVELS[level]} pressure", "pressure", LEVEL_COLOURS[level]) if level else ""


def budget_layer(style: Style, percent: float) -> str:
    return style.paint(f"{int(percent)}% budget", "budget", RED if percent >= 80 else YELLOW) if percent >= 50 else ""


def canary_layer(style: Style, alerts: list[dict[str, Any]]) -> str:
    if len(alerts) != 1:
        return style.paint(f"{len(alerts)} canary alerts", "canary", RED) if alerts else ""
    agent = _name(as_text(alerts[0].get("agent")))
    return style.paint(f"canary alert: {agent}" if agent else "canary alert", "canary", RED)


def width(text: str) -> int:
    """The columns that it takes in a terminal, counting East Asian scripts and emoji twice."""
    return sum(2 if character >= FIRST_WIDE_CHARACTER else 1 for character in without_escapes(text))


def _thousands(tokens: int) -> str:
    return f"{tokens // 1000}k" if tokens >= 1000 else str(tokens or "")


def _name(text: str) -> str:
    return printable(text, NAME_LENGTH)
