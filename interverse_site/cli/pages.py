"""A report's headings, sentences and tables, for a terminal or as Markdown in which outside text stays text."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import quote

from signals.base.text import printable

UNKNOWN = "-"
LONGEST_TEXT = 2000
# GitHub refuses a longer comment.
MAX_COMMENT_CHARACTERS = 65_536
ROOM_FOR_THE_REST = 8000
WORD_JOINER = "\u2060"

_CODE = re.compile(r"(?<!`)`([^`|\\<>@]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]|~$!]")
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Hosts link mentions, issues, addresses, emoji and commits after they have undone any escape.
_LINKED = re.compile(
    r"@(?=\S)|#(?=\d)|:(?=//|[a-z0-9+-]\w*:)|www(?=\.)|GH-(?=\d)|\b[0-9a-f](?=[0-9a-f]{6,39}\b)", re.IGNORECASE
)


class Heading(str):
    pass


class Link(NamedTuple):
    """A cell. A terminal shows its text alone."""

    text: str
    url: str

    def __str__(self) -> str:
        return self.text


class Item(Link):
    """A line of a list."""


Table = list[dict[str, Any]]  # one or more rows, each with its cells by their headers
Block = str | Item | Table  # an empty string is a gap


def as_markdown(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    for block in filter(None, blocks):
        if isinstance(block, list):
            parts.append(_table(block, MAX_COMMENT_CHARACTERS - ROOM_FOR_THE_REST - sum(map(len, parts))))
        elif isinstance(block, Item):
            parts.append(f"- {_cell(block)}")
        elif isinstance(block, Heading):
            parts.append(f"### {as_text(block)}")
        else:
            parts.append(as_text(block))
    return "\n\n".join(parts)


def as_text(value: object) -> str:
    """One line. What the writer put in backticks stays code, unless it could end a cell or open a tag."""
    parts = _CODE.split(printable(str(value), LONGEST_TEXT))
    parts[::2] = map(_escaped, parts[::2])  # text and code take turns
    return "`".join(parts)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub(rf"\g<0>{WORD_JOINER}", text).translate(_HTML))


def _table(table: Table, room: int) -> str:
    """As many rows as there is room for; a last line says how many are left out."""
    lines = [_row(table[0].keys()), "|" + "---|" * len(table[0])]
    for shown, row in enumerate(table):
        line = _row(row.values())
        room -= len(line) + 1
        if room < 0:
            lines += ["", f"{len(table) - shown:,} more did not fit in a comment."]
            break
        lines.append(line)
    return "\n".join(lines)


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |"


def _cell(value: object) -> str:
    if isinstance(value, Link) and value.url.startswith("https://"):
        return f"[{as_text(value.text)}]({quote(value.url, safe=':/#?=%')})"
    return as_text(value)
