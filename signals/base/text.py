"""Text that is harmless to a terminal, counts, and ISO 8601 times. On the fast path, so without `re`."""

import time


def printable(text: str, limit: int = 500) -> str:
    """One line of at most `limit` characters, without escape sequences, control or direction characters."""
    text = text[: limit * 8 + 64]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " if c.isspace() else "" for c in without_escapes(text))
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def without_escapes(text: str) -> str:
    first, *sequences = text.split("\x1b")
    return first + "".join(map(_after_sequence, sequences))


def _after_sequence(text: str) -> str:
    if text.startswith("["):
        return text[1:].lstrip("0123456789:;<=>? ")[1:]
    if text.startswith("]"):
        return text.partition("\x07")[2]
    return text[1:]


def counted(number: int, noun: str) -> str:
    """`1 session`, `2 sessions`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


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
