"""Sums the totals of a period: by month as far as whole months go, and by day before that."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from django.db.models import Min, Q, Sum

from evidence.agents import agent_key
from evidence.costs import prices_for_each
from evidence.models import SPEND_COUNTS, AgentDay, Project, SpendDay
from evidence.models.totals import BY_MONTH, Totals
from evidence.totals.days import DAY, Sums, added_up, next_month
from evidence.wire.records import USAGE_KINDS, Usage

Key = tuple[Any, ...]  # a project's id, an agent, and the values that it is split by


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


def reviewers_counts(chosen: Selection, counts: Sequence[str], splits: Sequence[str] = ()) -> Sums:
    return _summed(AgentDay, chosen, Q(runs__gt=0) | Q(overrides__gt=0), splits, counts)


def overall_counts(chosen: Selection, *counts: str) -> Counter[str]:
    """Over all agents. Rows without the first count must be without the others."""
    totals: Counter[str] = Counter()
    for sums in _summed(AgentDay, chosen, Q((f"{counts[0]}__gt", 0)), (), counts).values():
        totals.update(sums)
    return totals


def priced_spends(chosen: Selection, splits: Sequence[str], *, is_review: bool) -> dict[Key, Spend]:
    alike: dict[tuple[Key, str], dict[str, dict[str, int]]] = defaultdict(dict)
    spent = _summed(SpendDay, chosen, Q(is_review=is_review), [*splits, "model_set", "billed_model"], SPEND_COUNTS)
    for (*place, model_set, model), sums in spent.items():
        # Runs that used the same models have a price together, or have none.
        alike[tuple(place), model_set or model][model] = sums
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


def _summed(daily: type[Totals], chosen: Selection, where: Q, splits: Sequence[str], counts: Sequence[str]) -> Sums:
    where &= Q(project__in=chosen.projects)
    if chosen.agent is not None:
        where &= Q(agent=agent_key(chosen.agent))
    if chosen.source:
        where &= Q(source=chosen.source)
    whole_from = next_month(chosen.since - DAY) if chosen.since else date.min
    periods = [BY_MONTH[daily]._default_manager.filter(where, day__gte=whole_from)]
    if chosen.since and chosen.since < whole_from:
        periods.append(daily._default_manager.filter(where, day__gte=chosen.since, day__lt=whole_from))
    key, rows = ("project_id", "agent", *splits), list[Key]()
    for period in periods:
        # The ORM takes longer to word fifty sums than it takes to add up one project's or one reviewer's rows.
        if len(chosen.projects) == 1 or chosen.agent:
            rows += period.values_list(*key, *counts)
        else:
            rows += period.values_list(*key).annotate(*((Min if name == "name" else Sum)(name) for name in counts))
    return added_up(rows, counts)
