"""The front page: the one-page report, what needs a decision, what is being watched, and whether hooks report."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from canaries.models import Canary, Checkout, Proposal
from canaries.reporting.overrides import Drift, routing_drift
from canaries.reporting.quality import summary_report
from canaries.reporting.savings import savings, total_saved
from evidence.models import AgentDay, AgentMonth, Source
from interverse_site.cli.quality_text import REVIEWERS_ON_A_PAGE
from interverse_site.console.agents import with_links
from interverse_site.console.offers import NamedCheckout, named_checkout
from interverse_site.console.paging import Pager
from interverse_site.console.scope import ProjectChoice, period_choice, project_choice, source_choice

DECISIONS_A_PAGE, RUNNING_SHOWN, OUTCOMES_SHOWN = 10, 10, 5
SILENT_AFTER = timedelta(days=7)


@dataclass
class Waiting:
    """One thing that needs a decision."""

    alert: Canary | None = None
    proposal: Proposal | None = None
    drift: Drift | None = None
    checkout: NamedCheckout | None = None  # where a refused commit can be tried again


def dashboard(request: HttpRequest) -> HttpResponse:
    choice, period, source = project_choice(request), period_choice(request), source_choice(request)
    report = summary_report(choice.projects, period.days, source=source.value, visible=choice.known)
    since = datetime.fromisoformat(f"{report['since']}T00:00Z") if report["since"] else None
    busiest = sorted(report["agents"], key=lambda agent: -agent["runs"])[:REVIEWERS_ON_A_PAGE]
    later = AgentMonth.objects.filter(**choice.lookup).exclude(source=Source.LOCAL)
    canaries = Canary.objects.filter(**choice.lookup).for_lists()
    closed = canaries.exclude(status=Canary.Status.ACTIVE).exclude(pk__in=Canary.objects.open_alerts())
    waiting = _waiting(choice)
    page = Pager(request, DECISIONS_A_PAGE).page(waiting)
    for item in page.rows:
        if item.drift and item.drift.kind == "uncommitted":
            item.checkout = named_checkout(item.drift.override.project)
    context = {
        "title": "Dashboard",
        "choice": choice,
        "source": source,
        "waiting": page,
        "waiting_count": len(waiting),
        "period": period,
        "report": report,
        "since": since,
        "agents": with_links([agent for agent in report["agents"] if agent in busiest], choice),
        "project_ids": {project.key: project.pk for project in choice.known},
        "saved": total_saved(savings(choice.projects, since)) if since and not source.key else None,
        "active": list(canaries.active()[:RUNNING_SHOWN]),
        "active_count": canaries.active().count(),
        "outcomes": list(closed.order_by("-closed_at", "-id")[:OUTCOMES_SHOWN]),
        "unreadable": Checkout.objects.exclude(problem="").current(),
        "has_evidence": AgentDay.objects.filter(**choice.lookup).exists(),
        "has_later_reviews": source.key != Source.LOCAL and later.exists(),
        "silent_before": timezone.now() - SILENT_AFTER,
    }
    return render(request, "console/dashboard.html", context)


def _waiting(choice: ProjectChoice) -> list[Waiting]:
    """The most urgent first."""
    alerts = Canary.objects.filter(**choice.lookup).open_alerts().for_lists()
    proposals = Proposal.objects.open().filter(**choice.lookup).select_related("project").order_by("id")
    return [
        *(Waiting(alert=canary) for canary in alerts),
        *(Waiting(drift=drift) for drift in routing_drift(choice.projects)),
        *(Waiting(proposal=proposal) for proposal in proposals),
    ]
