"""List prices from the table that `genai-prices` ships. It is never asked to fetch a newer one."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

from evidence.costs.rates import Rates, completed_rates
from signals.base.files import read_object, write_object
from signals.base.home import VERSION, home_path

THEIR_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "long_cache_write": "cache_write_1h_mtok",
}
KEPT_MODELS = 200
ALL_MODELS = "ALL"  # no model has this name, since theirs are in lower case


def listed_rates(model: str, context: int = 0) -> Rates | None:
    """For a request with that many tokens of input."""
    if not (prices := _remembered(model, _edition())):
        return None
    rates = {}
    for name, tiers in prices.items():
        rates[name] = [price for start, price in tiers if context > start][-1]
    return completed_rates(rates)


def listed_models() -> list[str]:
    """Anthropic's."""
    return _remembered(ALL_MODELS, _edition())


def _edition() -> str:
    return f"{VERSION} {_table_version()} {datetime.now(UTC).date()}"


@cache
def _table_version() -> str:
    return version("genai-prices")


@lru_cache(maxsize=KEPT_MODELS)
def _remembered(question: str, edition: str) -> Any:
    """Loading the table takes as long as the rest of a command, so the day's answers are kept in a file."""
    path = home_path("prices.json")
    known = read_object(path).get(edition, {})
    if question not in known:
        answer = _model_names() if question == ALL_MODELS else _look_up(question)
        known = dict(list(known.items())[-KEPT_MODELS:]) | {question: answer}
        with suppress(OSError):
            write_object(path, {edition: known})
    return known[question]


def _model_names() -> list[str]:
    from genai_prices.data_snapshot import get_snapshot

    return [model.id for model in get_snapshot().find_provider(None, "anthropic", None).models]


def _look_up(model: str) -> dict[str, list[tuple[int, float]]] | None:
    from genai_prices.data_snapshot import get_snapshot

    provider = "anthropic" if model.startswith("claude") else None
    try:
        _, listed = get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return None
    prices = vars(listed.get_prices(datetime.now(UTC)))
    rates = {ours: _tiers(prices[theirs]) for ours, theirs in THEIR_NAMES.items() if prices.get(theirs) is not None}
    return rates if "input" in rates else None


def _tiers(price: Any) -> list[tuple[int, float]]:
    """Each price, after the size of request above which it holds."""
    dearer = sorted((tier.start, float(tier.price)) for tier in getattr(price, "tiers", ()))
    return [(-1, float(getattr(price, "base", price))), *dearer]
