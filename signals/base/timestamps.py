"""ISO 8601 times without `datetime`. On the fast path."""

import time


def format_utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_utc(text: object) -> float | None:
    """Seconds since 1970 for `2026-06-01T12:00:00Z`, with or without a fraction; None for any other form."""
    if not isinstance(text, str) or not text.endswith(("Z", "+00:00")) or not 20 <= len(text) <= 40:
        return None
    try:
        year, month, day = map(int, text[:10].split("-"))
        hour, minute = map(int, text[11:16].split(":"))
        second = float(text[17:].removesuffix("Z").removesuffix("+00:00"))
    except ValueError:
        return None
    if not (1 <= month <= 12 and 0 <= second < 61):
        return None
    return _days_since_1970(year, month, day) * 86400 + hour * 3600 + minute * 60 + second


def _days_since_1970(year: int, month: int, day: int) -> int:
    # Years that begin in March end with their leap day.
    year, month = (year - 1, month + 9) if month < 3 else (year, month - 3)
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719469
