"""The list of reviews, the page of one and the page of a whole session, with their runs one by one and summed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.db.models import Count, Prefetch, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from evidence.costs import Prices, prices_for, prices_for_each, sum_of_known
from evidence.listing import HEAVY
from evidence.models import MARK_EVENTS, SEPARATED, UNDONE, Evidence, Finding, Job, Mark, Project, Review, Run, Session
from evidence.reader.questions import likely_cost
from interverse_site.console.findings import FindingFilter, faults_among, load_findings, marking
from interverse_site.console.query import Page, Scope

# The bash plugin put every event without a session under one name, so a session has no natural limit.
LATEST_ROWS = 1000
MISSED_SHOWN = 20
FINDINGS_A_PAGE = 50  # those of one fault count as one


class RunTotals:
    """A sum is None if no run has that figure."""

    def __init__(self, runs: Sequence[Run], prices: Prices) -> None:
        costs = [prices.cost(run.usage) for run in runs]
        self.count = len(runs)
        self.cost = sum_of_known(costs)
        self.unpriced = costs.count(None)
        self.tokens = sum_of_known(run.tokens for run in runs)
        self.findings = sum_of_known(run.finding_count for run in runs)
        self.workflows = sorted({run.workflow for run in runs} - {""})
        self.severities: Counter[str] = Counter()
        for run in runs:
            ranked = Counter(p0=run.p0_count or 0, p1=run.p1_count or 0, p2=run.p2_count or 0, p3=run.p3_count or 0)
            self.severities.update(ranked, unranked=max((run.finding_count or 0) - ranked.total(), 0))

        self.reviews = reviews = [run for run in runs if run.job == Job.REVIEW]
        self.reviewers = sorted({run.name for run in reviews}, key=str.lower)
        self.unfinished = [run for run in reviews if run.unfinished]
        self.is_floor = not all(run.is_rated or run.unfinished for run in reviews)  # more may have been fixed
        # A review is titled with its first run's task. This is how many more its reviewers were given.
        self.other_tasks = max(len({run.description for run in reviews} - {""}) - 1, 0)

    @cached_property
    def cost_to_read(self) -> float:
        """Zero once a model has read them all."""
        unread = [run for run in self.reviews if run.awaits_reading]
        return likely_cost(len({run.review_id for run in unread}), len(unread)) if unread else 0


def page_of_runs(request: HttpRequest, runs: Any, size: int, prices: Prices) -> Page:
    """Each row is a run and its own totals."""
    page = Page(request, runs, size, "runs")
    page.rows = [(run, RunTotals([run], prices)) for run in page.rows]
    return page


def review_list(request: HttpRequest) -> HttpResponse:
    scope = Scope(request)
    page = Page(request, Review.objects.filter(scope.in_project, scope.in_source).order_by("-started_at", "-id"), 30)
    context = {"title": "Reviews", "scope": scope, "page": page, "reviews": _summaries(page.rows, scope.known)}
    return render(request, "console/reviews.html", context)


def one_review_page(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(Review.objects.select_related("project"), pk=pk)
    runs = list(review.runs.defer(*HEAVY).order_by("-started_at", "-id")[:LATEST_ROWS])[::-1]
    marks = _marks_of_review(review, runs)
    context = {"title": review.description or f"Review in {review.project}", "review": review}
    context["missed"] = list(review.missed.select_related("run").order_by("id")[:MISSED_SHOWN])
    return render(request, "console/review.html", context | _contents(request, review.project, runs, marks))


def review_page(request: HttpRequest, project_id: int, session_id: str) -> HttpResponse:
    """A whole session: its reviews, and the runs that did other jobs. Programs know it by this name."""
    sessions = Session.objects.select_related("project")
    session = get_object_or_404(sessions, project__id=project_id, session_id=session_id)
    project = session.project
    # The project is checked here and not in SQL, where it would tempt SQLite to scan the project's rows.
    latest = Run.objects.filter(session_id=session_id).defer(*HEAVY).order_by("-started_at", "-id")
    runs = [run for run in latest[:LATEST_ROWS] if run.project_id == project_id]
    reviews = Review.objects.filter(pk__in={run.review_id for run in runs}).order_by("-started_at", "-id")
    review_rows = Page(request, reviews, 10, "reviews")
    context = {
        "title": f"Session in {project}",
        "session": session,
        "review_page": review_rows,
        "reviews": _summaries(review_rows.rows, [project]),
    }
    contents = _contents(request, project, runs, _marks(project, session_id))
    return render(request, "console/session.html", context | contents)


def finding_page(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(finding_url(get_object_or_404(Finding.objects.select_related("run"), pk=pk)))


def finding_url(finding: Finding) -> str:
    """Its place on its review's page."""
    run = finding.run
    if run.review_id is None:
        return f"{reverse('review', args=[run.project_id, run.session_id])}#finding-{finding.pk}"
    faults = faults_among(Finding.objects.filter(run__review=run.review_id))
    place = next((place for place, ids in enumerate(faults) if finding.pk in ids), 0)
    page = place // FINDINGS_A_PAGE + 1
    query = {"page": page} if page > 1 else {}
    return f"{reverse('review', args=[run.review_id], query=query)}#finding-{finding.pk}"


def _contents(request: HttpRequest, project: Project, runs: list[Run], marks: list[Evidence]) -> dict[str, object]:
    """What the page of a review and that of a session share."""
    findings = Finding.objects.filter(run__in=runs)
    chosen, prices = FindingFilter(request), prices_for(project)
    faults = faults_among(findings.filter(chosen.condition))
    page = Page(request, faults, FINDINGS_A_PAGE)
    loaded = load_findings([pk for ids in page.rows for pk in ids])
    return marking(request, loaded) | {
        "project": project,
        "totals": RunTotals(runs, prices),
        "fates": Counter(findings.exclude(mark=Mark.NOT_A_FINDING).values_list("fate", flat=True)),
        "filter": chosen,
        "page": page,
        "faults": [[loaded[pk] for pk in ids if pk in loaded] for ids in page.rows],
        "fault_count": len(faults),
        "finding_count": sum(map(len, faults)),
        "marked_by": {row.context.get("finding"): row.context.get("by") for row in marks if row.event in MARK_EVENTS},
        "reasons": dict(Mark.choices),
        "runs": page_of_runs(request, runs, 25, prices),
        "corrections": Page(request, marks, 25, "corrections"),
        "cut_to": LATEST_ROWS if len(runs) == LATEST_ROWS else None,
    }


def _marks(project: Project, session_id: str) -> list[Evidence]:
    """Newest first, with those that were undone."""
    rows = Evidence.objects.filter(session_id=session_id, event__in=(*MARK_EVENTS, SEPARATED, UNDONE))
    return [row for row in rows.order_by("-seq")[:LATEST_ROWS] if row.project_id == project.pk]


def _marks_of_review(review: Review, runs: list[Run]) -> list[Evidence]:
    """A correction that names no finding belongs to the last review before it in which its reviewer ran."""
    own_findings = set(Finding.objects.filter(run__in=runs).values_list("pk", flat=True))
    session_runs = Run.objects.filter(session_id=review.session_id).order_by("-started_at")
    columns = ("project_id", "agent", "started_at", "review_id")
    reviews_of = defaultdict(list)
    for project_id, agent, started_at, review_id in session_runs.values_list(*columns)[:LATEST_ROWS]:
        if project_id == review.project_id and review_id:
            reviews_of[agent].append((started_at, review_id))
    marks = []
    for row in _marks(review.project, review.session_id):
        if named := row.context.get("finding"):
            is_own = named in own_findings
        else:
            earlier = [review_id for started_at, review_id in reviews_of[row.agent] if started_at <= row.ts]
            is_own = earlier[:1] == [review.pk]
        if is_own:
            marks.append(row)
    return marks


def _summaries(reviews: Sequence[Review], projects: Sequence[Project]) -> list[tuple[Review, RunTotals, Counter[str]]]:
    """Each with the totals of its runs and the fates of its findings."""
    by_id, prices = {project.pk: project for project in projects}, prices_for_each(projects)
    prefetch_related_objects(reviews, Prefetch("runs", Run.objects.defer(*HEAVY)))
    fates: dict[int, Counter[str]] = defaultdict(Counter)
    findings = Finding.objects.filter(run__review__in=reviews).exclude(mark=Mark.NOT_A_FINDING)
    for review_id, fate, count in findings.values_list("run__review", "fate").annotate(Count("id")):
        fates[review_id][fate] = count
    summaries = []
    for review in reviews:
        review.project = by_id[review.project_id]
        summaries.append((review, RunTotals(list(review.runs.all()), prices[review.project_id]), fates[review.pk]))
    return summaries
