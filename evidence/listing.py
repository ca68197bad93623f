"""Runs and findings as plain values, newest first and a page at a time."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

from django.db.models import Q, QuerySet
from pydantic import BeforeValidator

from evidence.agents import agent_key, resolve_short_name
from evidence.costs import prices_for_each
from evidence.models import AgentDay, Fate, Finding, Project, Review, Run, Session, Source
from evidence.quality import period_start
from evidence.wire.fields import Agent, Checked, Flag, Record, SessionId, between
from signals.base.refusal import Refusal

HEAVY = ("results", "reading", "seen_fates", "former_findings")  # columns of a run that no list shows
MAX_PAGE = 2000
SEVERITIES = ("P0", "P1", "P2", "P3", "unranked")
SHORTEST_SESSION_PREFIX = 6
# The columns that a row has as they are stored, and those that it has as null where they are blank.
RUN_COLUMNS = ("job", "source", "unfinished", "tokens", "finding_count", "p0_count", "p1_count", "p2_count", "p3_count")
RUN_TEXTS = ("subagent_type", "description", "workflow", "model", "prompt_version", "read_by")
FINDING_COLUMNS = ("id", "label", "title", "file", "line", "fault", "convergence", "fate", "fate_evidence")
FINDING_TEXTS = ("detail", "url", "fate_basis")
ONE_OR_MORE = BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)

Listed = TypeVar("Listed", Run, Finding)
RowId = Annotated[int, between(0, 2**62)]


class Period(Checked):
    days: Annotated[int, between(1, 36500)] | None = None
    source: Source | None = None


class Wanted(Period):
    id: RowId | None = None
    agent: Agent | None = None
    session: SessionId | None = None  # its id, or the start of it
    review: RowId | None = None
    last_review: Flag = False  # of the session that is named, else of the current one if it has any, else of all
    current_session: SessionId | None = None
    fate: Annotated[set[Fate], ONE_OR_MORE] = set()
    severity: Annotated[set[Literal[SEVERITIES]], ONE_OR_MORE] = set()  # type: ignore[valid-type]
    caught_later: Flag = False
    limit: Annotated[int, between(1, MAX_PAGE)] = MAX_PAGE
    after: RowId | None = None  # the `next` of the page before


def list_runs(projects: Sequence[Project], wanted: Wanted) -> Record:
    runs, after = _page(_narrowed(Run.objects.defer(*HEAVY), projects, wanted, "started_at", to_run=""), wanted.limit)
    by_id, prices, rows = {project.pk: project for project in projects}, prices_for_each(projects), []
    for run in runs:
        cost = prices[run.project_id].cost(run.usage)
        row = _which_run(run, by_id[run.project_id]) | _columns(run, RUN_COLUMNS, RUN_TEXTS)
        rows.append(row | {"started_at": run.started_at.isoformat(), "cost_usd": cost and round(cost, 8)})
    return {"runs": rows, "next": after}


def wanted_findings(projects: Sequence[Project], wanted: Wanted) -> QuerySet[Finding]:
    findings = _narrowed(Finding.objects.select_related("run"), projects, wanted, "ts", to_run="run__")
    if wanted.fate:
        findings = findings.filter(fate__in=wanted.fate)
    if wanted.severity:
        ranked = Q(severity__in=[int(rank[1]) for rank in wanted.severity if rank != "unranked"])
        findings = findings.filter(ranked | Q(severity=None) if "unranked" in wanted.severity else ranked)
    return findings.filter(missed_by__isnull=False) if wanted.caught_later else findings


def list_findings(projects: Sequence[Project], wanted: Wanted) -> Record:
    findings, after = _page(wanted_findings(projects, wanted).defer(*(f"run__{name}" for name in HEAVY)), wanted.limit)
    by_id = {project.pk: project for project in projects}
    return {"findings": [_finding_row(finding, by_id[finding.project_id]) for finding in findings], "next": after}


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
    if session := wanted.session and _whole_session_id(projects, wanted.session):
        lookups[f"{to_run}session_id"] = session
    if wanted.last_review:
        reviews = Review.objects.filter(project__in=projects).order_by("started_at", "id").values_list("pk", flat=True)
        last = reviews.filter(session_id=session or wanted.current_session or "").last()
        if not last and not session:
            last = reviews.last()
        lookups[f"{to_run}review_id"] = last or 0
    elif wanted.review is not None:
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


def _page(rows: QuerySet[Listed], limit: int) -> tuple[list[Listed], int | None]:
    found = list(rows[: limit + 1])
    return found[:limit], found[limit - 1].pk if len(found) > limit else None


def _columns(row: Run | Finding, columns: Sequence[str], texts: Sequence[str]) -> Record:
    return {name: getattr(row, name) for name in columns} | {name: getattr(row, name) or None for name in texts}


def _which_run(run: Run, project: Project) -> Record:
    where = {"project": str(project), "project_key": project.key, "session": run.session_id, "review": run.review_id}
    return where | {"run_id": run.run_id or None, "tool_use_id": run.tool_use_id or None, "agent": run.name}


def _finding_row(finding: Finding, project: Project) -> Record:
    return {
        **_which_run(finding.run, project),
        **_columns(finding, FINDING_COLUMNS, FINDING_TEXTS),
        "ts": finding.ts.isoformat(),
        "severity": finding.rank,
        "caught_later": finding.missed_by_id is not None,
        "missed_by": finding.missed_by_id,
        "mark": finding.standing_mark or None,
    }
