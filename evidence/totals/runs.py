"""Works out a run's columns from its two rows in the log."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from evidence.agents import agent_key
from evidence.models import Evidence, Job, Run
from evidence.totals.reviewers import standing_verdict
from evidence.totals.session_log import SessionLog
from evidence.wire.fields import as_datetime
from evidence.wire.kinds import Usage
from evidence.wire.records import FINAL_MESSAGE, TOKEN_KINDS

COUNT_KEYS = ("finding_count", "p0_count", "p1_count", "p2_count", "p3_count")
# The findings of a run that is no finished review wait in its verdict's row, in case a better account says that it is.
HELD_BACK = "held_back"
_HELD_FIELDS = ("id", "position", "severity", "title", "detail", "label", "file", "line", "stated_convergence")


def describe_run(log: SessionLog, run: Run) -> None:
    dispatch, verdict = run.dispatch, run.verdict
    told = dispatch.context if dispatch else {}
    result = verdict.context if verdict else {}
    role = log.naming.role_of(run)
    wrote_report = has_findings(result) and result["basis"] != FINAL_MESSAGE
    unfinished = bool(told.get("unfinished")) and not wrote_report
    counts = role.job == Job.REVIEW and not unfinished and standing_verdict(run) is not None
    if not counts:
        result = {}
    is_readable = has_findings(result)
    log.set(
        run,
        agent=agent_key(role.reviewer),
        name=role.reviewer,
        job=role.job,
        workflow=role.workflow,
        source=log.session.source,
        started_at=run.first_row.ts,
        ended_at=as_datetime(told["ended_at"]) if told.get("ended_at") else None,
        unfinished=unfinished,
        usage=_usage(told),
        tokens=run_tokens(dispatch) if dispatch else None,
        status=result.get("verdict_status") or "",
        is_readable=is_readable,
        **{name: told.get(name) or "" for name in ("subagent_type", "model", "prompt_version")},
        description=(told.get("description") or "")[:500],  # the bash plugin's are longer
        **{name: result.get(name) or "" for name in ("summary", "detail_path")},
        **{name: result.get(name) or (0 if is_readable else None) for name in COUNT_KEYS},
    )
    if verdict and counts:
        release_findings(log, verdict)
    elif verdict:
        _hold_back_findings(log, verdict)


def has_findings(context: Mapping[str, object]) -> bool:
    """Whether a verdict's findings are known. A verdict file may give their number alone."""
    return context.get("finding_count") is not None and not context.get("count_only")


def run_tokens(dispatch: Evidence) -> int | None:
    spent = [dispatch.context.get(kind) for kind in TOKEN_KINDS]
    return None if None in spent else sum(filter(None, spent))


def release_findings(log: SessionLog, verdict: Evidence) -> None:
    """They come back under the ids that they had, and so with their marks."""
    if HELD_BACK in verdict.context:
        context = dict(verdict.context)
        for fields in context.pop(HELD_BACK):
            log.add_finding(verdict, **fields)
        log.set(verdict, context=context)


def _hold_back_findings(log: SessionLog, verdict: Evidence) -> None:
    held = []
    for finding in log.findings(verdict):
        held.append({name: getattr(finding, name) for name in _HELD_FIELDS})
        log.remove_finding(verdict, finding)
    if held:
        log.set_context(verdict, **{HELD_BACK: held})


def _usage(told: Mapping[str, Any]) -> Usage:
    """An account that does not split its tokens by model spent them all on the run's own."""
    if told.get("usage"):
        return dict(told["usage"])
    if all(kind in told for kind in TOKEN_KINDS):
        return {told.get("model", ""): {kind: told[kind] for kind in TOKEN_KINDS}}
    return {}
