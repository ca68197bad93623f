"""Reads one finding from its node: the headline, the place and the explanation."""

import re
from collections.abc import Iterator
from dataclasses import replace

from evidence.reports.locations import bare_line, is_place, locate, opens_with_place
from evidence.reports.outline import ONE_FINDING, Node
from evidence.reports.results import Finding, titled
from evidence.reports.severity import EMOJI, SEVERITIES, UNRANKED, mentions_severity, rank_of
from evidence.reports.stance import is_marked_failed
from evidence.reports.tables import explanation_in, names_findings, read_row
from evidence.reports.tags import Headline, field_of, plain, read_headline, tag_rank
from evidence.reports.wording import says_none

_PLACE_FIELDS = ("file", "location", "where", "path")
_TITLE_FIELDS = ("title", "issue", "problem", "finding", "description", "what", "current", "rationale", "one")
_SEVERITY_FIELDS = ("severity", "priority", "criticality")
_NOT_EXPLANATIONS = (*_SEVERITY_FIELDS, *_PLACE_FIELDS, "line", "confidence", "category", "title")


def headline_of(node: Node, section_rank: int | None) -> Headline | None:
    """None for a node that cannot be a finding."""
    if node.kind == "row":
        may_be_one = section_rank is not None or is_marked_failed(node) or mentions_severity(node.text)
        may_be_one = may_be_one or opens_with_place(node.text)
        return read_row(node.text, node.header) if may_be_one or names_findings(node.header) else None
    own_field = field_of(node.text)
    opens_record = node.kind == "heading" or (node.kind == "number" and node.children)
    if own_field and not opens_record and not any(field_of(child.text) for child in node.children):
        return Headline(None, "", read_headline(node.text).title) if section_rank is not None else None
    if single := ONE_FINDING.match(node.text):
        ranks = [rank for rank in map(rank_of, single["kind"].split()) if rank in SEVERITIES]
        return Headline(ranks[0] if ranks else UNRANKED, "", read_headline(node.text[single.end() :]).title)
    if node.kind == "text" and not own_field and not starts_with_tag(node.text):
        return Headline(None, "", plain(node.text))
    headline = read_headline(node.text)
    for line in (node, *_parts(node)):
        if (rank := stated_severity(line)) is not None:
            return replace(headline, rank=rank)
    if headline.rank is not None and not own_field:
        return headline
    may_go_by_colour = section_rank == UNRANKED or (node.kind == "heading" and section_rank is None)
    if may_go_by_colour and node.text.lstrip("*")[:1] in EMOJI:
        return replace(headline, rank=rank_of(node.text))
    return Headline(None, headline.label, headline.title)


def starts_with_tag(text: str) -> bool:
    return rank_of(text) is not None or "|" in text or is_place(text.partition(" ")[0])


def stated_severity(node: Node) -> int | None:
    """What a severity field says. A word of the reviewer's own goes by its gloss, as in `Bug (must fix)`."""
    name, value = field_of(node.text) or ("", "")
    if name in ("issue", "problem", "finding") and value.rstrip("*").endswith(")"):
        return rank if (rank := tag_rank(value.rpartition("(")[2])) in SEVERITIES else None
    if name not in _SEVERITY_FIELDS:
        return read_headline(node.text).rank if name and "severity" in value.lower() else None
    value = value or (node.children[0].text if node.children else "")
    if says_none(value):
        return rank_of("pass")
    return next((rank for rank in (rank_of(value), rank_of(value.partition("(")[2])) if rank is not None), None)


def _parts(node: Node) -> Iterator[Node]:
    """The lines that describe a node, without those of findings inside it."""
    for child in node.children:
        if field_of(child.text):
            yield child
            yield from _parts(child)
        elif child.kind == "text" or (child.kind == "lead" and is_place(child.text)):
            yield from _parts(child)


def fields_of(node: Node) -> dict[str, str]:
    fields: dict[str, str] = {}
    for part in (node, *_parts(node)):
        if pair := field_of(part.text):
            fields.setdefault(*pair)
    return fields


def finding_at(node: Node, headline: Headline, rank: int, fields: dict[str, str]) -> Finding:
    lines = [part.text for part in node.walk() if not _is_bare_fact(part.text)]
    title = headline.title
    if not title or is_place(title) or re.fullmatch(r"Lines? [\d\W]+", title) or field_of(node.text):
        first_line = re.sub(r"^\w+: ", "", plain(lines[0])) if lines else ""
        title = plain(_field(fields, _TITLE_FIELDS)) or first_line or title
    own_line = explanation_in(node.text, title) if node.kind == "row" else _after(title, node.text)
    explanation = [own_line, *(_after(title, line) if title in plain(line) else plain(line) for line in lines)]
    title, detail = titled(title, " ".join(explanation))
    return Finding(None if rank == UNRANKED else rank, title, headline.label, *_place(node, fields), detail=detail)


def _field(fields: dict[str, str], names: tuple[str, ...]) -> str:
    return next((value for name in names for key, value in fields.items() if key.startswith(name) and value), "")


def _is_bare_fact(line: str) -> bool:
    name, value = field_of(line) or ("", "")
    return (name.startswith(_NOT_EXPLANATIONS) and len(value.split()) < 8) or is_place(line)


def _after(title: str, line: str) -> str:
    rest = plain(line).partition(title)[2].lstrip(" .:—–-|") if title else ""
    return "" if rest.count(" ") < 2 or is_place(rest) else rest  # a word or two are a tag, such as "(P1)"


def _place(node: Node, fields: dict[str, str]) -> tuple[str, int | None]:
    """The place that a field or the headline gives, else the first in the explanation."""
    texts = [_field(fields, _PLACE_FIELDS), node.text, *(part.text for part in node.walk())]
    file = ""
    for text in texts:
        named, line = locate(text)
        file = file or named
        if line and (named == file or named.endswith(f"/{file}") or text is node.text):
            return named, line
        if (line := bare_line(text)) and (file or text is node.text):
            return file, line
    return file, None
