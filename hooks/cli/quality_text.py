"""The quality report as tables for a terminal, and the columns of its CSV."""

from __future__ import annotations

from evidence.wire.fields import Record
from signals.base.command import InterverseCommand
from signals.base.home import command_line

QUALITY_COLUMNS = (
    *("agent", "project", "runs", "readable", "score", "score_low", "score_high", "findings", "p0", "p1", "p2", "p3"),
    *("unranked", "unique_findings", "unique_serious", "corrections", "wrong_share", "tokens", "tokens_per_serious"),
    *("trend", "proposed", "excluded"),
)
UNKNOWN = "-"
_HEADERS = ("Agent", "Read/ runs", "Score (95%)", "P0/P1/P2/P3", "Only it", "Wrong", "Tokens", "Tokens/ P0-P1", "Trend")
_LEGEND = (
    "Read: runs whose report could be read; scores and findings rest on those. Only it: findings that no other agent "
    f"made. Wrong: share marked wrong. {UNKNOWN} is unknown."
)


def print_quality(command: InterverseCommand, report: Record) -> None:
    agents = report["agents"]
    if not agents:
        command.say(
            f"No agent's run is recorded here yet. To bring in past sessions: {command_line('import_transcripts')}"
        )
        return
    for name, key in sorted({(agent["project"], agent["project_key"]) for agent in agents}):
        command.say(f"Agents in {name} ({key})")
        command.print_table(_HEADERS, [_row(agent) for agent in agents if agent["project_key"] == key])
        command.say()
    command.say(_LEGEND)
    if any(agent["proposed"] for agent in agents):
        command.say(f"To see what a proposed exclusion saves and loses: {command_line('override', 'propose')}")
    if findings := report.get("findings"):
        command.say()
        command.print_table(
            ["Finding", "Date", "Severity", "Title", "Where", "Agents", "Marked"], map(_finding_row, findings)
        )


def short_count(count: int | None) -> str:
    """`950`, `15.7k`, `2.4M`."""
    if count is None:
        return UNKNOWN
    size, suffix = next(
        (pair for pair in ((10**9, "G"), (10**6, "M"), (10**3, "k")) if count >= pair[0] * 0.99995), (1, "")
    )
    return f"{count / size:.1f}{suffix}" if suffix else str(count)


def place_of(file: str, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file


def _row(agent: Record) -> list[object]:
    state = " (excluded)" if agent["excluded"] else " (proposed)" if agent["proposed"] else ""
    is_read = agent["score"] is not None
    ranked = "/".join(str(agent[f"p{rank}"]) for rank in range(4))
    return [
        agent["agent"] + state,
        f"{agent['readable']}/{agent['runs']}",
        f"{agent['score']:.2f} ({agent['score_low']:.2f}-{agent['score_high']:.2f})" if is_read else UNKNOWN,
        ranked + (f" +{agent['unranked']} unranked" if agent["unranked"] else "") if is_read else UNKNOWN,
        agent["unique_findings"] if is_read else UNKNOWN,
        UNKNOWN if agent["wrong_share"] is None else f"{agent['wrong_share']:.0%}",
        short_count(agent["tokens"]),
        short_count(agent["tokens_per_serious"]),
        agent["trend"] or UNKNOWN,
    ]


def _finding_row(finding: Record) -> list[object]:
    return [
        finding["id"],
        finding["ts"][:10],
        finding["severity"],
        finding["title"],
        place_of(finding["file"], finding["line"]),
        finding["convergence"],
        finding["mark"],
    ]
