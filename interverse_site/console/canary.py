"""The list of canaries, and the page of one with its charts."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import capfirst

from canaries.admin.feedback import NamedCheckout, override_url
from canaries.judge import HISTORY_USES, MetricChange, means
from canaries.judge.figures import amount
from canaries.judge.threshold import METRICS
from canaries.models import Canary, Decision, Modification
from canaries.reporting.status import routing_drift
from canaries.watch.outcome import beside_peers, metrics_of, outcome_remarks, sample_figures, subject_of, value_at
from interverse_site.console.query import Page, Scope

MAX_STEPS = 5
SMALLEST_AXIS = 0.005
NARROWEST_SIDE = 0.36  # each side keeps this share of the width, however few its sessions


class Reading(NamedTuple):
    """One session, with its value for each metric."""

    key: str
    at: datetime
    is_after: bool
    values: Mapping[str, float | None]
    left_out: str = ""

    @property
    def session_id(self) -> str:
        return self.key.partition("#")[0]


class Chart:
    """The sessions of one metric. Its axis goes from zero, in round steps.

    Across is in percent and down in pixels, so that it fills any width and its text keeps its size.
    """

    top, bottom, height = 26, 176, 150

    def __init__(self, metric: MetricChange, before: Sequence[Reading], after: Sequence[Reading]) -> None:
        self.metric = metric
        levels = [metric.before, metric.after, metric.expected]
        values = [*levels, *(reading.values.get(metric.name) for reading in (*before, *after))]
        self.is_empty = set(values) == {None}
        highest = max(value or 0 for value in values)
        interval_top = math.inf if metric.high is None else metric.high
        if metric.low is not None:
            # A very wide interval runs off the top, and does not flatten the sessions.
            highest = max(highest, min(interval_top, 1.5 * highest))

        ticks = ticks_to(1 if metric.is_share else highest)
        self.highest = ticks[-1]
        self.ticks = [(self.y(tick), f"{tick:.0%}" if metric.is_share else f"{tick:g}") for tick in ticks]
        self.baseline_y, self.mean_y, self.expected_y = (None if level is None else self.y(level) for level in levels)
        if metric.low is not None:
            self.interval_y = self.y(interval_top)
            self.interval_height = round(self.y(metric.low) - self.interval_y, 1)

        share_before = len(before) / max(len(before) + len(after), 1)
        split = 100 * min(max(share_before, NARROWEST_SIDE), 1 - NARROWEST_SIDE)
        self.split, self.after_width = f"{split:.2f}%", f"{100 - split:.2f}%"
        self.before, self.after = self.dots(before, 0.5, split - 1), self.dots(after, split + 1, 99.5)

    def y(self, value: float) -> float:
        return round(self.bottom - self.height * min(max(value / self.highest, 0.0), 1.0), 1)

    def dots(self, readings: Sequence[Reading], left: float, right: float) -> list[tuple[str, float, str]]:
        """The x, the y and the title of each, evenly spaced. A session with no figure leaves a gap."""
        dots = []
        for index, reading in enumerate(readings):
            if (value := reading.values.get(self.metric.name)) is not None:
                x = left + (right - left) * (index + 0.5) / len(readings)
                title = f"{reading.at:%Y-%m-%d %H:%M}: {amount(value, is_share=self.metric.is_share)}"
                dots.append((f"{x:.2f}%", self.y(value), title))
        return dots


def ticks_to(highest: float) -> list[float]:
    highest = max(highest, SMALLEST_AXIS) if highest else 1
    unit = 10 ** math.floor(math.log10(highest / MAX_STEPS))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * MAX_STEPS >= highest)
    return [number * step for number in range(math.ceil(round(highest / step, 9)) + 1)]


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
