"""Runs as the pages show them: each with its cost and its findings by severity."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evidence.costs import Prices, sum_of_known
from evidence.models import Job, Run
from evidence.reader.questions import likely_cost
from interverse_site.console.bars import Segment, severity_bar


@dataclass(frozen=True)
class PricedRun:
    run: Run
    cost: float | None

    @property
    def mix(self) -> list[Segment]:
        return severity_bar(_severities(self.run))

    @property
    def summary(self) -> str:
        """Empty if its findings are listed, since the summary would only repeat the first of them."""
        return "" if self.run.is_readable and self.run.finding_count else self.run.summary


@dataclass(frozen=True)
class RunTotals:
    """Sums over some runs. A sum is None if no run has that figure."""

    runs: Sequence[PricedRun]

    @property
    def reviewers(self) -> list[str]:
        return sorted({each.run.name for each in self.runs if each.run.job == Job.REVIEW}, key=str.lower)

    @property
    def other_tasks(self) -> int:
        """A review is titled with its first run's task. This is how many more its reviewers were given."""
        tasks = {each.run.description for each in self.runs if each.run.job == Job.REVIEW and each.run.description}
        return max(len(tasks) - 1, 0)

    @property
    def cost(self) -> float | None:
        return sum_of_known(each.cost for each in self.runs)

    @property
    def unpriced(self) -> int:
        return sum(each.cost is None for each in self.runs)

    @property
    def tokens(self) -> int | None:
        return sum_of_known(each.run.tokens for each in self.runs)

    @property
    def unfinished(self) -> list[Run]:
        return [each.run for each in self.runs if each.run.unfinished and each.run.job == Job.REVIEW]

    @property
    def is_floor(self) -> bool:
        """Whether more may have been fixed than is known."""
        return not all(run.is_rated for run in self._finished_reviews)

    @property
    def cost_to_read(self) -> float:
        """Zero once a model has read them all."""
        unread = [run for run in self._finished_reviews if run.awaits_reading]
        return likely_cost(len({run.review_id for run in unread}), len(unread)) if unread else 0

    @property
    def _finished_reviews(self) -> list[Run]:
        return [each.run for each in self.runs if each.run.job == Job.REVIEW and not each.run.unfinished]

    @property
    def findings(self) -> int | None:
        return sum_of_known(each.run.finding_count for each in self.runs)

    @property
    def mix(self) -> list[Segment]:
        total: Counter[str] = Counter()
        for each in self.runs:
            total.update(_severities(each.run))
        return severity_bar(total)

    @property
    def workflows(self) -> list[str]:
        return sorted({each.run.workflow for each in self.runs} - {""})


def priced(runs: Iterable[Run], prices: Prices) -> list[PricedRun]:
    return [PricedRun(run, prices.cost(run.usage)) for run in runs]


def _severities(run: Run) -> dict[str, int]:
    ranked = {"p0": run.p0_count or 0, "p1": run.p1_count or 0, "p2": run.p2_count or 0, "p3": run.p3_count or 0}
    return ranked | {"unranked": max((run.finding_count or 0) - sum(ranked.values()), 0)}
