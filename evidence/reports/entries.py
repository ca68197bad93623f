"""Finds the entries of an outline that are findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from evidence.reports.locations import is_place, locate
from evidence.reports.outline import Node
from evidence.reports.results import Finding, one_line
from evidence.reports.severity import EMOJI, NOT_A_FINDING, UNRANKED, rank_of
from evidence.reports.statements import says_none
from evidence.reports.tables import names_findings, read_row
from evidence.reports.tags import Headline, field_of, is_settled, plain, read_headline

_PLACE_FIELDS = ("file", "location", "where", "path")
_TITLE_FIELDS = ("title", "issue", "problem", "finding", "description", "what", "current", "rationale")
_COUNT = re.compile(
    r"\d+\s*(?:$|[(,|/·—–;]|- |(?:\w+ )?(?:findings?|issues?|items?)\b)|(?:issues|findings)\W*\d*$", re.I
)


@dataclass(frozen=True)
class Entry:
    rank: int
    finding: Finding
    node: Node
    recap: bool  # it stands in a summary, so it probably repeats another
    aside: bool  # it is unranked, in a report that may rank the same thing elsewhere


@dataclass(frozen=True)
class Scope:
    """What the sections around a node say about it."""

    rank: int | None = None
    recap: bool = False
    beside_tiers: bool = False


@dataclass
class Scan:
    entries: list[Entry] = field(default_factory=list)
    settled: int = 0  # findings marked as fixed
    not_findings: int = 0  # entries ranked as improvements or information
    empty_sections: int = 0  # tiers or lists of findings that say "None"
    uncountable: bool = False  # a section holds prose that cannot be split into findings
    uncountable_tier: bool = False

    def read(self, holder: Node, scope: Scope) -> None:
        nodes = _regroup(holder.children)
        style = _entry_style(nodes) if scope.rank is not None else None
        beside_tiers = any(node.section and node.section.role == "tier" for node in nodes)
        for node in nodes:
            if node.section and not _is_finding_heading(node):
                self._read_section(node, replace(scope, beside_tiers=beside_tiers))
            else:
                self._read_node(node, scope, listed=node.kind == style)

    def _read_section(self, node: Node, scope: Scope) -> None:
        assert node.section
        role = node.section.role
        if role == "settled":
            self.settled += 1
        elif role == "recap":
            self.read(node, Scope(recap=True))
        elif role == "tier":
            self._read_list(node, replace(scope, rank=node.section.rank))
        elif role != "closed":
            self._read_list(node, replace(scope, rank=UNRANKED if scope.rank is None else scope.rank))

    def _read_list(self, node: Node, scope: Scope) -> None:
        before = (len(self.entries), self.settled, self.empty_sections)
        opening = node.rest or (node.children[0].text if node.children else "")
        empty = says_none(opening) or bool(re.search(r"\((?:0|none)(?: found)?\)|: 0$|^\W*found 0", node.text, re.I))
        self.read(node, replace(scope, rank=None) if empty and scope.rank != UNRANKED else scope)
        self.empty_sections += empty
        if before == (len(self.entries), self.settled, self.empty_sections) and not _COUNT.match(opening):
            self._read_prose(node, scope)

    def _read_prose(self, node: Node, scope: Scope) -> None:
        paragraphs = [child for child in _regroup(node.children) if child.kind == "text"]
        paragraphs = [Node("text", node.rest, node.level)] if node.rest else paragraphs
        located = [paragraph for paragraph in paragraphs if locate(paragraph.text)[1]]
        if scope.rank == UNRANKED and not located:
            self.uncountable |= bool(paragraphs) and not scope.recap and not scope.beside_tiers
        elif located or len(paragraphs) == 1:
            for paragraph in located or paragraphs:
                self._add(paragraph, read_headline(paragraph.text), scope)
        elif paragraphs and not scope.recap:
            self.uncountable = self.uncountable_tier = True

    def _read_node(self, node: Node, scope: Scope, *, listed: bool) -> None:
        if not (headline := _headline(node, scope)):
            return self.read(node, replace(scope, rank=None))
        if node.kind == "row":
            scope = replace(scope, recap=scope.recap or not (listed or names_findings(node.header)))
        inner = Scan()
        if node.kind == "heading" or headline.rank is None:
            inner.read(node, replace(scope, rank=scope.rank if _only_groups(node, listed) else None))
        if _outweighs(inner, node, headline, scope, listed):
            return self._absorb(inner)
        if headline.rank is not None or listed:
            self._add(node, headline, scope)
        return None

    def _absorb(self, inner: "Scan") -> None:
        self.entries += inner.entries
        self.settled += inner.settled
        self.not_findings += inner.not_findings
        self.empty_sections += inner.empty_sections
        self.uncountable |= inner.uncountable
        self.uncountable_tier |= inner.uncountable_tier

    def _add(self, node: Node, headline: Headline, scope: Scope) -> None:
        fields = _fields(node)
        rank = scope.rank if headline.rank is None else headline.rank
        if is_settled(node.text) or is_settled(fields.get("status", "")):
            self.settled += 1
        elif says_none(headline.title):
            self.empty_sections += 1
        elif rank == NOT_A_FINDING:
            self.not_findings += 1
        elif rank is not None and not _COUNT.match(headline.title):
            aside = headline.rank is None and rank == UNRANKED and not scope.beside_tiers
            self.entries.append(Entry(rank, _finding(node, headline, rank, fields), node, scope.recap, aside))


def _is_finding_heading(node: Node) -> bool:
    """`### Naming issues` is a finding if it has a severity field of its own."""
    if not node.section or node.section.role != "findings" or len(node.section.name.split()) < 2:
        return False
    return sum(_severity(child) is not None for child in node.children) == 1


def _only_groups(node: Node, listed: bool) -> bool:
    """A file's name or a category above findings, or a sentence that leads up to them."""
    if node.kind == "text":
        return False
    subheadings = [child for child in node.children if child.kind == "heading" and not field_of(child.text)]
    numbered = any(re.match(r"\W*(?:\w+[ -]?)?\d", child.text) for child in subheadings)
    listing = bool(node.children) and all(
        child.kind in ("bullet", "number") and not field_of(child.text) for child in node.children
    )
    return listed and (numbered or (listing and is_place(node.text) and not locate(node.text)[1]))


def _outweighs(inner: Scan, node: Node, headline: Headline, scope: Scope, listed: bool) -> bool:
    """Whether the findings are inside a node and not the node itself."""
    if headline.rank is not None:
        return any(entry.node.kind == "heading" and entry.rank != UNRANKED for entry in inner.entries)
    if not listed or _only_groups(node, listed):
        return True
    ranked = any(entry.rank != UNRANKED and not entry.recap for entry in inner.entries)
    return scope.rank == UNRANKED and (ranked or _says_nothing_found(node))


def _says_nothing_found(node: Node) -> bool:
    return node.kind == "heading" and bool(node.children) and says_none(node.children[0].text)


def _headline(node: Node, scope: Scope) -> Headline | None:
    """None for a node that cannot be a finding."""
    if node.kind == "row":
        return read_row(node.text, node.header)
    own_field = field_of(node.text)
    if own_field and node.kind != "heading" and not any(field_of(child.text) for child in node.children):
        return Headline(None, "", read_headline(node.text).title) if scope.rank is not None else None
    headline = read_headline(node.text)
    stated = (rank for line in (node, *_parts(node)) if (rank := _severity(line)) is not None)
    if headline.rank is None or own_field:
        headline = replace(headline, rank=next(stated, None))
    if headline.rank is None and scope.rank == UNRANKED and node.text.lstrip("*")[:1] in EMOJI:
        return replace(headline, rank=rank_of(node.text))
    prose = node.kind == "text" and not own_field and not _starts_with_tag(node.text)
    return replace(headline, rank=None) if prose else headline


def _starts_with_tag(text: str) -> bool:
    return rank_of(text) is not None or "|" in text or is_place(text.split()[0])


def _severity(node: Node) -> int | None:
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


def _fields(node: Node) -> dict[str, str]:
    found = (field_of(part.text) for part in (node, *_parts(node)))
    return dict(reversed([pair for pair in found if pair]))


def _field(fields: dict[str, str], names: tuple[str, ...]) -> str:
    return next((value for name in names for key, value in fields.items() if key.startswith(name) and value), "")


def _finding(node: Node, headline: Headline, rank: int, fields: dict[str, str]) -> Finding:
    first_line = node.children[0].text if node.children else ""
    places = [locate(text) for text in (_field(fields, _PLACE_FIELDS), node.text, first_line)]
    file, line = max(places, key=lambda place: (bool(place[1]), bool(place[0])))
    if not line and (number := re.match(r"\D{0,3}(\d{1,7})", _field(fields, ("line",)))):
        line = int(number[1])
    title = headline.title
    if not title or is_place(title) or field_of(node.text):
        title = plain(_field(fields, _TITLE_FIELDS) or first_line) or title
    return Finding(None if rank == UNRANKED else rank, one_line(title), headline.label, file, line)


def _regroup(nodes: list[Node]) -> list[Node]:
    """Puts the fields that follow a finding at its own depth under it. A repeated first field starts the next."""
    grouped: list[Node] = []
    for node in _without_introductions(nodes):
        last = grouped[-1] if grouped else None
        if last and _belongs_to(node, last):
            last.children.append(node)
        else:
            grouped.append(replace(node, children=list(node.children)))
    return grouped


def _without_introductions(nodes: list[Node]) -> Iterator[Node]:
    """Frees the list that a section's opening sentences hold."""
    opening = True
    for node in nodes:
        if opening and node.kind == "text" and not field_of(node.text) and not _starts_with_tag(node.text):
            yield replace(node, children=[])
            yield from node.children
            opening = not node.children
        else:
            opening = False
            yield node


def _belongs_to(node: Node, last: Node) -> bool:
    if node.section or last.section or {node.kind, last.kind} & {"heading", "row"} or node.kind == "lead":
        return False
    own, theirs = field_of(node.text), field_of(last.text)
    if not own:
        return last.kind == "number" and node.kind == "bullet" and read_headline(node.text).rank is None
    if theirs:
        return own[0] != theirs[0]
    starts_record = node.kind == "number" or (last.kind == "text" and node.kind != "text")
    tagged = own[0] == "suggestion" and read_headline(last.text).rank is not None and node.kind == last.kind
    return not starts_record and not tagged


def _entry_style(nodes: list[Node]) -> str | None:
    """The kind of node that a section lists its findings with; the other nodes explain them."""
    kinds = [
        node.kind
        for node in nodes
        if not node.section and (node.kind != "text" or (field_of(node.text) and node.children))
    ]
    return "heading" if "heading" in kinds else next(iter(kinds), None)
