"""Sums over runs, of which some have no known cost or count."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

Number = TypeVar("Number", int, float)


def sum_of_known(values: Iterable[Number | None]) -> Number | None:
    """None if no value is known, so that it is never shown as zero."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None
