"""The quality report for a terminal, or as Markdown. A server at an older release sends fewer keys."""

from __future__ import annotations

from collections.abc import Sequence

from canaries.kinds import KINDS
from evidence.advice import LABELS, Action
from evidence.costs import LIST_PRICE_NOTE, dollars
from evidence.quality_columns import SPLITS
from evidence.wire.fields import Record
from interverse_site.cli.lists import place_of, short_count
from interverse_site.cli.pages import UNKNOWN, Block, Heading, Table
from signals.base.home import command_line
from signals.base.text import counted

_HEADERS = ("Read/runs", "Score (95%)", "P0/P1/P2/P3", "Fixed", "Only it", "Cost", "Cost/useful", "Advice")
_FINDING_HEADERS = ("Id", "Date", "Severity", "Finding", "Where", "Reviewers", "Fate", "Marked")
_LEGEND = (
    "Read: runs whose report could be read. Fixed: of the findings that are no longer open. Only it: faults that no "
    f"other reviewer found. A dash is unknown. {LIST_PRICE_NOTE}"
)


def quality_page(report: Record, *, is_of_one_project: bool = False) -> list[Block]:
    if not report["agents"]:
        blocks: list[Block] = [
            f"No review is recorded here yet. To bring in past sessions: {command_line('import_transcripts')}"
        ]
        if is_of_one_project:
            blocks.append(f"To see the other projects: {command_line('quality', '--all')}")
        return [*blocks, *_totals(report)]
    blocks = []
    for (name, key), agents in _by_project(report):
        blocks += [Heading(f"Reviewers in {name} ({key})"), Table(*_table(agents)), "", *_advice(agents)]
    blocks += [*_totals(report), _LEGEND]
    if any(map(_is_proposed, report["agents"])):
        blocks.append(f"To see what each proposal saves and loses: {command_line('override', 'propose')}")
    if findings := report.get("findings"):
        blocks += ["", Table(_FINDING_HEADERS, list(map(_finding_row, findings)))]
    return blocks


def _by_project(report: Record) -> list[tuple[tuple[str, str], list[Record]]]:
    projects: dict[tuple[str, str], list[Record]] = {}
    for agent in report["agents"]:
        projects.setdefault((agent["project"], agent["project_key"]), []).append(agent)
    return sorted(projects.items())


def _table(agents: Sequence[Record]) -> tuple[list[str], list[list[object]]]:
    splits = [name for name in SPLITS if name in agents[0]]
    headers = ["Reviewer", *(name.replace("_", " ").capitalize() for name in splits), *_HEADERS]
    rows = []
    for agent in agents:
        split_values = [agent[name] or UNKNOWN for name in splits]
        rows.append([_name(agent), *split_values, *_figures(agent)])
    return headers, rows


def _name(agent: Record) -> str:
    if agent["excluded"]:
        return f"{agent['agent']} (excluded)"
    if kind := KINDS.get(agent.get("override") or ""):
        return f"{agent['agent']} ({kind.noun})"
    return f"{agent['agent']} (proposed)" if _is_proposed(agent) else str(agent["agent"])


def _is_proposed(agent: Record) -> bool:
    return bool(agent["proposed"] or agent.get("proposal"))


def _figures(agent: Record) -> list[object]:
    runs = f"{agent['readable']}/{agent['runs']}"
    if agent.get("unfinished"):
        runs += f", {agent['unfinished']} unfinished"
    advice = LABELS[Action(agent["advice"])] if agent.get("advice") else UNKNOWN
    without_a_price = f"{short_count(agent['tokens'])} tokens" if agent["tokens"] else UNKNOWN
    cost = dollars(agent.get("cost_usd"), without_a_price)
    if agent["score"] is None:
        return [runs, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, cost, UNKNOWN, advice]
    score = f"{agent['score']:.2f} ({agent['score_low']:.2f}-{agent['score_high']:.2f})"
    if agent["trend"] in ("rising", "falling"):
        score += f" {agent['trend']}"
    ranks = "/".join(str(agent[f"p{rank}"]) for rank in range(4))
    if agent["unranked"]:
        ranks += f" +{agent['unranked']} unranked"
    fixed = UNKNOWN if agent.get("fix_rate") is None else f"{agent['fix_rate']:.0%}"
    is_wasted = agent.get("cost_usd") and agent.get("useful") == 0 and not agent.get("open")
    per_useful = dollars(agent.get("cost_per_useful"), "none useful" if is_wasted else UNKNOWN)
    return [runs, score, ranks, fixed, agent["unique_findings"], cost, per_useful, advice]


def _advice(agents: Sequence[Record]) -> list[str]:
    """The reasons for each change that is advised and not made; for a lone reviewer, whatever the advice is."""
    is_alone = len({agent["agent"] for agent in agents}) == 1
    lines = {}
    for agent in agents:
        is_change = agent.get("advice") not in (Action.KEEP, Action.TOO_FEW_RUNS) and not agent.get("override")
        if agent.get("advice") and (is_change or is_alone):
            label = LABELS[Action(agent["advice"])].lower()
            lines[agent["agent"]] = f"{agent['agent']}: {label}. {agent['advice_reason']}"
    return [*lines.values(), ""] if lines else []


def _totals(report: Record) -> list[str]:
    lines = []
    unpriced, others = report.get("unpriced_runs", 0), report.get("other_runs")
    if others and others["runs"]:
        unpriced += others["unpriced_runs"]
        cost = dollars(others["cost_usd"], "an unknown amount")
        lines.append(f"{counted(others['runs'], 'other run')}, such as checks and implementers, cost {cost}.")
    if unpriced:
        lines.append(f"Costs leave out {counted(unpriced, 'run')} whose tokens or whose model's price are not known.")
    return lines


def _finding_row(finding: Record) -> list[object]:
    return [
        finding["id"],
        finding["ts"][:10],
        finding["severity"],
        finding["title"],
        place_of(finding["file"], finding["line"]),
        finding["convergence"],
        finding.get("fate", UNKNOWN),
        finding["mark"],
    ]
