"""Reads one finding from its node: the headline, and the fields under it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from evidence.reports.locations import is_place, locate
from evidence.reports.outline import Node
from evidence.reports.results import Finding, one_line
from evidence.reports.severity import EMOJI, UNRANKED, rank_of
from evidence.reports.statements import says_none
from evidence.reports.tables import read_row
from evidence.reports.tags import Headline, field_of, plain, read_headline

_PLACE_FIELDS = ("file", "location", "where", "path")
_TITLE_FIELDS = ("title", "issue", "problem", "finding", "description", "what", "current", "rationale")


def headline_of(node: Node, section_rank: int | None) -> Headline | None:
    """None for a node that cannot be a finding."""
    if node.kind == "row":
        return read_row(node.text, node.header)
    own_field = field_of(node.text)
    if own_field and node.kind != "heading" and not any(field_of(child.text) for child in node.children):
        return Headline(None, "", read_headline(node.text).title) if section_rank is not None else None
    headline = read_headline(node.text)
    stated = (rank for line in (node, *_parts(node)) if (rank := stated_severity(line)) is not None)
    if headline.rank is None or own_field:
        headline = replace(headline, rank=next(stated, None))
    if headline.rank is None and section_rank == UNRANKED and (word := fields_of(node).get("severity")):
        return replace(headline, rank=_rank_of_own_word(word))
    if headline.rank is None and section_rank == UNRANKED and node.text.lstrip("*")[:1] in EMOJI:
        return replace(headline, rank=rank_of(node.text))
    prose = node.kind == "text" and not own_field and not starts_with_tag(node.text)
    return replace(headline, rank=None) if prose else headline


def _rank_of_own_word(severity: str) -> int | None:
    """`Severity: Bug (must fix)` goes by its gloss. Without one it is still a finding, beside ranked ones too."""
    if says_none(severity):
        return None
    glossed = rank_of(severity.partition("(")[2])
    return UNRANKED if glossed is None else glossed


def starts_with_tag(text: str) -> bool:
    return rank_of(text) is not None or "|" in text or is_place(text.split()[0])


def stated_severity(node: Node) -> int | None:
    name, value = field_of(node.text) or ("", "")
    if name in ("severity", "priority", "criticality"):
        return rank_of(value or (node.children[0].text if node.children else ""))
    return read_headline(node.text).rank if name and re.search(r"severity\**:", value, re.I) else None


def _parts(node: Node) -> Iterator[Node]:
    """The lines that describe a node, without those of findings inside it."""
    for child in node.children:
        if field_of(child.text):
            yield child
            yield from _parts(child)
        elif child.kind == "text":
            yield from _parts(child)


def fields_of(node: Node) -> dict[str, str]:
    found = (field_of(part.text) for part in (node, *_parts(node)))
    return dict(reversed([pair for pair in found if pair]))


def _field(fields: dict[str, str], names: tuple[str, ...]) -> str:
    return next((value for name in names for key, value in fields.items() if key.startswith(name) and value), "")


def finding_at(node: Node, headline: Headline, rank: int, fields: dict[str, str]) -> Finding:
    first_line = node.children[0].text if node.children else ""
    places = [locate(text) for text in (_field(fields, _PLACE_FIELDS), node.text, first_line)]
    file, line = max(places, key=lambda place: (bool(place[1]), bool(place[0])))
    if not line and (number := re.match(r"\D{0,3}(\d{1,7})", _field(fields, ("line",)))):
        line = int(number[1])
    title = headline.title
    if not title or is_place(title) or field_of(node.text):
        title = plain(_field(fields, _TITLE_FIELDS) or first_line) or title
    return Finding(None if rank == UNRANKED else rank, one_line(title), headline.label, file, line)
