"""The list of canaries, and the page of one with its charts."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import capfirst

from canaries.admin.feedback import NamedCheckout, override_url
from canaries.judge import HISTORY_USES, MetricChange, means
from canaries.judge.threshold import METRICS
from canaries.models import Canary, Decision, Modification
from canaries.reporting.status import routing_drift
from canaries.watch.outcome import beside_peers, metrics_of, outcome_remarks, sample_figures, subject_of, value_at
from interverse_site.console.charts import Chart, Reading
from interverse_site.console.query import Page, Scope


def canary_list(request: HttpRequest) -> HttpResponse:
    scope = Scope(request)
    page = Page(request, Canary.objects.filter(scope.in_project, scope.in_source).for_lists(), 50)
    return render(request, "console/canaries.html", {"title": "Canaries", "scope": scope, "page": page})


def canary_page(request: HttpRequest, pk: int) -> HttpResponse:
    canary = get_object_or_404(Canary.objects.select_related("project", "modification"), pk=pk)
    project, override, metrics = canary.project, canary.modification, metrics_of(canary)
    metrics.sort(key=lambda metric: (metric.state != "alert", metric.state == "not_judged", metric.name != "serious"))
    before, samples = _baseline(canary, metrics), _samples(canary)
    after = [reading for reading in samples if not reading.left_out]
    standing = Modification.objects.filter(project=project, agent=canary.agent).live().first()
    context = {
        "title": f"Canary for {canary.group_id}",
        "canary": canary,
        "subject": subject_of(canary),
        "project": project,
        "override": override,
        "remarks": outcome_remarks(canary),
        "peers": [] if canary.is_exclusion else beside_peers(canary),
        "metrics": metrics,
        "charts": [Chart(metric, before, after) for metric in metrics],
        "has_expected": any(metric.expected is not None for metric in metrics),
        "before": before,
        "after": after,
        "sessions": Page(request, (before + samples)[::-1], 15),
        "history": _history(canary),
        "drift": [drift for drift in routing_drift([project]) if drift.override == override],
        "checkout": NamedCheckout(project),
    }
    if override and standing and standing != override:
        context |= {"newer": standing, "newer_url": override_url(standing)}
    return render(request, "console/canary.html", context)


def _baseline(canary: Canary, metrics: list[MetricChange]) -> list[Reading]:
    """Oldest first, as the samples are."""
    by_means, readings = metrics[0].name in METRICS, []
    for index, session in enumerate((canary.baseline or [])[-(canary.window_uses if by_means else HISTORY_USES) :]):
        if by_means:
            values = {name: getattr(means([session["counts"]]), name) for name in METRICS}
        else:
            values = {metric.name: value_at(metric.before_values, index) for metric in metrics}
        readings.append(Reading(session["session"], datetime.fromisoformat(session["at"]), False, values))
    return readings


def _samples(canary: Canary) -> list[Reading]:
    samples = canary.samples.defer("counts", "setup").order_by("ts", "id")
    figures = sample_figures(canary)
    return [Reading(row.session_id, row.ts, True, figures.get(row.session_id, {}), row.left_out) for row in samples]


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
