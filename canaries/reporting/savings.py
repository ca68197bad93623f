"""An estimate of what overrides have saved: what the reviewer would have cost at its old rate, less what it did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from django.db.models import Sum
from django.utils import timezone

from canaries.kinds import EXCLUDE, MODEL
from canaries.models import Modification
from canaries.models.override import Period
from evidence.costs import Prices, prices_for_each
from evidence.models import SPEND_COUNTS, AgentDay, Project, SpendDay

DAYS_BEFORE = 30
# Fewer days than this between two overrides of a reviewer say too little of what it costs.
MIN_DAYS_BETWEEN = 7


def savings(projects: Iterable[Project], since: datetime) -> dict[Modification, float | None]:
    """In dollars, for each exclusion and model change that has been in force since that day.

    None without priced runs on the days before it. The number of queries is fixed.
    """
    projects = list(projects)
    overrides = Modification.objects.filter(project__in=projects, kind__in=(EXCLUDE.name, MODEL.name))
    cases = list(_cases(overrides.periods(), since))
    if not cases:
        return {}
    first = date.fromordinal(min(before.start for _, before, _ in cases))
    agents = {override.agent for override, _, _ in cases}
    spent, reviews = defaultdict(list), defaultdict(list)
    own = SpendDay.objects.filter(project__in=projects, day__gte=first, agent__in=agents, is_review=True)
    for row in own.values("project_id", "agent", "day", "source", "billed_model", *SPEND_COUNTS):
        spent[row["project_id"], row["agent"]].append(row)
    days = AgentDay.objects.filter(project__in={project_id for project_id, _ in spent}, day__gte=first)
    days = days.exclude(agent__startswith="main:")
    for day in days.values("project_id", "day", "source").annotate(count=Sum("reviews")):
        reviews[day["project_id"]].append(day)
    prices, found = prices_for_each(projects), dict[Modification, float | None]()
    for override, *windows in cases:
        rows = spent[override.project_id, override.agent]
        old_cost, new_cost = (_cost(_within(window, rows), prices[override.project_id]) for window in windows)
        # An exclusion's old rate is per review that it could have joined. A model change's is per run of the reviewer.
        sources = {row["source"] for row in rows}
        joinable = [day for day in reviews[override.project_id] if day["source"] in sources]
        counted, column = (joinable, "count") if override.kind == EXCLUDE.name else (rows, "runs")
        old_count, new_count = (sum(row[column] for row in _within(window, counted)) for window in windows)
        found[override] = None
        if old_cost and old_count and new_cost is not None:
            found[override] = old_cost / old_count * new_count - new_cost
    return found


def _cases(periods: Sequence[Period], since: datetime) -> Iterator[tuple[Modification, range, range]]:
    """Each override, the days that give the reviewer's old rate, and those on which it saves, as ordinals.

    On its first and last day, runs that the override did not touch cost that rate and save nothing.
    """
    previous: dict[tuple[int, str], tuple[range, range]] = {}
    for override, began, ended in periods:
        who, start = (override.project_id, override.agent), began.toordinal()
        # Days under an earlier override do not show the old rate, and none is counted for two.
        earlier, taken = previous.get(who, (range(0), range(0)))
        before = range(max(start - DAYS_BEFORE, taken.stop), start)
        after = range(max(start, since.toordinal(), taken.stop), (ended or timezone.now()).toordinal() + 1)
        if len(before) < MIN_DAYS_BETWEEN:
            before = earlier
        previous[who] = before, after
        if ended is None or ended >= since:
            yield override, before, after


def _within(days: range, rows: Iterable[Any]) -> list[Any]:
    return [row for row in rows if row["day"].toordinal() in days]


def _cost(rows: Sequence[Any], prices: Prices) -> float | None:
    usage: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        usage[row["billed_model"]].update({name: row[name] for name in SPEND_COUNTS})
    return prices.cost(usage) if usage else 0.0
