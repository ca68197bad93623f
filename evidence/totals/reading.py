"""Sums the totals of a period: by month as far as whole months go, and by day before that."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db import connection

from evidence.agents import agent_key
from evidence.costs import prices_for_each
from evidence.db.bulk import placeholders
from evidence.models import SPEND_COUNTS, AgentDay, AgentMonth, Project, SpendDay, SpendMonth
from evidence.models.totals import Totals
from evidence.totals.agent_days import next_month
from evidence.wire.kinds import Usage
from evidence.wire.records import USAGE_KINDS

Key = tuple[Any, ...]  # a project's id, an agent, and the values that it is split by
_OF_A_REVIEWER = "(runs > 0 OR overrides > 0)"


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


def reviewers_counts(
    chosen: Selection, counts: Sequence[str], splits: Sequence[str] = ()
) -> Iterator[tuple[Key, str, dict[str, int]]]:
    """A key, its reviewer's name and some of its sums. A key may come twice."""
    for row, sums in _summed(AgentDay, AgentMonth, chosen, _OF_A_REVIEWER, splits, counts, least=["name"]):
        yield _key(row, splits), row["name"], sums


def other_counts(chosen: Selection) -> Counter[str]:
    """`other_runs` and `other_tokens`, over all agents."""
    totals: Counter[str] = Counter()
    for _, sums in _summed(AgentDay, AgentMonth, chosen, "other_runs > 0", (), ("other_runs", "other_tokens")):
        totals.update(sums)
    return totals


def priced_spends(chosen: Selection, splits: Sequence[str], *, is_review: bool) -> dict[Key, Spend]:
    alike: dict[tuple[Key, str], dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    columns = [*splits, "model_set", "billed_model"]
    condition = "is_review" if is_review else "NOT is_review"
    for row, sums in _summed(SpendDay, SpendMonth, chosen, condition, columns, SPEND_COUNTS):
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
    condition: str,
    columns: Sequence[str],
    counts: Sequence[str],
    least: Sequence[str] = (),
) -> Iterator[tuple[Mapping[str, Any], dict[str, int]]]:
    """Each group's columns, and its sums. The ORM takes longer to build forty sums than the database to do them."""
    if not chosen.projects:
        return
    quote, group = connection.ops.quote_name, ("project_id", "agent", *columns)
    keys = ", ".join(map(quote, group))
    figures = [f"MIN({quote(name)})" for name in least] + [f"SUM({quote(name)})" for name in counts]
    names = (*group, *least)
    for model, first, end in _periods(days, months, chosen.since):
        where, values = _where(chosen, first, end)
        source = f"{model._meta.db_table} WHERE {condition} AND {where}"
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {keys}, {', '.join(figures)} FROM {source} GROUP BY {keys}", values)
            found = cursor.fetchall()
        for row in found:
            yield dict(zip(names, row, strict=False)), dict(zip(counts, map(int, row[len(names) :]), strict=True))


def _periods(days: type[Totals], months: type[Totals], since: date | None) -> Iterator[tuple[type[Totals], date, date]]:
    """Each table to read, with its first day and the day after its last."""
    whole_from = next_month(since - timedelta(days=1)) if since else date.min
    yield months, whole_from, date.max
    if since and since < whole_from:
        yield days, since, whole_from


def _where(chosen: Selection, first: date, end: date) -> tuple[str, list[Any]]:
    conditions = [f"project_id IN {placeholders(len(chosen.projects))}", "day >= %s", "day < %s"]
    values: list[Any] = [*(project.pk for project in chosen.projects), first.isoformat(), end.isoformat()]
    if chosen.agent is not None:
        conditions.append("agent = %s")
        values.append(agent_key(chosen.agent))
    if chosen.source:
        conditions.append("source = %s")
        values.append(chosen.source)
    return " AND ".join(conditions), values


def _key(row: Mapping[str, Any], splits: Sequence[str]) -> Key:
    return row["project_id"], row["agent"], *(row[name] for name in splits)
