"""Sums the totals of a period: by month as far as whole months go, and by day before that."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import Min, Q, Sum

from evidence.agents import agent_key
from evidence.costs import prices_for_each
from evidence.models import SPEND_COUNTS, AgentDay, AgentMonth, Project, SpendDay, SpendMonth
from evidence.models.totals import Totals
from evidence.totals.days import DAY, next_month
from evidence.wire.records import USAGE_KINDS, Usage

Key = tuple[Any, ...]  # a project's id, an agent, and the values that it is split by
_OF_A_REVIEWER = Q(runs__gt=0) | Q(overrides__gt=0)


class Selection(NamedTuple):
    """None leaves a thing open."""

    projects: Sequence[Project]
    since: date | None
    agent: str | None
    source: str | None


@dataclass
class Spend:
    """Of the runs whose tokens, and the prices of all whose models, are known."""

    runs: int = 0
    useful: int = 0
    fixed: int = 0
    dollars: float = 0.0
    usage: Usage = field(default_factory=dict)

    @property
    def cost(self) -> float | None:
        return round(self.dollars, 8) if self.runs else None


def reviewers_counts(
    chosen: Selection, counts: Sequence[str], splits: Sequence[str] = ()
) -> Iterator[tuple[Key, str, dict[str, int]]]:
    """A key, its reviewer's name and some of its sums. A key may come twice."""
    for row, sums in _summed(AgentDay, AgentMonth, chosen, _OF_A_REVIEWER, splits, counts):
        yield _key(row, splits), row["first_name"], sums


def other_counts(chosen: Selection) -> Counter[str]:
    """`other_runs` and `other_tokens`, over all agents."""
    return overall_counts(chosen, ("other_runs", "other_tokens"), Q(other_runs__gt=0))


def overall_counts(chosen: Selection, counts: Sequence[str], condition: Q | None = None) -> Counter[str]:
    totals: Counter[str] = Counter()
    for _, sums in _summed(AgentDay, AgentMonth, chosen, condition or Q(), (), counts):
        totals.update(sums)
    return totals


def priced_spends(chosen: Selection, splits: Sequence[str], *, is_review: bool) -> dict[Key, Spend]:
    alike: dict[tuple[Key, str], dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    columns = [*splits, "model_set", "billed_model"]
    for row, sums in _summed(SpendDay, SpendMonth, chosen, Q(is_review=is_review), columns, SPEND_COUNTS):
        # Runs that used the same models have a price together, or have none.
        alike[_key(row, splits), row["model_set"] or row["billed_model"]][row["billed_model"]].update(sums)
    prices = prices_for_each(chosen.projects)
    spends: dict[Key, Spend] = defaultdict(Spend)
    for (key, _), by_model in alike.items():
        if (dollars := prices[key[0]].cost(by_model)) is None:
            continue
        spend = spends[key]
        spend.dollars += dollars
        for model, counts in by_model.items():
            spend.runs += counts["runs"]
            spend.useful += counts["useful"]
            spend.fixed += counts["fixed"]
            before = spend.usage.get(model, {})
            spend.usage[model] = {kind: before.get(kind, 0) + counts[kind] for kind in USAGE_KINDS}
    return spends


def _summed(
    days: type[Totals],
    months: type[Totals],
    chosen: Selection,
    condition: Q,
    columns: Sequence[str],
    counts: Sequence[str],
) -> Iterator[tuple[Mapping[str, Any], dict[str, int]]]:
    """Each group's columns, and its sums."""
    condition &= Q(project__in=chosen.projects)
    if chosen.agent is not None:
        condition &= Q(agent=agent_key(chosen.agent))
    if chosen.source:
        condition &= Q(source=chosen.source)
    name = Min("name" if days is AgentDay else "agent")
    whole_from = next_month(chosen.since - DAY) if chosen.since else date.min
    periods = [(months, whole_from, date.max)]
    if chosen.since and chosen.since < whole_from:
        periods.append((days, chosen.since, whole_from))
    for table, first, end in periods:
        rows = table._default_manager.filter(condition, day__gte=first, day__lt=end)
        for row in rows.values("project_id", "agent", *columns).annotate(*map(Sum, counts), first_name=name):
            yield row, {count: int(row[f"{count}__sum"]) for count in counts}


def _key(row: Mapping[str, Any], splits: Sequence[str]) -> Key:
    return row["project_id"], row["agent"], *(row[name] for name in splits)
