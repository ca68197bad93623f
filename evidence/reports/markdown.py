"""Parses Markdown into blocks, and tells its prose from its code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_LINE = 3000

_HIDDEN = re.compile(
    r"(?<!`)<pre\b.*?(?:</pre>|\Z)|^ *<code>\s*$.*?(?:</code>|\Z)|^ *<!--.*?(?:-->|\Z)", re.I | re.S | re.M
)
_FENCED = re.compile(r"^( +)(`{3,})[^`\n]*\n(?:(?! *\2).*\n)*+ *\2", re.M)
_INDENTED_PROSE = re.compile(r"\s*(?:[-*]|\d+[.)]) (?:`[^`]*`|\*\*|[^\W\d])(?:`[^`]*`|[^`=;{}(\[]|(?<= )\()*+")


@dataclass
class Block:
    """An item's `text` is its first paragraph, and a row's is its cells between bars."""

    kind: Literal["heading", "item", "text", "row", "code"]
    text: str
    level: int = 0  # of a heading
    marker: str = ""  # of an item: a bullet, or its number
    children: list[Block] = field(default_factory=list)
    cells: dict[str, str] = field(default_factory=dict)  # of a row, by its column's name in lower case

    def walk(self) -> Iterator[Block]:
        for child in self.children:
            yield child
            yield from child.walk()


@cache
def _parser() -> MarkdownIt:
    """Made on first use, since few commands read a report. Text stays as it was written, so only blocks are parsed."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference", "lheading"])


def parse(text: str) -> list[Block]:
    """Headings hold nothing, and items hold what is nested in them. Quotes and `<pre>` are left out."""
    lines = text.removeprefix("\ufeff").replace("\xa0", " ").splitlines()
    text = _HIDDEN.sub("", "\n".join(line[:MAX_LINE].rstrip() for line in lines))
    tokens = iter(_parser().parse(_FENCED.sub(_indented_alike, text)))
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
                yield Block("text", _unindented(next(tokens).content))
            case "list_item_open":
                inner = list(_blocks(tokens))
                text = inner.pop(0).text if inner and inner[0].kind in ("text", "heading") else ""
                yield Block("item", text, marker=token.info or "-", children=inner)
            case "blockquote_open":
                list(_blocks(tokens))
            case "table_open":
                yield from _rows(tokens)
            case "code_block" if all(map(_INDENTED_PROSE.fullmatch, token.content.splitlines())):
                yield Block("text", token.content.strip())
            case "fence" | "code_block":
                yield Block("code", token.content)


def _unindented(paragraph: str) -> str:
    """Code may be indented under a sentence with no empty line between them."""
    lines = paragraph.split("\n")
    return "\n".join(
        line.strip() for line in lines if not line.startswith(("    ", "\t")) or _INDENTED_PROSE.fullmatch(line)
    )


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
