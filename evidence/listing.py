"""Runs and findings as plain values, newest first and a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from django.db.models import Q, QuerySet

from evidence.agents import agent_key, resolve_short_name
from evidence.costs import Prices, prices_for_each
from evidence.models import AgentDay, Finding, Project, Review, Run, Session
from evidence.quality import period_start
from evidence.wire.fields import Record
from signals.base.refusal import Refusal

HEAVY = ("results", "reading", "seen_fates", "former_findings")  # columns of a run that no list shows
MAX_PAGE = 2000
SEVERITIES = ("P0", "P1", "P2", "P3", "unranked")
SHORTEST_SESSION_PREFIX = 6

Listed = TypeVar("Listed", Run, Finding)


class Page(NamedTuple):
    rows: list[Record]
    next: int | None  # the `after` of the following page, if there is one


@dataclass(frozen=True)
class Wanted:
    id: int | None = None
    agent: str | None = None
    session: str | None = None  # its id, or the start of it
    review: int | None = None
    days: int | None = None
    source: str | None = None
    fate: Sequence[str] = ()
    severity: Sequence[str] = ()  # of SEVERITIES
    caught_later: bool = False
    limit: int = MAX_PAGE
    after: int | None = None  # the id of the last row of the page before


def list_runs(projects: Sequence[Project], wanted: Wanted) -> Page:
    runs = _narrowed(Run.objects.defer(*HEAVY), projects, wanted, "started_at", to_run="")
    found = list(runs[: wanted.limit + 1])
    by_id, prices = {project.pk: project for project in projects}, prices_for_each(projects)
    rows = [_run_row(run, by_id[run.project_id], prices[run.project_id]) for run in found[: wanted.limit]]
    return Page(rows, found[wanted.limit - 1].pk if len(found) > wanted.limit else None)


def wanted_findings(projects: Sequence[Project], wanted: Wanted) -> QuerySet[Finding]:
    findings = _narrowed(Finding.objects.select_related("run"), projects, wanted, "ts", to_run="run__")
    if wanted.fate:
        findings = findings.filter(fate__in=wanted.fate)
    if wanted.severity:
        ranked = Q(severity__in=[int(rank[1]) for rank in wanted.severity if rank != "unranked"])
        findings = findings.filter(ranked | Q(severity=None) if "unranked" in wanted.severity else ranked)
    return findings.filter(missed_by__isnull=False) if wanted.caught_later else findings


def list_findings(projects: Sequence[Project], wanted: Wanted) -> Page:
    findings = wanted_findings(projects, wanted).defer(*(f"run__{name}" for name in HEAVY))
    found = list(findings[: wanted.limit + 1])
    by_id = {project.pk: project for project in projects}
    rows = [_finding_row(finding, by_id[finding.project_id]) for finding in found[: wanted.limit]]
    return Page(rows, found[wanted.limit - 1].pk if len(found) > wanted.limit else None)


def of_last_review(projects: Sequence[Project], wanted: Wanted, current_session: str | None) -> Wanted:
    """The last review of the session that is named, else of the current one if it has any, else of the projects."""
    reviews = Review.objects.filter(project__in=projects).order_by("started_at", "id")
    if wanted.session:
        last = reviews.filter(session_id=_whole_session_id(projects, wanted.session)).last()
    else:
        last = reviews.filter(session_id=current_session or "").last() or reviews.last()
    return replace(wanted, review=last.pk if last else 0)


def full_name(projects: Sequence[Project], given: str) -> str:
    """A short name's one reviewer. Any other name is returned as it is."""
    known = AgentDay.objects.filter(project__in=projects)
    if known.filter(agent=agent_key(given)).exists():
        return given
    return resolve_short_name(given, known.values_list("name", flat=True).distinct())


def _narrowed(
    rows: QuerySet[Listed], projects: Sequence[Project], wanted: Wanted, time: str, to_run: str
) -> QuerySet[Listed]:
    """`time` names the column to sort by, and `to_run` is the way from a row to its run."""
    lookups: dict[str, object] = {"project__in": projects}
    if wanted.id is not None:
        lookups["pk"] = wanted.id
    if wanted.agent:
        lookups["agent"] = agent_key(full_name(projects, wanted.agent))
    if wanted.days:
        lookups[f"{time}__gte"] = period_start(wanted.days)
    if wanted.session:
        lookups[f"{to_run}session_id"] = _whole_session_id(projects, wanted.session)
    if wanted.review is not None:
        lookups[f"{to_run}review_id"] = wanted.review
    if wanted.source:
        lookups["source"] = wanted.source
    chosen = rows.filter(**lookups).order_by(f"-{time}", "-id")
    if wanted.after is None:
        return chosen
    last_time = rows.filter(pk=wanted.after).values_list(time, flat=True).first()
    if last_time is None:
        raise Refusal("The list changed while it was being read. Try again.")
    return chosen.filter(Q(**{f"{time}__lt": last_time}) | Q(pk__lt=wanted.after), **{f"{time}__lte": last_time})


def _whole_session_id(projects: Sequence[Project], given: str) -> str:
    if len(given) < SHORTEST_SESSION_PREFIX or Session.objects.filter(session_id=given).exists():
        return given
    starting = Session.objects.filter(project__in=projects, session_id__startswith=given)
    ids = sorted(set(starting.values_list("session_id", flat=True)[:5]))
    if len(ids) > 1:
        raise Refusal(f"Several sessions start with {given}: {', '.join(ids)}. Give more of the id.")
    return ids[0] if ids else given


def _which_run(run: Run, project: Project) -> Record:
    return {
        "project": str(project),
        "project_key": project.key,
        "session": run.session_id,
        "review": run.review_id,
        "run_id": run.run_id or None,
        "tool_use_id": run.tool_use_id or None,
    }


def _run_row(run: Run, project: Project, prices: Prices) -> Record:
    cost = prices.cost(run.usage)
    return {
        **_which_run(run, project),
        "started_at": run.started_at.isoformat(),
        "agent": run.name,
        "subagent_type": run.subagent_type or None,
        "description": run.description or None,
        "job": run.job,
        "workflow": run.workflow or None,
        "source": run.source,
        "model": run.model or None,
        "prompt_version": run.prompt_version or None,
        "unfinished": run.unfinished,
        "tokens": run.tokens,
        "cost_usd": None if cost is None else round(cost, 8),
        "read_by": run.read_by or None,
        "finding_count": run.finding_count,
        "p0_count": run.p0_count,
        "p1_count": run.p1_count,
        "p2_count": run.p2_count,
        "p3_count": run.p3_count,
    }


def _finding_row(finding: Finding, project: Project) -> Record:
    run = finding.run
    return {
        "id": finding.pk,
        **_which_run(run, project),
        "ts": finding.ts.isoformat(),
        "agent": run.name,
        "severity": finding.rank,
        "label": finding.label,
        "title": finding.title,
        "detail": finding.detail or None,
        "file": finding.file,
        "line": finding.line,
        "url": finding.url or None,
        "fault": finding.fault,
        "convergence": finding.convergence,
        "fate": finding.fate,
        "fate_basis": finding.fate_basis or None,
        "fate_evidence": finding.fate_evidence,
        "caught_later": finding.missed_by_id is not None,
        "missed_by": finding.missed_by_id,
        "mark": finding.standing_mark or None,
    }
