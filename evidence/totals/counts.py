"""Counts by name. A `Counter` would do, at three times the cost for each of the many that a batch adds up."""

from collections import defaultdict
from collections.abc import Mapping

Counts = defaultdict[str, int]


def no_counts() -> Counts:
    return defaultdict(int)


def add_counts(total: Counts, more: Mapping[str, int], sign: int = 1) -> None:
    for name, count in more.items():
        total[name] += sign * count
