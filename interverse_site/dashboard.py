"""The front page: what needs a decision, what is being watched, and whether hooks report."""

from __future__ import annotations

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from canaries.models import Canary, Checkout, Proposal
from canaries.reports import routing_drift
from evidence.models import AgentDay, Project

RUNNING_SHOWN, OUTCOMES_SHOWN = 12, 5
SILENT_AFTER = timedelta(days=7)


def dashboard(request: HttpRequest) -> HttpResponse:
    projects = list(Project.objects.all())
    canaries = Canary.objects.for_lists()
    alerts, running = list(canaries.open_alerts()), list(canaries.active())
    proposals = list(Proposal.objects.filter(status=Proposal.Status.OPEN).select_related("project").order_by("id"))
    pending = routing_drift(projects)
    closed = canaries.exclude(status=Canary.Status.ACTIVE).exclude(pk__in=[alert.pk for alert in alerts])
    context = {
        "title": "Dashboard",
        "alerts": alerts,
        "proposals": proposals,
        "pending": pending,
        "waiting": len(alerts) + len(proposals) + len(pending),
        "running": running[:RUNNING_SHOWN],
        "running_count": len(running),
        "outcomes": list(closed.order_by("-closed_at", "-id")[:OUTCOMES_SHOWN]),
        "projects": projects,
        "unreadable": Checkout.objects.exclude(problem="").current(),
        "has_evidence": AgentDay.objects.exists(),
        "silent_before": timezone.now() - SILENT_AFTER,
    }
    return render(request, "console/dashboard.html", context)
