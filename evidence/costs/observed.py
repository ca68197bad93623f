"""Works out a model's rates from what the client said that some sessions cost.

A session gives one total for four kinds of token. Claude's models all price output and cache writes at the same
multiples of input, so two numbers are left to find: the price for input, and the share of it that a cache read costs.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from evidence.costs.rates import Rates, Tokens, usual_rates

KNOWN_CACHE_READ_SHARES = (0.1, 0.05, 0.025)
AGREEMENT = 0.001


class Bill(NamedTuple):
    tokens: Tokens
    cost: float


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
    for share in KNOWN_CACHE_READ_SHARES:
        for bill in bills:
            yield usual_rates(bill.cost / usual_rates(1, share).cost(bill.tokens), share)
    for first, second in combinations(bills, 2):
        if rates := _explaining_both(first, second):
            yield rates


def _explaining_both(first: Bill, second: Bill) -> Rates | None:
    without_reads, reads_alone = usual_rates(1, 0), Rates(0, 0, 1, 0, 0)
    rest_1, rest_2 = without_reads.cost(first.tokens), without_reads.cost(second.tokens)
    reads_1, reads_2 = reads_alone.cost(first.tokens), reads_alone.cost(second.tokens)
    if math.isclose(rest_1 * reads_2, rest_2 * reads_1, rel_tol=AGREEMENT):
        return None
    determinant = rest_1 * reads_2 - rest_2 * reads_1
    price = (first.cost * reads_2 - second.cost * reads_1) / determinant
    read_price = (rest_1 * second.cost - rest_2 * first.cost) / determinant
    return usual_rates(price, read_price / price) if 0 < read_price < price else None
