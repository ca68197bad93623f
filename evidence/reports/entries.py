"""Finds the entries of an outline that are findings."""

import re
from dataclasses import dataclass, field, replace

from evidence.reports.bundles import is_bundle, members_of, states_several
from evidence.reports.details import fields_of, finding_at, headline_of
from evidence.reports.grouping import entry_style, only_groups, regroup
from evidence.reports.locations import locate
from evidence.reports.outline import Node
from evidence.reports.results import Finding
from evidence.reports.severity import NOT_A_FINDING, UNRANKED
from evidence.reports.statements import says_none
from evidence.reports.tables import names_findings
from evidence.reports.tags import Headline, is_settled, read_headline

_COUNT = re.compile(
    r"\d+\s*(?:$|[(|/·—–;]|, |- |(?:\w+ )?(?:findings?|issues?|items?)\b)|(?:issues|findings)\W*\d*$", re.I
)

_LEGEND = re.compile(r"\W*P0\W*[:=—–].{1,200}\bP1\W{0,3}[:=—–].{1,200}\bP2\W{0,3}[:=—–]")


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
    in_index: bool = False  # an index keeps the entries marked as fixed, and may run several together on a line
    entries: list[Entry] = field(default_factory=list)
    settled: int = 0  # findings marked as fixed
    not_findings: int = 0  # entries ranked as improvements or information
    bundles: int = 0  # lines that stand for several findings
    empty_sections: int = 0  # tiers or lists of findings that say "None"
    uncountable: bool = False  # a section holds prose that cannot be split into findings
    uncountable_tier: bool = False

    def read(self, holder: Node, scope: Scope) -> None:
        nodes = regroup(holder.children)
        style = entry_style(nodes) if scope.rank is not None else None
        beside_tiers = any(node.section and node.section.role == "tier" for node in nodes)
        for node in nodes:
            if node.section:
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
        elif "improvement" in node.section.name and role == "closed":
            self._read_improvements(node)
        elif role == "tier":
            self._read_list(node, replace(scope, rank=node.section.rank))
        elif role != "closed":
            self._read_list(node, replace(scope, rank=UNRANKED if scope.rank is None else scope.rank))

    def _read_improvements(self, node: Node) -> None:
        """An improvement is no finding, unless its author gave it a P code."""
        inner = Scan(self.in_index)
        inner.read(node, Scope())
        self.entries += [entry for entry in inner.entries if re.match(r"\W*P[0-3]\b", entry.node.text)]
        self.not_findings += len(node.children)

    def _read_list(self, node: Node, scope: Scope) -> None:
        before = (len(self.entries), self.settled, self.empty_sections)
        opening = node.rest or (node.children[0].text if node.children else "")
        empty = says_none(opening) or bool(re.search(r"\((?:0|none)(?: found)?\)|: 0$|^\W*found 0", node.text, re.I))
        self.read(node, replace(scope, rank=None) if empty and scope.rank != UNRANKED else scope)
        self.empty_sections += empty
        if before == (len(self.entries), self.settled, self.empty_sections) and not _COUNT.match(opening):
            self._read_prose(node, scope)

    def _read_prose(self, node: Node, scope: Scope) -> None:
        paragraphs = [child for child in regroup(node.children) if child.kind == "text"]
        paragraphs = [Node("text", node.rest, node.level)] if node.rest else paragraphs
        if node.rest and states_several(node.text):
            self.bundles += 1
            return
        located = [paragraph for paragraph in paragraphs if locate(paragraph.text)[1]]
        if scope.rank == UNRANKED and not located:
            self.uncountable |= bool(paragraphs) and not scope.recap and not scope.beside_tiers
        elif located or len(paragraphs) == 1:
            for paragraph in located or paragraphs:
                self._add(paragraph, read_headline(paragraph.text), scope)
        elif paragraphs and not scope.recap:
            self.uncountable = self.uncountable_tier = True

    def _read_node(self, node: Node, scope: Scope, *, listed: bool) -> None:
        if not (headline := headline_of(node, scope.rank)):
            return self.read(node, replace(scope, rank=None))
        if node.kind == "row":
            scope = replace(scope, recap=scope.recap or not (listed or names_findings(node.header)))
        inner = Scan(self.in_index)
        if node.kind == "heading" or headline.rank is None:
            inner.read(node, replace(scope, rank=scope.rank if listed and only_groups(node) else None))
        if _outweighs(inner, node, headline, scope, listed):
            return self._absorb(inner)
        if _LEGEND.match(node.text):
            return self.read(node, scope)
        if self.in_index and headline.rank is not None and (members := members_of(node.text)):
            for member in members:
                self._add(Node("bullet", member, node.level), replace(read_headline(member), rank=headline.rank), scope)
        elif headline.rank is not None or listed:
            self._add(node, headline, scope)
        return None

    def _absorb(self, inner: "Scan") -> None:
        self.entries += inner.entries
        self.settled += inner.settled
        self.not_findings += inner.not_findings
        self.bundles += inner.bundles
        self.empty_sections += inner.empty_sections
        self.uncountable |= inner.uncountable
        self.uncountable_tier |= inner.uncountable_tier

    def _add(self, node: Node, headline: Headline, scope: Scope) -> None:
        fields = fields_of(node)
        rank = scope.rank if headline.rank is None else headline.rank
        if not self.in_index and (is_settled(node.text) or is_settled(fields.get("status", ""))):
            self.settled += 1
        elif is_bundle(node.text):
            self.bundles += 1
        elif says_none(headline.title) and not headline.label:
            self.empty_sections += 1
        elif rank == NOT_A_FINDING:
            self.not_findings += 1
        elif rank is not None and not _is_count(node, headline):
            aside = headline.rank is None and rank == UNRANKED and not scope.beside_tiers
            self.entries.append(Entry(rank, finding_at(node, headline, rank, fields), node, scope.recap, aside))


def _outweighs(inner: Scan, node: Node, headline: Headline, scope: Scope, listed: bool) -> bool:
    """Whether the findings are inside a node and not the node itself."""
    if headline.rank is not None:
        if node.kind == "heading" and re.match(r"P\d \w", node.text) and only_groups(node):
            return True
        nested = (entry for entry in inner.entries if entry.rank != UNRANKED and not entry.recap)
        return any(
            entry.node.kind == "heading" or entry.finding.label not in ("", headline.label)
            for entry in nested
            if not headline.label
        )
    if not listed or only_groups(node):
        return True
    ranked = any(entry.rank != UNRANKED and (not entry.recap or entry.node.kind == "row") for entry in inner.entries)
    return scope.rank == UNRANKED and (ranked or _says_nothing_found(node))


def _says_nothing_found(node: Node) -> bool:
    return node.kind == "heading" and bool(node.children) and says_none(node.children[0].text)


def _is_count(node: Node, headline: Headline) -> bool:
    """A line such as `P1: 2`."""
    return not headline.label and bool(_COUNT.match(headline.title) or not (headline.title or node.children))
