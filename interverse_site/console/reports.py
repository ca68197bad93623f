"""The dashboard, with the one-page report and what needs a decision, and the quality report as a page and as CSV."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from canaries.admin.feedback import NamedCheckout
from canaries.models import Canary, Checkout, Modification, Proposal
from canaries.reporting.quality import quality_report, summary_report
from canaries.reporting.savings import savings
from canaries.reporting.status import routing_drift
from evidence.agents import agent_key
from evidence.costs import sum_of_known
from evidence.models import AgentDay, AgentMonth, Source
from evidence.wire.fields import Record
from interverse_site.cli.pages import UNKNOWN
from interverse_site.cli.quality_csv import quality_csv
from interverse_site.cli.quality_text import busiest, cost_per_fix, fold
from interverse_site.console.query import Page, Scope, Switch

DECISIONS_A_PAGE, RUNNING_SHOWN, OUTCOMES_SHOWN = 10, 10, 5
SILENT_AFTER = timedelta(days=7)
COLUMNS = {
    "agent": "Reviewer",
    "runs": "Runs",
    "fixes_per_run": "Fixes per run",
    "fix_rate": "Fixed (95%)",
    "cost_per_fix": "Cost per fix",
    "cost_usd": "Cost",
    "findings": "Findings",
    "unique_findings": "Only it",
    "score": "Score",
}
LEFT_ALIGNED = ("agent", "score", "findings")
DEFAULT_ORDER = "-score"
SPLITS = {"": ("Whole", ()), "model": ("By model", ("model",)), "prompt_version": ("By prompt", ("prompt_version",))}


def dashboard(request: HttpRequest) -> HttpResponse:
    scope = Scope(request)
    report = summary_report(scope.projects, scope.period.value, source=scope.source.value, visible=scope.known)
    since = datetime.fromisoformat(f"{report['since']}T00:00Z") if report["since"] else None
    saved = savings(scope.projects, since) if since and not scope.source.value else {}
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
        "saved": sum_of_known(saved.values()),
        "active": list(canaries.active()[:RUNNING_SHOWN]),
        "active_count": canaries.active().count(),
        "outcomes": list(closed.order_by("-closed_at", "-id")[:OUTCOMES_SHOWN]),
        "unreadable": Checkout.objects.exclude(problem="").current(),
        "has_evidence": report["runs"] or AgentDay.objects.filter(scope.in_project).exists(),
        "has_later_reviews": scope.source.value != Source.LOCAL and later.exists(),
        "silent_before": timezone.now() - SILENT_AFTER,
    }
    return render(request, "console/dashboard.html", context)


def agent_list(request: HttpRequest, as_csv: bool = False) -> HttpResponse:
    scope, split = Scope(request), Switch(request, "by", "Split each reviewer", SPLITS)
    asked = request.GET.get("sort", "")
    order = asked if asked.removeprefix("-") in COLUMNS else DEFAULT_ORDER
    days, source = scope.period.value, scope.source.value
    report = quality_report(scope.projects, days, source=source, by=split.value, visible=scope.known)
    agents = _sorted(report["agents"], order)
    if as_csv:
        headers = {"Content-Disposition": 'attachment; filename="agents.csv"'}
        return HttpResponse(quality_csv(agents, split.value), content_type="text/csv; charset=utf-8", headers=headers)
    shown, folded = (agents, []) if "unfold" in request.GET else fold(agents)
    page = Page(request, shown, 50)
    context = {
        "title": "Reviewers",
        "scope": scope,
        "split": split,
        "columns": [_column(name, order) for name in COLUMNS],
        "page": page,
        "agents": with_links(page.rows, scope),
        "folded": folded,
        "report": report,
    }
    return render(request, "console/agents.html", context)


def with_links(agents: Sequence[Record], scope: Scope) -> list[Record]:
    """Rows of a table of reviewers."""
    overrides = Modification.objects.filter(scope.in_project, agent__in={agent_key(row["agent"]) for row in agents})
    live, rows = {(each.project_id, each.agent): each for each in overrides.live()}, []
    for row in agents:
        who = scope.ids[row["project_key"]], agent_key(row["agent"])
        rows.append(row | {"url": reverse("agent", args=who), "live_override": live.get(who)})
    return rows


def _sorted(agents: Sequence[Record], order: str) -> list[Record]:
    """What is unknown comes last, in either direction. They come ranked, so that one lucky run does not lead."""
    column = order.removeprefix("-")
    known = [agent for agent in agents if _sort_value(agent, column) is not None]
    if column != "score":
        known.sort(key=lambda agent: _sort_value(agent, column), reverse=order.startswith("-"))
    elif order != DEFAULT_ORDER:
        known.reverse()
    return known + [agent for agent in agents if _sort_value(agent, column) is None]


def _sort_value(agent: Record, column: str) -> Any:
    if column == "cost_per_fix" and agent[column] is None and cost_per_fix(agent) != UNKNOWN:
        return math.inf  # it cost money and got nothing fixed
    return agent_key(agent["agent"]) if column == "agent" else agent[column]


def _column(name: str, order: str) -> Record:
    """A click turns the order round. On another column it sorts names from A, and figures from the largest."""
    direction = {name: "ascending", f"-{name}": "descending"}.get(order)
    ascends_next = direction == "descending" if direction else name == "agent"
    sort = name if ascends_next else f"-{name}"
    return {"label": COLUMNS[name], "is_number": name not in LEFT_ALIGNED, "direction": direction, "sort": sort}
