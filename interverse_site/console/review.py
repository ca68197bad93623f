"""The list of recent reviews, and the page of one session."""

from __future__ import annotations

from collections import Counter

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evidence.ingest.corrections import UNDONE
from evidence.models import Event, Evidence, Finding, Reason, Session, Use
from evidence.quality import known_tokens
from evidence.wire.fields import Record
from interverse_site.console.bars import severity_bar
from interverse_site.console.paging import Pager
from interverse_site.console.runs import runs_among
from interverse_site.console.scope import project_choice

# The bash plugin put every event without a session under one name, so a session has no natural limit.
LATEST_ROWS = 1000
FINDINGS_A_PAGE = 200


def review_list(request: HttpRequest) -> HttpResponse:
    choice = project_choice(request)
    page = Pager(request, 30).page(Use.objects.filter(**choice.lookup).order_by("-started_at", "-id"))
    projects = {project.pk: project for project in choice.known}
    reviews = [_summary(use) | {"project": projects.get(use.project_id)} for use in page.rows]
    return render(
        request, "console/reviews.html", {"title": "Reviews", "choice": choice, "page": page, "reviews": reviews}
    )


def review_page(request: HttpRequest, project_id: int, session_id: str) -> HttpResponse:
    session = get_object_or_404(
        Session.objects.select_related("project"), project__id=project_id, session_id=session_id
    )
    # The project is checked here and not in SQL, where it would tempt SQLite to scan the project's evidence.
    latest = list(Evidence.objects.filter(session_id=session_id).order_by("-seq")[:LATEST_ROWS])
    rows = [row for row in latest if row.project_id == project_id]
    verdicts = {row.pk: row for row in rows if row.event == Event.VERDICT}
    findings = Finding.objects.filter(verdict__in=list(verdicts)).order_by(
        F("severity").asc(nulls_last=True), "-ts", "id"
    )
    page = Pager(request, FINDINGS_A_PAGE).page(findings)
    corrections = [row for row in rows if row.event in (Event.CORRECTION, UNDONE)]
    marks = {str(row.context.get("finding")): row for row in corrections if row.event == Event.CORRECTION}
    context = {
        "title": f"Review in {session.project.name}",
        "session": session,
        "project": session.project,
        "page": page,
        "findings": [(finding, verdicts[finding.verdict_id], marks.get(str(finding.pk))) for finding in page.rows],
        "reasons": Reason.choices,
        "runs": Pager(request, 25, "runs").page(runs_among(rows)),
        "corrections": Pager(request, 25, "corrections").page(corrections),
        "cut_to": LATEST_ROWS if len(latest) == LATEST_ROWS else None,
    }
    return render(request, "console/review.html", context)


def _summary(use: Use) -> Record:
    totals: Counter[str] = Counter()
    for tally in use.tallies.values():
        totals.update(tally)
    tokens = known_tokens(totals)
    return {"use": use, "agents": sorted(use.tallies), "totals": totals, "tokens": tokens, "mix": severity_bar(totals)}
