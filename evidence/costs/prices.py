"""A project's prices: its own setting first, then the published table, then what the client charged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from evidence.costs.listed import listed_rates
from evidence.costs.observed import Bill, rates_from_bills
from evidence.costs.rates import Rates, Tokens, completed_rates, plain_name

if TYPE_CHECKING:
    from evidence.models import ModelRate, Project

BILLS_A_MODEL = 12


class Prices:
    def __init__(self, project: Project, bills: ClientBills) -> None:
        self._project_id, self._bills = project.pk, bills
        stated = project.confidence.model_prices
        self._rates: dict[str, Rates | None] = {plain_name(model): completed_rates(stated[model]) for model in stated}
        self._rates[""] = None

    def rates(self, model: str) -> Rates | None:
        name = plain_name(model)
        if name not in self._rates:
            self._rates[name] = listed_rates(name) or rates_from_bills(self._bills.latest(self._project_id, name))
        return self._rates[name]

    def cost(self, usage: Mapping[str, Tokens] | None) -> float | None:
        """Dollars for tokens by model and kind. None if the tokens, or the price of any, are not known."""
        if not usage:
            return None
        total = 0.0
        for model, tokens in usage.items():
            if rates := self.rates(model):
                total += rates.cost(tokens)
            elif any(tokens.values()):
                return None
        return total


class ClientBills:
    """The client's own accounts. They are read once, and only if a model is in no table."""

    @cached_property
    def _by_model(self) -> dict[str, list[ModelRate]]:
        from evidence.models import ModelRate  # wording a price needs no database

        rows = defaultdict(list)
        for row in ModelRate.objects.order_by("-at", "-id"):
            rows[plain_name(row.model)].append(row)
        return rows

    def latest(self, project_id: int, name: str) -> list[Bill]:
        """The project's own, if it has any."""
        rows = self._by_model[name]
        own = [row for row in rows if row.project_id == project_id]
        return [Bill(row.usage, row.cost_usd) for row in (own or rows)[:BILLS_A_MODEL]]


def prices_for(project: Project) -> Prices:
    return prices_for_each([project])[project.pk]


def prices_for_each(projects: Iterable[Project]) -> dict[int, Prices]:
    """By project id, in one query at most."""
    bills = ClientBills()
    return {project.pk: Prices(project, bills) for project in projects}
