"""The front page: what needs a decision, what is being watched, and whether hooks report."""

from __future__ import annotations

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from canaries.models import Canary, Checkout, Proposal
from canaries.overrides_report import routing_drift
from evidence.models import AgentDay
from evidence.wire.fields import Record
from interverse_site.console.paging import Pager
from interverse_site.console.scope import ProjectChoice, project_choice

DECISIONS_A_PAGE, RUNNING_SHOWN, OUTCOMES_SHOWN = 10, 10, 5
SILENT_AFTER = timedelta(days=7)


def dashboard(request: HttpRequest) -> HttpResponse:
    choice = project_choice(request)
    canaries, waiting = Canary.objects.filter(**choice.lookup).for_lists(), _waiting(choice)
    settled = canaries.exclude(status=Canary.Status.ACTIVE).exclude(pk__in=Canary.objects.open_alerts())
    context = {
        "title": "Dashboard",
        "choice": choice,
        "waiting": Pager(request, DECISIONS_A_PAGE).page(waiting),
        "waiting_count": len(waiting),
        "active": list(canaries.active()[:RUNNING_SHOWN]),
        "active_count": canaries.active().count(),
        "outcomes": list(settled.order_by("-closed_at", "-id")[:OUTCOMES_SHOWN]),
        "unreadable": Checkout.objects.exclude(problem="").current(),
        "has_evidence": AgentDay.objects.filter(**choice.lookup).exists(),
        "silent_before": timezone.now() - SILENT_AFTER,
    }
    return render(request, "console/dashboard.html", context)


def _waiting(choice: ProjectChoice) -> list[Record]:
    """The most urgent first."""
    proposals = Proposal.objects.open().filter(**choice.lookup).select_related("project")
    return [
        *({"alert": canary} for canary in Canary.objects.filter(**choice.lookup).open_alerts().for_lists()),
        *({"proposal": proposal} for proposal in proposals.order_by("id")),
        *({"drift": drift} for drift in routing_drift(choice.projects)),
    ]
