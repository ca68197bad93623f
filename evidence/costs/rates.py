"""One model's prices, and the names that one model goes by."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

MILLION = 1_000_000
# What most models charge, as multiples of their price for input.
USUAL_OUTPUT, USUAL_CACHE_READ, USUAL_CACHE_WRITE, USUAL_LONG_CACHE_WRITE = 5, 0.1, 1.25, 2

Tokens = Mapping[str, int]

# A cloud's prefix, and after the name a date, a cloud's version or the size of the context window.
_WRAPPING = re.compile(r"^.*(?=claude-)|(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?(?:\[\w+\])?$")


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
        ) / MILLION


def usual_rates(price: float, cache_read_share: float = USUAL_CACHE_READ) -> Rates:
    """From the price for input alone."""
    multiples = (1, USUAL_OUTPUT, cache_read_share, USUAL_CACHE_WRITE, USUAL_LONG_CACHE_WRITE)
    return Rates(*(price * multiple for multiple in multiples))


def completed_rates(given: Mapping[str, float]) -> Rates:
    """Those that are not given follow from `input`."""
    stated = {name: price for name, price in given.items() if name in Rates._fields}
    return usual_rates(given["input"])._replace(**stated)


@lru_cache(maxsize=1000)
def plain_name(model: str) -> str:
    """`us.anthropic.claude-haiku-4-5-20251001-v1:0` is `claude-haiku-4-5`."""
    return _WRAPPING.sub("", model.strip().lower())
