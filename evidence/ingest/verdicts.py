"""Stores verdicts. A run has one, which better accounts of the same run improve."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from evidence import reports
from evidence.agents import agent_key
from evidence.ingest.journal import Journal
from evidence.ingest.runs import IMPORTED, log_of_run, name_run, nearest
from evidence.models import Event, Evidence, Finding
from evidence.totals.session_log import SessionLog, run_name
from evidence.totals.tallies import as_reported, has_findings
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.records import BASES

COUNT_KEYS = ("finding_count", "p0_count", "p1_count", "p2_count", "p3_count")


def store_verdict(journal: Journal, record: Record) -> None:
    """A subagent's own report."""
    if not record["run_id"]:
        raise BadRecord("a verdict needs a run_id")
    at = as_datetime(record["at"])
    log = log_of_run(journal, journal.log(record["session"], at), record)
    dispatch = _dispatch_of(log, record)
    run_id, started = (run_name(dispatch), dispatch.ts) if dispatch else (record["run_id"], at)
    take_results(journal, log, verdict_of(log, record["agent"], run_id, started), [record])


def _dispatch_of(log: SessionLog, record: Record) -> Evidence | None:
    """A call's result may lack the subagent's id. Its dispatch is then paired with a verdict that has no dispatch."""
    dispatches, verdicts = log.dispatches(record["agent"]), log.verdicts(record["agent"])
    names, judged = set(map(run_name, dispatches)), {verdict.run_id for verdict in verdicts}
    dispatch = next((row for row in dispatches if record["run_id"] in (row.run_id, row.key)), None)
    if dispatch is None:
        nameless = [row for row in dispatches if not row.run_id and not row.key.startswith(IMPORTED)]
        dispatch = next((row for row in nameless if row.key not in judged), nameless[-1] if nameless else None)
        if dispatch and record["run_id"] not in judged:
            name_run(log, dispatch, record["run_id"])
            return dispatch
        return None
    strays = [row for row in verdicts if row.run_id not in names and row.context.get("basis") == record["basis"]]
    if not dispatch.run_id and dispatch.key not in judged and (stray := nearest(strays, dispatch.ts, None)):
        name_run(log, dispatch, stray.run_id)
    return dispatch


def unknown_verdict(agent: str) -> Record:
    unknown = dict.fromkeys(("verdict_status", *COUNT_KEYS, "convergence_avg", "detail_path"))
    return {"agent": agent, **unknown}


def verdict_of(log: SessionLog, agent: str, run_id: str, started: datetime) -> Evidence:
    """The run's verdict, which is created, with nothing known, if the run has none."""
    verdicts = log.verdicts(agent)
    if verdict := next((row for row in verdicts if row.run_id == run_id), None):
        return verdict
    key = f"verdict:{agent_key(agent)}:{run_id}"
    if verdict := nearest([row for row in verdicts if row.key.startswith(IMPORTED)], started, None):
        log.set_context(verdict, imported_as=verdict.key)
        log.set(verdict, run_id=run_id, ts=started)
        log.rekey(verdict, key)
        return verdict
    return log.add(Event.VERDICT.value, agent, started, key, run_id=run_id, context=unknown_verdict(agent))


def take_results(journal: Journal, log: SessionLog, verdict: Evidence, results: Sequence[Record]) -> None:
    """Offer the verdict each account of its run."""
    before = verdict.context
    best = max(results, key=_standing)
    if _is_better(best, verdict.context):
        _take(log, verdict, best)
    counted = max((r for r in results if r["count"]), key=_standing, default=None)
    if counted and not has_findings(verdict.context):
        log.set_context(verdict, finding_count=counted["count"], count_only=True)
    status = verdict.context["verdict_status"] or next((r["status"] for r in results if r["status"]), None)
    # The summary names the verdict's bead, so it changes only with the status. A verdict file's is written for people.
    agreeing = sorted((r for r in results if r["summary"] and r["status"] == status), key=_trust)
    kept = before.get("summary") if before["verdict_status"] == status else None
    log.set_context(verdict, verdict_status=status, summary=kept or (agreeing[0]["summary"] if agreeing else None))
    for result in results:
        if result["basis"] == "findings.json" and result["findings"]:
            _take_convergence(log, verdict, result["findings"])
    if status == "NEEDS_ATTENTION" and verdict.context["summary"]:
        journal.needing_attention[id(verdict)] = verdict


def _trust(result: Record) -> int:
    return BASES.index(result["basis"])


def _standing(result: Record) -> tuple[bool, int, float]:
    return result["findings"] is not None, _trust(result), result["written_at"]


def _is_better(result: Record, context: Record) -> bool:
    if "basis" not in context:
        return True
    if result["basis"] == context["basis"] == "final message" and context["finding_count"] and not result["findings"]:
        return False  # a restarted agent's "nothing more" does not take back its report
    if result["basis"] == context["basis"] == "final message" and result["findings"] and not context["finding_count"]:
        return True
    return _standing(result) > (has_findings(context), _trust(context), context["written_at"])


def _take(log: SessionLog, verdict: Evidence, result: Record) -> None:
    findings = result["findings"]
    log.set(verdict, context={name: value for name, value in verdict.context.items() if name != "count_only"})
    counts: Sequence[int | None] = [None] * len(COUNT_KEYS)
    if findings is not None:
        ranks = [finding["severity"] for finding in findings]
        all_unranked = bool(ranks) and set(ranks) == {None}
        counts = [len(ranks), *(None if all_unranked else ranks.count(rank) for rank in range(4))]
    log.set_context(
        verdict,
        verdict_status=result["status"] or verdict.context["verdict_status"],
        detail_path=result["detail_path"] or verdict.context["detail_path"],
        basis=result["basis"],
        written_at=result["written_at"],
        **dict(zip(COUNT_KEYS, counts, strict=True)),
    )
    _replace_findings(log, verdict, findings or [])


def _replace_findings(log: SessionLog, verdict: Evidence, reported: Sequence[Record]) -> None:
    """A finding that is reported again keeps its id, and with it any correction."""
    by_title: dict[str, list[Finding]] = defaultdict(list)
    for finding in reversed(log.findings(verdict)):
        by_title[finding.title].append(finding)
    pairs = [(item, by_title[item["title"]].pop() if by_title[item["title"]] else None) for item in reported]
    left = [finding for findings in by_title.values() for finding in findings]
    marked = [finding for finding in left if finding.mark]
    for item, stored in pairs:
        values = {name: item[name] for name in ("severity", "title", "label", "file", "line")}
        if stored is None:
            stored = next((f for f in marked if reports.same_finding(as_reported(f), reports.Finding(**item))), None)
            if stored is None:
                log.add_finding(verdict, stated_convergence=item["convergence"], **values)
                continue
            marked.remove(stored)
            left.remove(stored)
        log.set(stored, **values)
    for finding in left:
        log.remove_finding(verdict, finding)


def _take_convergence(log: SessionLog, verdict: Evidence, merged: Sequence[Record]) -> None:
    findings = log.findings(verdict)
    matched = reports.with_convergence([as_reported(f) for f in findings], [reports.Finding(**item) for item in merged])
    for finding, match in zip(findings, matched, strict=True):
        log.set(finding, stated_convergence=match.convergence or finding.stated_convergence)
