"""A project's prices: its own setting first, then the published table, then what the client charged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from evidence.costs.listed import listed_rates
from evidence.costs.observed import Bill, rates_from_bills
from evidence.costs.rates import Rates, Tokens, billed_as, completed_rates, least_context, plain_name, surcharge

if TYPE_CHECKING:
    from evidence.models import Project

BILLS_A_MODEL = 12
LIST_PRICE_NOTE = "Costs are at list prices; a subscription is not billed this way."

Number = TypeVar("Number", int, float)
Bills = dict[tuple[str, int | None], list[Bill]]  # the latest first, by model and project; under None, of all projects


class Prices:
    def __init__(self, project: Project, bills: Callable[[], Bills]) -> None:
        self._project_id, self._bills = project.pk, bills
        stated = project.confidence.model_prices
        self._stated = {plain_name(model): completed_rates(stated[model]) for model in stated}
        self._rates: dict[str, Rates | None] = {}

    def rates(self, billed: str) -> Rates | None:
        """Of a model, which may have a tariff after its name."""
        if billed not in self._rates:
            usual, factor = self._usual_rates(plain_name(billed), least_context(billed)), surcharge(billed)
            self._rates[billed] = Rates(*(rate * factor for rate in usual)) if usual and factor else None
        return self._rates[billed]

    def cost(self, usage: Mapping[str, Tokens] | None, *, instead: str = "") -> float | None:
        """None if the tokens, or the price of any, are not known. `instead` prices them on another model."""
        spent = {billed: tokens for billed, tokens in (usage or {}).items() if any(tokens.values())}
        total = 0.0
        for billed, tokens in spent.items():
            rates = self.rates(billed_as(instead, least_context(billed)) if instead else billed)
            if rates is None:
                return None
            total += rates.cost(tokens)
        return total if spent else None

    def _usual_rates(self, name: str, context: int) -> Rates | None:
        if not name or name in self._stated:
            return self._stated.get(name)
        if rates := listed_rates(name, context):
            return rates
        bills = self._bills()
        return rates_from_bills((bills[name, self._project_id] or bills[name, None])[:BILLS_A_MODEL])


def _client_bills() -> Bills:
    """The client's own accounts."""
    from evidence.models import ModelRate  # wording a price needs no database

    bills = defaultdict(list)
    for row in ModelRate.objects.order_by("-at", "-id"):
        for project_id in (row.project_id, None):
            bills[plain_name(row.model), project_id].append(Bill(row.usage, row.cost_usd))
    return bills


def prices_for(project: Project) -> Prices:
    return prices_for_each([project])[project.pk]


def prices_for_each(projects: Iterable[Project]) -> dict[int, Prices]:
    """By project id, in one query at most."""
    bills = cache(_client_bills)
    return {project.pk: Prices(project, bills) for project in projects}


def sum_of_known(values: Iterable[Number | None]) -> Number | None:
    """None if no value is known, so that it is never shown as zero."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def dollars(amount: float | None, unknown: str = "-") -> str:
    """`$1,204`, `$12.40`, `$0.004`."""
    if amount is None:
        return unknown
    sign, size = "-" if amount < 0 else "", abs(amount)
    if size >= 999.995:
        return f"{sign}${size:,.0f}"
    if size == 0 or size >= 0.01:
        return f"{sign}${size:.2f}"
    return f"{sign}${size:.3f}" if size >= 0.001 else "under $0.001"
