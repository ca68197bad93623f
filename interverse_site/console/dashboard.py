"""The front page: the one-page report, what needs a decision, what is being watched, and whether hooks report."""

from datetime import datetime, timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from canaries.admin.feedback import NamedCheckout
from canaries.models import Canary, Checkout, Proposal
from canaries.reporting.overrides import routing_drift
from canaries.reporting.quality import summary_report
from canaries.reporting.savings import savings, total_saved
from evidence.models import AgentDay, AgentMonth, Source
from evidence.wire.fields import Record
from interverse_site.cli.quality_text import busiest
from interverse_site.console.agents import with_links
from interverse_site.console.query import Page, Scope

DECISIONS_A_PAGE, RUNNING_SHOWN, OUTCOMES_SHOWN = 10, 10, 5
SILENT_AFTER = timedelta(days=7)


def dashboard(request: HttpRequest) -> HttpResponse:
    scope = Scope(request)
    report = summary_report(scope.projects, scope.period.value, source=scope.source.value, visible=scope.known)
    since = datetime.fromisoformat(f"{report['since']}T00:00Z") if report["since"] else None
    later = AgentMonth.objects.filter(scope.in_project).exclude(source=Source.LOCAL)
    canaries = Canary.objects.filter(scope.in_project).for_lists()
    closed = canaries.exclude(status=Canary.Status.ACTIVE).exclude(pk__in=Canary.objects.open_alerts())
    proposals = Proposal.objects.open().filter(scope.in_project).select_related("project").order_by("id")
    waiting: list[Record] = [  # the most urgent first
        *({"alert": canary} for canary in canaries.open_alerts()),
        *({"drift": drift} for drift in routing_drift(scope.projects)),
        *({"proposal": proposal} for proposal in proposals),
    ]
    page = Page(request, waiting, DECISIONS_A_PAGE)
    for item in page.rows:
        if "drift" in item and item["drift"].kind == "uncommitted":  # a refused commit can be tried again
            item["checkout"] = NamedCheckout(item["drift"].override.project)
    context = {
        "title": "Dashboard",
        "scope": scope,
        "waiting": page,
        "waiting_count": len(waiting),
        "report": report,
        "since": since,
        "agents": with_links(busiest(report["agents"]), scope),
        "saved": total_saved(savings(scope.projects, since)) if since and not scope.source.value else None,
        "active": list(canaries.active()[:RUNNING_SHOWN]),
        "active_count": canaries.active().count(),
        "outcomes": list(closed.order_by("-closed_at", "-id")[:OUTCOMES_SHOWN]),
        "unreadable": Checkout.objects.exclude(problem="").current(),
        "has_evidence": report["runs"] or AgentDay.objects.filter(scope.in_project).exists(),
        "has_later_reviews": scope.source.value != Source.LOCAL and later.exists(),
        "silent_before": timezone.now() - SILENT_AFTER,
    }
    return render(request, "console/dashboard.html", context)
