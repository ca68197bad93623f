"""One model's prices, the tariffs that change them, the names that it goes by, and its family.

A run's tokens are kept by model and tariff, as in `claude-opus-5+100k+fast`, so that each request has its own price.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

MILLION = 1_000_000
# What most models charge, as multiples of their price for input.
USUAL_OUTPUT, USUAL_CACHE_READ, USUAL_CACHE_WRITE, USUAL_LONG_CACHE_WRITE = 5, 0.1, 1.25, 2

SEARCH_DOLLARS = 0.01
# A request's input is noted as over one of these, which are where some models' prices rise.
LONG_REQUESTS = {"200k": 200_000, "100k": 100_000}
FAST, REGIONAL = "fast", "us"
# What Claude Code 2.1.358 charges, as multiples of the usual price. The table of list prices has neither.
REGIONAL_FACTOR = 1.1
FAST_FACTORS = {
    **dict.fromkeys(("claude-opus-4-6", "claude-opus-4-7"), 6),
    **dict.fromkeys(("claude-opus-4-8", "claude-opus-5", "claude-opus-5-5", "claude-opus-5-6", "claude-fable-5-2"), 2),
    "claude-sonnet-5-6": 1,
}

Tokens = Mapping[str, int]

# A provider's prefix, and after the name a date, a provider's version or variant, or the size of the context window.
_WRAPPING = re.compile(r"^.*(?=claude-)|(?:-v\d+)?(?:[-@](?:\d{8}|latest|default))?(?:-v\d+)?(?::\w+)*(?:\[\w+\])?$")
_VERSION_FIRST = re.compile(r"^claude-([4-9](?:-\d)?)-([a-z]+)")

DEAREST_FIRST = ("fable", "opus", "sonnet", "haiku")


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    long_cache_write: float  # for an hour

    def cost(self, tokens: Tokens) -> float:
        written = tokens.get("cache_creation_input_tokens", 0)
        written_for_long = min(tokens.get("cache_creation_1h_input_tokens", 0), written)
        return (
            self.input * tokens.get("input_tokens", 0)
            + self.output * tokens.get("output_tokens", 0)
            + self.cache_read * tokens.get("cache_read_input_tokens", 0)
            + self.cache_write * (written - written_for_long)
            + self.long_cache_write * written_for_long
        ) / MILLION + SEARCH_DOLLARS * tokens.get("web_search_requests", 0)


def usual_rates(price: float, cache_read_share: float = USUAL_CACHE_READ) -> Rates:
    """From the price for input alone."""
    multiples = (1, USUAL_OUTPUT, cache_read_share, USUAL_CACHE_WRITE, USUAL_LONG_CACHE_WRITE)
    return Rates(*(price * multiple for multiple in multiples))


def completed_rates(given: Mapping[Any, float]) -> Rates:
    """Those that are not given follow from `input`."""
    stated = {name: price for name, price in given.items() if name in Rates._fields}
    return usual_rates(given["input"])._replace(**stated)


def billed_as(model: str, context: int, *, is_fast: bool = False, is_regional: bool = False) -> str:
    """The model and tariff of a request with that many tokens of input."""
    tariff = [name for name, start in LONG_REQUESTS.items() if context > start][:1]
    tariff += [FAST] * is_fast + [REGIONAL] * is_regional
    return "+".join([model[:85], *tariff])  # records keep 100 characters


def least_context(billed: str) -> int:
    """How large the requests of that tariff were, at least."""
    return max((LONG_REQUESTS[part] + 1 for part in billed.split("+")[1:] if part in LONG_REQUESTS), default=0)


def surcharge(billed: str) -> float | None:
    """For fast mode and regional inference, as a factor. None if it is not known."""
    tariff = billed.split("+")[1:]
    factor = FAST_FACTORS.get(plain_name(billed)) if FAST in tariff else 1
    return factor * REGIONAL_FACTOR if factor and REGIONAL in tariff else factor


def by_model(usage: Mapping[str, Tokens]) -> dict[str, dict[str, int]]:
    """With the tariffs of each model added up."""
    total: dict[str, Counter[str]] = defaultdict(Counter)
    for billed, tokens in usage.items():
        total[billed.partition("+")[0]].update(tokens)
    return {model: dict(tokens) for model, tokens in total.items()}


@lru_cache(maxsize=1000)
def plain_name(model: str) -> str:
    """`us.anthropic.claude-haiku-4-5-20251001-v1:0` and `anthropic/claude-4.5-haiku` are `claude-haiku-4-5`."""
    name = model.partition("+")[0].strip().lower()
    if "claude-" not in name:
        return re.sub(r"\[\w+\]$", "", name)
    name = _WRAPPING.sub("", name).replace(".", "-")
    return _VERSION_FIRST.sub(r"claude-\2-\1", name).removesuffix("-0")


def family_of(model: str) -> str:
    words = plain_name(model).split("-")
    return next((family for family in DEAREST_FIRST if family in words), "")


def cheaper_family(usage: Mapping[str, Tokens]) -> str:
    """The next below the one that wrote most of this output. Empty if there is none."""
    main_model = max(usage, key=lambda model: usage[model].get("output_tokens", 0), default="")
    return dict(pairwise(DEAREST_FIRST)).get(family_of(main_model), "")


def newest_of(family: str, models: Iterable[str]) -> str:
    """Empty if none of them is of that family."""
    own = {plain_name(model) for model in models if family_of(model) == family}
    return max(sorted(own), key=lambda name: [int(number) for number in re.findall(r"\d{1,9}", name)], default="")
