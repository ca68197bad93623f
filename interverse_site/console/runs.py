"""Runs as the pages show them, one by one and summed."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.http import HttpRequest

from evidence.costs import Prices, sum_of_known
from evidence.models import Job, Run
from evidence.reader.questions import likely_cost
from interverse_site.console.query import Page


class RunTotals:
    """A sum is None if no run has that figure."""

    def __init__(self, runs: Sequence[Run], prices: Prices) -> None:
        costs = [prices.cost(run.usage) for run in runs]
        self.count = len(runs)
        self.cost = sum_of_known(costs)
        self.unpriced = costs.count(None)
        self.tokens = sum_of_known(run.tokens for run in runs)
        self.findings = sum_of_known(run.finding_count for run in runs)
        self.workflows = sorted({run.workflow for run in runs} - {""})
        self.severities: Counter[str] = Counter()
        for run in runs:
            ranked = Counter(p0=run.p0_count or 0, p1=run.p1_count or 0, p2=run.p2_count or 0, p3=run.p3_count or 0)
            self.severities.update(ranked, unranked=max((run.finding_count or 0) - ranked.total(), 0))

        self.reviews = reviews = [run for run in runs if run.job == Job.REVIEW]
        self.reviewers = sorted({run.name for run in reviews}, key=str.lower)
        self.unfinished = [run for run in reviews if run.unfinished]
        self.is_floor = not all(run.is_rated or run.unfinished for run in reviews)  # more may have been fixed
        # A review is titled with its first run's task. This is how many more its reviewers were given.
        self.other_tasks = max(len({run.description for run in reviews} - {""}) - 1, 0)

    @cached_property
    def cost_to_read(self) -> float:
        """Zero once a model has read them all."""
        unread = [run for run in self.reviews if run.awaits_reading]
        return likely_cost(len({run.review_id for run in unread}), len(unread)) if unread else 0


def page_of_runs(request: HttpRequest, runs: Any, size: int, prices: Prices) -> Page:
    """Each row is a run and its own totals."""
    page = Page(request, runs, size, "runs")
    page.rows = [(run, RunTotals([run], prices)) for run in page.rows]
    return page
