"""The list of canaries, and the page of one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import capfirst

from canaries.admin.feedback import override_url
from canaries.models import Canary, Decision, Modification
from canaries.reporting.overrides import routing_drift
from canaries.watch.outcome import beside_peers, outcome_remarks, subject_of
from evidence.agents import agent_key
from interverse_site.console.charts import chart_of, compare
from interverse_site.console.offers import named_checkout
from interverse_site.console.paging import Pager
from interverse_site.console.scope import project_choice, source_choice


def canary_list(request: HttpRequest) -> HttpResponse:
    choice, source = project_choice(request), source_choice(request)
    page = Pager(request, 50).page(Canary.objects.filter(**choice.lookup, **source.lookup).for_lists())
    context = {"title": "Canaries", "choice": choice, "source": source, "page": page}
    return render(request, "console/canaries.html", context)


def canary_page(request: HttpRequest, pk: int) -> HttpResponse:
    canary = get_object_or_404(Canary.objects.select_related("project", "modification"), pk=pk)
    project, override = canary.project, canary.modification
    metrics, readings = compare(canary)
    standing = Modification.objects.filter(project=project, agent=agent_key(canary.group_id)).live().first()
    newer = standing if override and standing != override else None
    context = {
        "title": f"Canary for {canary.group_id}",
        "canary": canary,
        "subject": subject_of(canary),
        "project": project,
        "override": override,
        "newer": newer,
        "newer_url": override_url(newer) if newer else "",
        "remarks": outcome_remarks(canary),
        "peers": [] if canary.is_exclusion else beside_peers(canary),
        "metrics": metrics,
        "charts": [(metric, chart_of(metric, column, readings)) for column, metric in enumerate(metrics)],
        "has_expected": any(metric.expected is not None for metric in metrics),
        "before": [reading for reading in readings if not reading.is_after],
        "after": [reading for reading in readings if reading.is_after and not reading.left_out],
        "sessions": Pager(request, 15).page(readings[::-1]),
        "history": _history(canary),
        "drift": [drift for drift in routing_drift([project]) if drift.override == override],
        "checkout": named_checkout(project),
    }
    return render(request, "console/canary.html", context)


def _history(canary: Canary) -> list[Decision]:
    """Newest first. An observed canary has no override to keep its history, so that is told from its own dates."""
    if not canary.is_observed:
        own = Decision.objects.filter(modification=canary.modification_id or 0).select_related("modification")
        return list(own.order_by("-ts", "-id"))
    history = [Decision(action="change seen", ts=canary.applied_at, note=f"{capfirst(subject_of(canary))}.")]
    if canary.closed_at:
        history.append(Decision(action=canary.status, ts=canary.closed_at, note=canary.verdict_reason))
    if canary.acknowledged_at and canary.acknowledged_by:
        said = Decision.objects.filter(project=canary.project, agent=canary.group_id, action="acknowledged")
        history += said.filter(ts__gte=canary.acknowledged_at).order_by("ts")[:1]
    return history[::-1]
