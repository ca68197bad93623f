"""ISO 8601 times, and the length of a day. On the fast path."""

import time

DAY_SECONDS = 86400


def format_utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_utc(text: object) -> float | None:
    """Seconds since 1970 for `2026-06-01T12:00:00Z`, with or without a fraction; None for any other form."""
    if not isinstance(text, str) or not text.endswith(("Z", "+00:00")) or not 20 <= len(text) <= 40:
        return None
    # `datetime` itself first runs its whole twin in Python.
    from _datetime import datetime  # type: ignore[import-not-found]

    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        return None
