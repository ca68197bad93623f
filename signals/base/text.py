"""Text for a terminal. On the fast path, so without `re`."""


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
