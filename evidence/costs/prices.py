"""A project's prices: its own setting first, then the published table, then what the client charged."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from itertools import combinations, product
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from evidence.costs.rates import (
    Rates,
    Tokens,
    billed_as,
    completed_rates,
    least_context,
    plain_name,
    surcharge,
    usual_rates,
)

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot

    from evidence.models import Project

LIST_PRICE_NOTE = "Costs are at list prices; a subscription is not billed this way."
# What `genai-prices` calls the fields of `Rates`, in their order.
THEIR_NAMES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
KEPT_MODELS = 200
BILLS_A_MODEL = 12
KNOWN_CACHE_READ_SHARES = (0.1, 0.05, 0.025)
AGREEMENT = 0.001


class Bill(NamedTuple):
    tokens: Tokens
    cost: float


Number = TypeVar("Number", int, float)
Bills = dict[tuple[str, int | None], list[Bill]]  # the latest first, by model and project; under None, of all projects


class Prices:
    def __init__(self, project: Project, bills: Callable[[], Bills]) -> None:
        self._project_id, self._bills = project.pk, bills
        stated = project.confidence.model_prices
        self._stated = {plain_name(model): completed_rates(stated[model]) for model in stated}
        self.rates = cache(self._rates)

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

    def _rates(self, billed: str) -> Rates | None:
        """Of a model, which may have a tariff after its name."""
        name, factor = plain_name(billed), surcharge(billed)
        if not name or not factor:
            return None
        usual = self._stated.get(name) or listed_rates(name, least_context(billed))
        if not usual:
            bills = self._bills()
            usual = rates_from_bills((bills[name, self._project_id] or bills[name, None])[:BILLS_A_MODEL])
        return usual and Rates(*(rate * factor for rate in usual))


def prices_for(project: Project) -> Prices:
    return prices_for_each([project])[project.pk]


def prices_for_each(projects: Iterable[Project]) -> dict[int, Prices]:
    """By project id, in one query at most."""
    bills = cache(_client_bills)
    return {project.pk: Prices(project, bills) for project in projects}


def listed_rates(model: str, context: int = 0) -> Rates | None:
    """For a request with that many tokens of input."""
    rates = {}
    for name, tiers in _listed_tiers(model, datetime.now(UTC).date()).items():
        rates[name] = [price for start, price in tiers if context > start][-1]
    return completed_rates(rates) if "input" in rates else None


def listed_models() -> list[str]:
    """Anthropic's."""
    return [listed.id for listed in _table().find_provider(None, "anthropic", None).models]


def _table() -> DataSnapshot:
    """Loaded only by a process that asks for a price. No newer table is ever fetched."""
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


@lru_cache(maxsize=KEPT_MODELS)
def _listed_tiers(model: str, _day: date) -> dict[str, list[tuple[int, float]]]:
    """Each of its prices, after the size of request above which it holds. A listed price can begin on a date."""
    provider = "anthropic" if model.startswith("claude") else None
    try:
        _, listed = _table().find_provider_model(model, None, provider, None)
    except LookupError:
        return {}
    prices, tiers = vars(listed.get_prices(datetime.now(UTC))), {}
    for ours, theirs in zip(Rates._fields, THEIR_NAMES, strict=True):
        if (price := prices.get(theirs)) is not None:
            dearer = sorted((tier.start, float(tier.price)) for tier in getattr(price, "tiers", ()))
            tiers[ours] = [(-1, float(getattr(price, "base", price))), *dearer]
    return tiers


def _client_bills() -> Bills:
    from evidence.models import ModelRate  # wording a price needs no database

    bills = defaultdict(list)
    for row in ModelRate.objects.order_by("-at", "-id"):
        for project_id in (row.project_id, None):
            bills[plain_name(row.model), project_id].append(Bill(row.usage, row.cost_usd))
    return bills


def rates_from_bills(bills: Sequence[Bill]) -> Rates | None:
    """The rates that explain most bills exactly, so that one with web searches or a surcharge in it is outvoted."""
    bills = [bill for bill in bills if bill.cost > 0 and usual_rates(1).cost(bill.tokens) > 0]

    def merit(rates: Rates) -> tuple[int, int]:
        explained = sum(math.isclose(rates.cost(bill.tokens), bill.cost, rel_tol=AGREEMENT) for bill in bills)
        # Some rates explain any two bills, so a price in whole cents, as list prices are, counts as two more.
        is_round = math.isclose(rates.input, round(rates.input, 2), rel_tol=1e-6)
        return explained + 2 * is_round, explained

    return max(_candidates(bills), key=merit, default=None)


def _candidates(bills: Sequence[Bill]) -> Iterator[Rates]:
    """A bill is one total for four kinds of token. Claude's models all price output and cache writes at the same
    multiples of input, so two numbers are left to find: the price for input, and that of a cache read."""
    for share, bill in product(KNOWN_CACHE_READ_SHARES, bills):
        yield usual_rates(bill.cost / usual_rates(1, share).cost(bill.tokens), share)
    without_reads, reads_alone = usual_rates(1, 0), Rates(0, 0, 1, 0, 0)
    parts = [(without_reads.cost(tokens), reads_alone.cost(tokens), cost) for tokens, cost in bills]
    for (rest_1, reads_1, cost_1), (rest_2, reads_2, cost_2) in combinations(parts, 2):
        if not math.isclose(rest_1 * reads_2, rest_2 * reads_1, rel_tol=AGREEMENT):
            determinant = rest_1 * reads_2 - rest_2 * reads_1
            price = (cost_1 * reads_2 - cost_2 * reads_1) / determinant
            read_price = (rest_1 * cost_2 - rest_2 * cost_1) / determinant
            if 0 < read_price < price:
                yield usual_rates(price, read_price / price)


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
