"""A report's headings, sentences and tables, for a terminal or as Markdown in which outside text stays text."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from django.core.management.base import CommandParser

from signals.base.command import InterverseCommand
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


class Heading(NamedTuple):
    text: str


class Link(NamedTuple):
    """A cell. A terminal shows its text alone."""

    text: str
    url: str

    def __str__(self) -> str:
        return self.text


class Item(Link):
    """A line of a list."""


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]


Block = str | Heading | Item | Table  # an empty string is a gap


def add_format_options(parser: CommandParser, *, with_csv: bool = False) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON")
    formats.add_argument("--markdown", action="store_true", help="print Markdown, for a summary or a comment")
    if with_csv:
        formats.add_argument("--csv", action="store_true", help="print CSV")


def print_page(command: InterverseCommand, blocks: Iterable[Block], *, markdown: bool = False) -> None:
    if markdown:
        command.stdout.write(as_markdown(blocks))
        return
    for block in blocks:
        if isinstance(block, Table):
            command.print_table(*block)
        elif isinstance(block, Item):
            command.say(f"  - {block.text}")
        else:
            command.say(block.text if isinstance(block, Heading) else block)


def as_markdown(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    for block in filter(None, blocks):
        if isinstance(block, Table):
            parts.append(_table(block, MAX_COMMENT_CHARACTERS - ROOM_FOR_THE_REST - sum(map(len, parts))))
        elif isinstance(block, Item):
            parts.append(f"- {_cell(block)}")
        elif isinstance(block, Heading):
            parts.append(f"### {as_text(block.text)}")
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
    lines = [_row(table.headers), "|" + "---|" * len(table.headers)]
    for shown, row in enumerate(table.rows):
        line = _row(row)
        room -= len(line) + 1
        if room < 0:
            lines += ["", f"{len(table.rows) - shown:,} more did not fit in a comment."]
            break
        lines.append(line)
    return "\n".join(lines)


def _row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |"


def _cell(value: object) -> str:
    if isinstance(value, Link) and value.url.startswith("https://"):
        return f"[{as_text(value.text)}]({quote(value.url, safe=':/#?=%')})"
    return as_text(value)
