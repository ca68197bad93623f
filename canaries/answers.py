"""What a new canary is expected to do."""

from typing import TypedDict


class Forecast(TypedDict):
    decision_date: str | None  # None if it cannot be told
    sentence: str
    warnings: list[str]
