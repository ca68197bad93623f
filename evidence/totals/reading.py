"""Sums the totals of a period: by month as far as whole months go, and by day before that."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import Min, Q, Sum

from evidence.agents import agent_key
from evidence.costs import prices_for_each
from evidence.models import SPEND_COUNTS, AgentDay, Project, SpendDay
from evidence.models.totals import BY_MONTH, Totals
from evidence.totals.days import DAY, next_month
from evidence.wire.records import USAGE_KINDS, Usage

Key = tuple[Any, ...]  # a project's id, an agent, and the values that it is split by
Groups = Iterator[tuple[Key, str, dict[str, int]]]  # a key, which may come twice, its reviewer's name and sums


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


def reviewers_counts(chosen: Selection, counts: Sequence[str], splits: Sequence[str] = ()) -> Groups:
    return _summed(AgentDay, chosen, Q(runs__gt=0) | Q(overrides__gt=0), splits, counts)


def overall_counts(chosen: Selection, *counts: str) -> Counter[str]:
    """Over all agents. Rows without the first count must be without the others."""
    totals: Counter[str] = Counter()
    for _, _, sums in _summed(AgentDay, chosen, Q((f"{counts[0]}__gt", 0)), (), counts):
        totals.update(sums)
    return totals


def priced_spends(chosen: Selection, splits: Sequence[str], *, is_review: bool) -> dict[Key, Spend]:
    alike: dict[tuple[Key, str], dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    columns = [*splits, "model_set", "billed_model"]
    for (*place, model_set, model), _, sums in _summed(SpendDay, chosen, Q(is_review=is_review), columns, SPEND_COUNTS):
        # Runs that used the same models have a price together, or have none.
        alike[tuple(place), model_set or model][model].update(sums)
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


def _summed(daily: type[Totals], chosen: Selection, where: Q, splits: Sequence[str], counts: Sequence[str]) -> Groups:
    where &= Q(project__in=chosen.projects)
    if chosen.agent is not None:
        where &= Q(agent=agent_key(chosen.agent))
    if chosen.source:
        where &= Q(source=chosen.source)
    whole_from = next_month(chosen.since - DAY) if chosen.since else date.min
    periods = [(BY_MONTH[daily], whole_from, date.max)]
    if chosen.since and chosen.since < whole_from:
        periods.append((daily, chosen.since, whole_from))
    key = "project_id", "agent", *splits
    for table, first, end in periods:
        rows = table._default_manager.filter(where, day__gte=first, day__lt=end).values_list(*key)
        for row in rows.annotate(Min("name" if daily is AgentDay else "agent"), *map(Sum, counts)):
            name, *sums = row[len(key) :]
            yield row[: len(key)], name, dict(zip(counts, map(int, sums), strict=True))
