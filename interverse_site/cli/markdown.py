"""Markdown for a job's summary or a pull request comment, in which outside text stays text and calls nobody."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from signals.base.text import printable

LONGEST_TEXT = 2000
# GitHub refuses a longer comment.
MAX_COMMENT_CHARACTERS = 65_536
ROOM_FOR_THE_REST = 2000
WORD_JOINER = "\u2060"

_CODE = re.compile(r"(?<!`)`([^`|\\<>@]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]|~$!]")
_HTML = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Hosts link mentions, issue numbers, addresses and emoji after they have undone any escape.
_LINKED = re.compile(r"@(?=\S)|#(?=\d)|:(?=//|[a-z0-9+-]\w*:)|(?<=www)\.|(?<=GH)-(?=\d)", re.IGNORECASE)


def as_text(value: object) -> str:
    """One line. What the writer put in backticks stays code, unless it could end a cell or open a tag."""
    parts = _CODE.split(printable(str(value), LONGEST_TEXT))
    parts[::2] = map(_escaped, parts[::2])  # text and code take turns
    return "`".join(parts)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """As many rows as fit in a comment; a last line says how many did not."""
    lines = [_row(headers), "|" + "---|" * len(headers)]
    size, left_out = 0, 0
    for row in rows:
        line = _row(row)
        size += len(line) + 1
        if size > MAX_COMMENT_CHARACTERS - ROOM_FOR_THE_REST:
            left_out += 1
        else:
            lines.append(line)
    return [*lines, "", f"{left_out:,} more did not fit in a comment."] if left_out else lines


def _row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(as_text, cells)) + " |"


def _escaped(text: str) -> str:
    text = _LINKED.sub(lambda found: found[0] + WORD_JOINER, text)
    return _MARKUP.sub(r"\\\g<0>", text.translate(str.maketrans(_HTML)))
