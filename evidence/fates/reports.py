"""The findings to watch, from the records of a session's runs."""

from __future__ import annotations

from collections.abc import Iterable

from evidence.agents import agent_key
from evidence.fates.terms import terms_of
from evidence.fates.watches import Watch, WatchedReport
from evidence.roles import CHECK, OTHER
from evidence.wire.kinds import EvidenceRecord, ReportedFinding, Result, RunRecord, VerdictRecord
from evidence.wire.redaction import clean_text

MAX_TITLE = 300
MAX_DETAIL = 500
MAX_LABEL = 40

# Either one has a run's ids and the time when it began.
OfARun = RunRecord | VerdictRecord


def reports_in(records: Iterable[EvidenceRecord]) -> list[WatchedReport]:
    """Each account of a review that lists findings. Two that list the same are one."""
    records = list(records)
    runs = [record for record in records if record["kind"] == "run"]
    accounts: list[tuple[OfARun | None, Result]] = []
    for record in records:
        if record["kind"] == "verdict":
            accounts.append((record, record))
        elif record["kind"] == "review":
            accounts += [(_run_of(result, runs), result) for result in record["results"]]

    unscored = {_id_of(run) for run in runs if run.get("job") in (CHECK, OTHER)}
    reports: list[WatchedReport] = []
    for run, result in accounts:
        if run and result.get("findings") and _id_of(run) not in unscored:
            add_report(reports, _watched(run, result))
    return reports


def add_report(reports: list[WatchedReport], new: WatchedReport) -> bool:
    """False if it was there already, perhaps under only one of its run's two ids."""
    for known in reports:
        if known.tool_use_id and new.tool_use_id:
            is_same_run = known.tool_use_id == new.tool_use_id
        else:
            is_same_run = bool(known.run_id) and known.run_id == new.run_id
        if is_same_run and [watch.title for watch in known.watches] == [watch.title for watch in new.watches]:
            known.run_id, known.tool_use_id = known.run_id or new.run_id, known.tool_use_id or new.tool_use_id
            return False
    reports.append(new)
    return True


def _id_of(run: OfARun) -> str | None:
    return run.get("tool_use_id") or run.get("run_id")


def _run_of(result: Result, runs: list[RunRecord]) -> RunRecord | None:
    """A file in a folder of reports names only its agent."""
    theirs = [run for run in runs if agent_key(run["agent"]) == agent_key(result["agent"])]
    return max((run for run in theirs if run["at"] <= result["written_at"]), key=lambda run: run["at"], default=None)


def _watched(run: OfARun, result: Result) -> WatchedReport:
    return WatchedReport(
        run_id=run.get("run_id") or "",
        tool_use_id=run.get("tool_use_id") or "",
        reviewer_terms=sorted(terms_of(result["agent"].rpartition(":")[2])),
        started_at=run["at"],
        reported_at=result["written_at"],
        watches=[_watch(position, finding) for position, finding in enumerate(result["findings"] or [])],
    )


def _watch(position: int, finding: ReportedFinding) -> Watch:
    title, file = clean_text(finding["title"], MAX_TITLE), clean_text(finding.get("file") or "", MAX_TITLE)
    title_terms = terms_of(title)
    detail = clean_text(finding.get("detail") or "", MAX_DETAIL)
    return Watch(
        position=position,
        title=title,
        severity=finding["severity"],
        file=file.replace("\\", "/"),
        line=finding.get("line"),
        label=clean_text(finding.get("label") or "", MAX_LABEL),
        title_terms=sorted(title_terms),
        detail_terms=sorted(terms_of(f"{detail} {file.rpartition('/')[2]}") - title_terms),
    )
