"""Stores verdicts. A run has one, which better accounts of the same run improve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from evidence.agents import agent_key
from evidence.ingest.findings import replace_findings, reported_again, take_convergence
from evidence.ingest.identity import ids_of, is_imported, is_other_turn, log_of_run, nearest_run, turn_at
from evidence.ingest.journal import Journal
from evidence.models import Event, Evidence, Run
from evidence.totals.runs import COUNT_KEYS, has_findings, release_findings
from evidence.totals.session_log import SessionLog, goes_by, run_name
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.kinds import Result, VerdictRecord
from evidence.wire.records import BASES, FINAL_MESSAGE


def store_verdict(journal: Journal, record: VerdictRecord) -> None:
    """A subagent's own report."""
    if not any(ids_of(record)):
        raise BadRecord("a verdict needs a run_id or a tool_use_id")
    at = as_datetime(record["at"])
    log = log_of_run(journal, journal.log(record["session"], at), record)
    result = record.copy()
    result["agent"] = journal.spelled(record["agent"])
    run = run_for_verdict(log, *ids_of(record), result["agent"], at)
    offer_results(journal, log, run, [result])


def run_for_verdict(log: SessionLog, tool_use_id: str, run_id: str, agent: str, at: datetime) -> Run:
    """The run, which is added if it is new, with a verdict, of which nothing may be known yet."""
    run = log.by_call.get(tool_use_id) or _turn(log, tool_use_id, run_id, at)
    if run is None and not tool_use_id:
        run = _run_without_id(log, agent)
    if run and run.verdict and _is_second_report(run.verdict, agent):
        run_id, tool_use_id = run_id or run.run_id, ""
        run = next((other for other in log.runs_of(agent) if other.run_id == run_id and not other.dispatch), None)
    run = run or log.add_run(at)
    log.identify(run, tool_use_id, run_id)
    open_verdict(log, run, agent, run.run_id or f"run:{run.tool_use_id}")
    return run


def open_verdict(log: SessionLog, run: Run, agent: str, name: str) -> Evidence:
    """The run's verdict, which is added if the run has none. `name` is what the log calls a run with no dispatch."""
    if run.verdict and not is_imported(run.verdict):
        return run.verdict
    name = run_name(run.dispatch) if run.dispatch else name
    key, started = log.free_key(f"verdict:{agent_key(agent)}:{name}"), run.started_at
    if verdict := run.verdict or _take_imported(log, agent, started):
        log.set_context(verdict, imported_as=verdict.key)
        log.set(verdict, run_id=name, ts=started)
        log.rekey(verdict, key)
    else:
        verdict = log.add(Event.VERDICT.value, agent, started, key, run_id=name, context=unknown_verdict(agent))
    log.set(run, verdict=verdict)
    align_verdict(log, run)
    return verdict


def align_verdict(log: SessionLog, run: Run) -> None:
    """In the log, a verdict has its dispatch's time and names it."""
    if run.dispatch and run.verdict and not is_imported(run.verdict):
        log.set(run.dispatch, run_id=run.run_id)
        log.set(run.verdict, ts=run.dispatch.ts, run_id=run_name(run.dispatch))


def unknown_verdict(agent: str) -> Record:
    unknown = dict.fromkeys(("verdict_status", *COUNT_KEYS, "convergence_avg", "detail_path"))
    return {"agent": agent, **unknown}


def offer_results(journal: Journal, log: SessionLog, run: Run, results: Sequence[Result]) -> None:
    """Offer the run's verdict each account of its report."""
    verdict = run.verdict
    assert verdict is not None
    before = verdict.context
    best = max(results, key=_standing)
    if _is_better(best, verdict.context):
        _take(log, run, verdict, best)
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
            take_convergence(log, verdict, result["findings"])
    if status == "NEEDS_ATTENTION" and verdict.context["summary"]:
        journal.needing_attention[id(run)] = run


def retell_verdict(journal: Journal, log: SessionLog, run: Run, other_log: SessionLog, other: Evidence) -> None:
    """Offer the run a stored verdict, as one more account of its report."""
    told = other.context
    if "basis" not in told or run.verdict is None:
        return
    release_findings(other_log, other)
    result: Result = {
        "agent": other.source,
        "basis": told["basis"],
        "written_at": told["written_at"],
        "status": told["verdict_status"],
        "summary": told["summary"],
        "detail_path": told["detail_path"],
        "count": told["finding_count"] if told.get("count_only") else None,
        "findings": reported_again(other_log.findings(other)) if has_findings(told) else None,
        "reader": told.get("reader", 0),
    }
    offer_results(journal, log, run, [result])
    if files := told.get("files"):
        log.set_context(run.verdict, files=sorted({*run.verdict.context.get("files", []), *files}))


def _turn(log: SessionLog, tool_use_id: str, run_id: str, at: datetime) -> Run | None:
    if not tool_use_id:
        return turn_at(log, run_id, at)
    turns = [run for run in log.turns.get(run_id, ()) if not run.tool_use_id]
    return nearest_run([run for run in turns if len(turns) == 1 or not is_other_turn(run, at, None)], at)


def _run_without_id(log: SessionLog, agent: str) -> Run | None:
    """A call's result may lack the subagent's id. Its run then takes a verdict that has no run."""
    nameless = [run for run in log.runs if run.tool_use_id and not run.run_id and goes_by(run, agent)]
    return next((run for run in nameless if not run.verdict), nameless[-1] if nameless else None)


def _is_second_report(verdict: Evidence, agent: str) -> bool:
    """One generic subagent may stand in for two agents, and write a report for each."""
    names = {verdict.agent, agent_key(agent)}
    return len(names) == 2 and all(name.startswith("fd-") for name in names)


def _take_imported(log: SessionLog, agent: str, started: datetime) -> Evidence | None:
    """The bash plugin's verdicts name no run, so one that it has no dispatch for may be this run's."""
    nameless = (run for run in log.runs if not run.tool_use_id and not run.run_id and not run.dispatch)
    holders = [run for run in nameless if is_imported(run.verdict) and goes_by(run, agent)]
    if (holder := nearest_run(holders, started)) is None:
        return None
    log.remove_run(holder)
    return holder.verdict


def _trust(result: Mapping[str, Any]) -> int:
    return BASES.index(result["basis"])


def _standing(result: Result) -> tuple[bool, int, float]:
    return result["findings"] is not None, _trust(result), result["written_at"]


def _is_better(result: Result, context: Record) -> bool:
    if "basis" not in context:
        return True
    newer, more_trusted = result.get("reader", 0) - context.get("reader", 0), _trust(result) - _trust(context)
    if newer and newer * more_trusted >= 0:
        return newer > 0  # whatever it makes of the report: fewer findings, or none that can be read
    are_messages = result["basis"] == context["basis"] == FINAL_MESSAGE
    if are_messages and bool(result["findings"]) != bool(context["finding_count"]):
        return bool(result["findings"])  # a restarted agent's "nothing more" does not take back its report
    return _standing(result) >= (has_findings(context), _trust(context), context["written_at"])


def _take(log: SessionLog, run: Run, verdict: Evidence, result: Result) -> None:
    findings, old = result["findings"], verdict.context
    counts: Sequence[int | None] = [None] * len(COUNT_KEYS)
    if findings is not None:
        ranks = [finding["severity"] for finding in findings]
        all_unranked = bool(ranks) and set(ranks) == {None}
        counts = [len(ranks), *(None if all_unranked else ranks.count(rank) for rank in range(4))]
    is_reread = result.get("reader", 0) > old.get("reader", 0) and result["basis"] == old.get("basis")
    context = {name: value for name, value in old.items() if name not in ("count_only", "reader")}
    context.update(
        zip(COUNT_KEYS, counts, strict=True),
        verdict_status=result["status"] or (None if is_reread else old["verdict_status"]),
        detail_path=result["detail_path"] or old["detail_path"],
        basis=result["basis"],
        written_at=result["written_at"],
    )
    if reader := result.get("reader"):
        context["reader"] = reader
    log.set(verdict, context=context, source=result["agent"], agent=agent_key(result["agent"]))
    replace_findings(log, run, verdict, findings or [])
