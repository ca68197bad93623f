"""Runs and findings as rows of a table."""

from __future__ import annotations

from collections.abc import Sequence

from evidence.costs import dollars
from evidence.costs.rates import plain_name
from evidence.listing import FindingRow, RunRow
from interverse_site.cli.quality_text import UNKNOWN, place_of, short_count

Table = tuple[list[str], list[list[object]]]
SESSION_CHARACTERS = 8


def run_table(runs: Sequence[RunRow]) -> Table:
    headers = ["Started (UTC)", "Session", "Review", "Agent", "Job", "Model", "Tokens", "Cost", "Findings"]
    rows: list[list[object]] = [
        [
            run["started_at"][:16].replace("T", " "),
            run["session"][:SESSION_CHARACTERS],
            run["review"] or "",
            run["agent"],
            run["job"],
            plain_name(run["model"] or "").removeprefix("claude-") or UNKNOWN,
            short_count(run["tokens"]),
            dollars(run["cost_usd"]),
            _outcome(run),
        ]
        for run in runs
    ]
    return _with_projects(headers, rows, [run["project"] for run in runs])


def finding_table(findings: Sequence[FindingRow]) -> Table:
    headers = ["Id", "Date", "Reviewer", "Severity", "Finding", "Where", "Fate"]
    rows: list[list[object]] = [
        [
            finding["id"],
            finding["ts"][:10],
            finding["agent"],
            finding["severity"],
            finding["title"],
            place_of(finding["file"], finding["line"]),
            _fate(finding),
        ]
        for finding in findings
    ]
    return _with_projects(headers, rows, [finding["project"] for finding in findings])


def _with_projects(headers: list[str], rows: list[list[object]], projects: list[str]) -> Table:
    if len(set(projects)) < 2:
        return headers, rows
    return ["Project", *headers], [[project, *row] for project, row in zip(projects, rows, strict=True)]


def _outcome(run: RunRow) -> str:
    if run["unfinished"]:
        return "unfinished"
    if run["job"] != "review":
        return ""
    if run["finding_count"] is None:
        return UNKNOWN
    serious = (run["p0_count"] or 0) + (run["p1_count"] or 0)
    return f"{run['finding_count']} ({serious} serious)" if serious else str(run["finding_count"])


def _fate(finding: FindingRow) -> str:
    fate = f"{finding['fate']} ({finding['fate_basis']})" if finding["fate_basis"] else finding["fate"]
    return f"{fate}, marked useful" if finding["mark"] == "useful" else fate
