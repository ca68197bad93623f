"""The few sentences with which `install` ends: what reviews cost, how much got fixed, and what to change."""

from __future__ import annotations

from collections.abc import Sequence

from canaries.deciding.proposals import KIND_OF_ADVICE
from canaries.kinds import EXCLUDE, KINDS
from evidence.advice import LABELS, MIN_RUNS, Action
from evidence.costs import dollars
from evidence.wire.fields import Record
from signals.base.home import command_line
from signals.base.text import counted


def first_report(report: Record) -> list[str]:
    """From the quality report. Empty where a server at an older release gave it."""
    agents = report["agents"]
    if "proposals" not in report:
        return []
    if not agents:
        return ["There is too little to go on: no review is recorded yet. Each one will be from now on."]
    return [_cost(agents), _fixed(agents), *_next_step(agents, report["proposals"])]


def _cost(agents: Sequence[Record]) -> str:
    runs, unpriced = _sum(agents, "runs"), _sum(agents, "unpriced_runs")
    reviews = f"{counted(runs, 'review run')} by {counted(len(agents), 'reviewer')}"
    if unpriced == runs:
        return f"Recorded: {reviews}. Their cost is not known, because their tokens or their models' prices are not."
    cost = dollars(sum(agent["cost_usd"] or 0 for agent in agents))
    left_out = f", not counting {counted(unpriced, 'run')} with no known price" if unpriced else ""
    return f"Your {reviews} cost {cost} at list prices{left_out}."


def _fixed(agents: Sequence[Record]) -> str:
    findings, fixed, still_open = (_sum(agents, name) for name in ("findings", "fixed", "open"))
    if not findings:
        return "No finding was read from their reports."
    if findings == still_open:
        return f"What became of their {counted(findings, 'finding')} is not known: all are still open."
    others = f"{_sum(agents, 'dismissed'):,} dismissed, {_sum(agents, 'left'):,} left and {still_open:,} still open"
    return f"Of their {counted(findings, 'finding')}, {fixed:,} got fixed ({fixed / findings:.0%}), with {others}."


def _next_step(agents: Sequence[Record], proposals: Sequence[Record]) -> list[str]:
    if proposals:
        best = max(proposals, key=lambda row: (row.get("dollars_saved") or 0, row["kind"] == EXCLUDE.name, row["runs"]))
        order = KINDS[best["kind"]].words(best["agent"], best["change"]).order
        approve = command_line("override", "approve", best["agent"], "--project", best["project_key"])
        return [f"The change most worth making: {order}. {best['reason']} {best['saves']}", f"To make it: {approve}"]
    if all(agent["advice"] == Action.TOO_FEW_RUNS for agent in agents):
        most = max(agent["readable"] for agent in agents)
        needed = f"a reviewer needs {MIN_RUNS} readable runs, and the most that any has is {most}"
        return [f"There is too little to go on for a change: {needed}."]
    changes = [agent for agent in agents if agent["advice"] in KIND_OF_ADVICE and not agent["override"]]
    if not changes:
        return ["No change is worth making for now."]
    best = max(changes, key=lambda agent: (agent["cost_usd"] or 0, agent["runs"]))
    advice = f"{best['agent']}: {LABELS[Action(best['advice'])].lower()}. {best['advice_reason']}"
    return [f"The change most worth considering, over all of the history, is for {advice}"]


def _sum(agents: Sequence[Record], name: str) -> int:
    return sum(agent[name] or 0 for agent in agents)
