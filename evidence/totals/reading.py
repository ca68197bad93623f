"""Sums the totals of a period: by month as far as whole months go, and by day before that."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Q, QuerySet

from evidence.agents import agent_key
from evidence.costs import prices_for_each
from evidence.models import SPEND_COUNTS, AgentDay, AgentMonth, Project, SpendDay, SpendMonth
from evidence.models.totals import Totals
from evidence.totals.agent_days import next_month
from evidence.wire.kinds import Usage
from evidence.wire.records import USAGE_KINDS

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
    dollars: float = 0.0
    usage: Usage = field(default_factory=dict)

    @property
    def cost(self) -> float | None:
        return round(self.dollars, 8) if self.runs else None


def summed_counts(
    chosen: Selection, counts: Sequence[str], splits: Sequence[str], only: Q
) -> Iterator[tuple[Key, str, dict[str, int]]]:
    """A key, its agent's name and some of its sums. A key may come twice."""
    for row, sums in _summed(AgentDay, AgentMonth, chosen, only, splits, counts, least=["name"]):
        yield _key(row, splits), row["name"], sums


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
            before = spend.usage.get(model, {})
            spend.usage[model] = {kind: before.get(kind, 0) + counts[kind] for kind in USAGE_KINDS}
    return spends


def _summed(
    days: type[Totals],
    months: type[Totals],
    chosen: Selection,
    only: Q,
    columns: Sequence[str],
    counts: Sequence[str],
    least: Sequence[str] = (),
) -> Iterator[tuple[Mapping[str, Any], dict[str, int]]]:
    if not chosen.projects:
        return
    only &= Q(project__in=chosen.projects)
    if chosen.agent is not None:
        only &= Q(agent=agent_key(chosen.agent))
    if chosen.source:
        only &= Q(source=chosen.source)
    parts = [months._default_manager.filter(only)]
    if chosen.since:
        whole_from = next_month(chosen.since - timedelta(days=1))
        parts = [parts[0].filter(day__gte=whole_from)]
        if chosen.since < whole_from:
            parts.append(days._default_manager.filter(only, day__gte=chosen.since, day__lt=whole_from))
    for rows in parts:
        yield from _grouped(rows, ("project_id", "agent", *columns), counts, least)


def _grouped(
    rows: QuerySet[Totals], group: Sequence[str], counts: Sequence[str], least: Sequence[str]
) -> Iterator[tuple[Mapping[str, Any], dict[str, int]]]:
    """Each group's columns, and its sums. The ORM takes longer to build forty sums than the database to do them."""
    quote = connection.ops.quote_name
    keys = ", ".join(map(quote, group))
    figures = [f"MIN({quote(name)})" for name in least] + [f"SUM({quote(name)})" for name in counts]
    chosen, parameters = rows.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {keys}, {', '.join(figures)} FROM ({chosen}) AS chosen GROUP BY {keys}", parameters)
        found = cursor.fetchall()
    names = (*group, *least)
    for row in found:
        yield dict(zip(names, row, strict=False)), dict(zip(counts, map(int, row[len(names) :]), strict=True))


def _key(row: Mapping[str, Any], splits: Sequence[str]) -> Key:
    return row["project_id"], row["agent"], *(row[name] for name in splits)
