"""Parses Markdown into blocks, and tells its prose from its code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

from signals.base.text import without_escapes

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_LINE = 3000

_HIDDEN = re.compile(
    r"(?<!`)<pre\b.*?(?:</pre>|\Z)|^ *<code>\s*$.*?(?:</code>|\Z)|^ *<!--.*?(?:-->|\Z)", re.I | re.S | re.M
)
# Models do not wrap their lines, so a new line begins a new block.
_OWN_LINE = re.compile(r"\n(?=[^\sa-z|:-]|- )")
_ROW = re.compile(r"^\|.*`.*", re.M)
_BAR_IN_CODE = re.compile(r"`[^`\\]*`")  # it would end a table's cell
_HTML_HEADING = re.compile(r"^<h([1-6])>(.*)</h\1>$", re.M)
_FENCED = re.compile(r"^( +)(`{3,})[^`\n]*\n(?:(?! *\2).*\n)*+ *\2", re.M)
_INDENTED_PROSE = re.compile(r"\s*(?:[-*]|\d+[.)]) (?:`[^`]*`|\*\*|[^\W\d])(?:`[^`]*`|[^`=;{}(\[]|(?<= )\()*+")


@dataclass(eq=False)
class Block:
    """An item's `text` is its first paragraph, and a row's is its cells between bars."""

    kind: Literal["heading", "item", "text", "row", "code"]
    text: str
    level: int = 0  # of a heading
    marker: str = ""  # the number of an item, if it has one
    children: list[Block] = field(default_factory=list)
    cells: dict[str, str] = field(default_factory=dict)  # of a row, by its column's name in lower case


@cache
def _parser() -> MarkdownIt:
    """Made on first use, since few commands read a report. Text stays as it was written, so only blocks are parsed."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable(["inline", "html_block", "reference", "lheading"])


def lines_of(text: str) -> list[str]:
    """Without a byte order mark, no-break spaces or a terminal's colours, all of which would hide a line's markup."""
    lines = text.removeprefix("\ufeff").replace("\xa0", " ").splitlines()
    return list(map(without_escapes, lines)) if "\x1b" in text else lines


def parse(text: str) -> list[Block]:
    """Headings hold nothing, and items hold what is nested in them. Quotes and `<pre>` are left out."""
    text = "\n".join(line[:MAX_LINE].rstrip() for line in lines_of(text))
    if "<" in text:
        text = _HTML_HEADING.sub(lambda match: f"{'#' * int(match[1])} {match[2]}", _HIDDEN.sub("", text))
    text = _ROW.sub(lambda row: _BAR_IN_CODE.sub(lambda span: span[0].replace("|", "\\|"), row[0]), text)
    tokens = iter(_parser().parse(_OWN_LINE.sub("\n\n", _FENCED.sub(_indented_alike, text))))
    return list(_blocks(tokens))


def _indented_alike(fence: re.Match[str]) -> str:
    """Code that is indented less than its fence would end the list item, and be taken for prose."""
    return "\n".join(line if line.startswith(fence[1]) else fence[1] + line for line in fence[0].split("\n"))


def _blocks(tokens: Iterator[Token]) -> Iterator[Block]:
    """Up to the end of the item or quote that the tokens are in."""
    for token in tokens:
        match token.type:
            case "list_item_close" | "blockquote_close":
                return
            case "heading_open":
                yield Block("heading", next(tokens).content, level=len(token.markup))
            case "paragraph_open":
                yield from (Block("text", line) for line in _lines(next(tokens).content))
            case "list_item_open":
                inner = list(_blocks(tokens))
                text = inner.pop(0).text if inner and inner[0].kind in ("text", "heading") else ""
                yield Block("item", text, marker=token.info, children=inner)
            case "blockquote_open":
                list(_blocks(tokens))
            case "table_open":
                yield from _rows(tokens)
            case "code_block" if all(map(_INDENTED_PROSE.fullmatch, token.content.splitlines())):
                yield Block("text", token.content.strip())
            case "fence" | "code_block":
                yield Block("code", token.content)


def _lines(paragraph: str) -> list[str]:
    """Code may be indented under a sentence with no empty line between them. A line in lower case was wrapped."""
    if "\n" not in paragraph:
        return [paragraph]
    kept = [
        line for line in paragraph.split("\n") if line[:4].strip(" ")[:1].strip() or _INDENTED_PROSE.fullmatch(line)
    ]
    return re.sub(r"\n(?=[a-z][^:\n]*$)", " ", "\n".join(map(str.strip, kept)), flags=re.M).split("\n")


def _rows(tokens: Iterator[Token]) -> Iterator[Block]:
    names: list[str] = []
    cells: list[str] = []
    for token in tokens:
        if token.type == "table_close":
            return
        if token.type == "inline":
            cells.append(token.content)
        elif token.type == "tr_close":
            if names:
                yield Block("row", " | ".join(cells), cells=dict(zip(names, cells, strict=False)))
            names, cells = names or [cell.strip("*` ").lower() for cell in cells], []


def prose_of(blocks: Iterable[Block]) -> list[str]:
    """The lines of the blocks and of all that they hold, without code."""
    lines = []
    for block in blocks:
        if block.kind != "code":
            lines += " ".join(block.text.split("```")[::2]).splitlines()
            lines += prose_of(block.children)
    return lines
