"""The front page: what needs a decision, what reviews cost, what is being watched, and whether hooks report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from canaries.models import Canary, Checkout, Proposal
from canaries.reporting.overrides import Drift, routing_drift
from canaries.reporting.savings import Saving, savings, total_saved
from evidence.costs import sum_of_known
from evidence.models import AgentDay, Project
from evidence.quality import agent_quality, period_start
from interverse_site.console.offers import NamedCheckout, named_checkout
from interverse_site.console.paging import Pager
from interverse_site.console.scope import ProjectChoice, project_choice, source_choice

DECISIONS_A_PAGE, RUNNING_SHOWN, OUTCOMES_SHOWN = 10, 10, 5
SILENT_AFTER = timedelta(days=7)


@dataclass
class Waiting:
    """One thing that needs a decision."""

    alert: Canary | None = None
    proposal: Proposal | None = None
    drift: Drift | None = None
    checkout: NamedCheckout | None = None  # where a refused commit can be tried again


@dataclass(frozen=True)
class Month:
    since: datetime
    runs: int
    cost: float | None
    unpriced_runs: int
    fixed: int
    settled: int  # findings that are no longer open
    savings: list[Saving]

    @property
    def saved(self) -> float | None:
        return total_saved(self.savings)

    @property
    def fix_rate(self) -> float | None:
        return self.fixed / self.settled if self.settled else None


def dashboard(request: HttpRequest) -> HttpResponse:
    choice, source = project_choice(request), source_choice(request)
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
        "month": _this_month(choice.projects, source.value),
        "active": list(canaries.active()[:RUNNING_SHOWN]),
        "active_count": canaries.active().count(),
        "outcomes": list(closed.order_by("-closed_at", "-id")[:OUTCOMES_SHOWN]),
        "unreadable": Checkout.objects.exclude(problem="").current(),
        "has_evidence": AgentDay.objects.filter(**choice.lookup).exists(),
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


def _this_month(projects: Sequence[Project], source: str | None) -> Month:
    days = timezone.now().day
    reviewers, since = agent_quality(projects, days, source=source), period_start(days)
    fates = {fate: sum(each.totals[fate] for each in reviewers) for fate in ("fixed", "dismissed", "left")}
    return Month(
        since=since,
        runs=sum(each.totals["runs"] for each in reviewers),
        cost=sum_of_known(each.cost_usd for each in reviewers),
        unpriced_runs=sum(each.unpriced_runs for each in reviewers),
        fixed=fates["fixed"],
        settled=sum(fates.values()),
        savings=savings(projects, since),
    )
