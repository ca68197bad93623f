"""Walks an outline and collects the entries that may be findings. `selection` chooses which of them count."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from evidence.reports.bundles import is_bundle, members_of
from evidence.reports.details import fields_of, finding_at, headline_of
from evidence.reports.grouping import (
    entry_style,
    holds_findings,
    is_named_a_finding,
    is_numbered,
    is_titled_paragraph,
    is_topic,
    regroup,
)
from evidence.reports.locations import locate, opens_with_place
from evidence.reports.outline import Node
from evidence.reports.results import Finding
from evidence.reports.sections import Section
from evidence.reports.severity import NOT_A_FINDING, SEVERITIES, UNRANKED
from evidence.reports.stance import (
    asks_for_a_change,
    is_cleared,
    is_marked_failed,
    praises,
    signs_of_fault,
    speaks_well,
)
from evidence.reports.tables import names_findings
from evidence.reports.tags import Headline, is_settled, read_headline
from evidence.reports.wording import describes_defect, says_none, says_nothing_serious

_COUNT = re.compile(
    r"\d+\s*(?:$|[(|/·—–;]|, |- |(?:\w+ )?(?:findings?|issues?|items?)\b)|(?:issues|findings)\W*\d*$", re.I
)
_EMPTY_TITLE = re.compile(r"\((?:0|none)(?: found)?\)|[:—–-] (?:0|no \w+)$|^\W*found 0", re.I)
_STILL_OPEN = re.compile(r"[—–:*|-] ?(?:not|partially|partly) (?:addressed|fixed|resolved)\b", re.I)
_FAILING_VERDICT = re.compile(r"\W*(?:(?:spec )?(?:not|non).(?:spec.)?compliant|issues found|changes requested)", re.I)
_LEGEND = re.compile(r"\W*P0\W*[:=—–].{1,200}\bP1\W{0,3}[:=—–].{1,200}\bP2\W{0,3}[:=—–]")


@dataclass(frozen=True, slots=True)
class Entry:
    rank: int
    finding: Finding
    node: Node
    recap: bool  # it stands in a summary, so it probably repeats another
    aside: bool  # it is unranked, in a report that may rank the same thing elsewhere
    presumed: bool = False  # no section or severity calls it a finding: it only looks like one
    loose: bool = False  # it has a severity, of its own, and stands in no tier


class _Candidate(NamedTuple):
    node: Node
    headline: Headline
    position: int  # the number of entries before it


@dataclass(frozen=True)
class Scope:
    """What the sections around a node say about it."""

    rank: int | None = None  # None outside any list of findings
    recap: bool = False
    beside_tiers: bool = False
    file: str = ""


@dataclass
class Scan:
    in_index: bool = False  # an index keeps the entries marked as fixed, and may run several together on a line
    entries: list[Entry] = field(default_factory=list)
    settled: int = 0  # findings marked as fixed
    not_findings: int = 0  # entries that are improvements, information or passed checks
    bundles: int = 0  # lines that stand for several findings
    empty_sections: int = 0  # tiers or lists of findings that say "None"
    uncountable: bool = False  # a section holds prose that cannot be split into findings
    uncountable_tier: bool = False
    remarks: list[Node] = field(default_factory=list)  # the prose outside all entries

    def read(self, holder: Node, scope: Scope) -> None:
        nodes = regroup(holder.children)
        headlines = [None if node.section else headline_of(node, scope.rank) for node in nodes]
        style = entry_style(nodes) if scope.rank is not None else None
        # In a list where some entries have a severity, the others are findings too.
        ranked_kinds = {n.kind for n, line in zip(nodes, headlines, strict=True) if line and line.rank in SEVERITIES}
        has_tiers = any(node.role == "tier" for node in nodes)
        has_numbered_lists = any(node.role == "findings" and is_numbered(node) for node in nodes)
        likely = _likely_findings(nodes, headlines) if style is None and scope.rank not in SEVERITIES else set()
        presumed = []
        for node, headline in zip(nodes, headlines, strict=True):
            if node.section:
                self._read_section(node, node.section, replace(scope, beside_tiers=has_tiers))
            elif not headline or _LEGEND.match(node.text):
                self._read_inside(node, scope, None)
            elif node.children and holds_findings(node, headline):
                rank = scope.rank if node.kind == style else None
                rank = UNRANKED if rank is None and has_numbered_lists and is_numbered(node) else rank
                self._read_inside(node, scope, headline.rank if headline.rank in SEVERITIES else rank)
            elif headline.rank is None and node.kind in ranked_kinds and _is_aside(node, headline, scope):
                self._read_inside(node, scope, None)
            elif headline.rank is not None or node.kind == style:
                self._add(node, headline, scope, beside_ranked=node.kind in ranked_kinds)
            elif node.kind in ranked_kinds and _stands_by_itself(node) and not scope.recap:
                self._add(node, headline, replace(scope, rank=UNRANKED), beside_ranked=True)
            elif id(node) in likely:
                presumed.append(_Candidate(node, headline, len(self.entries)))
            else:
                self._read_inside(node, scope, None)
        if presumed:
            self._presume(presumed, scope)

    def _read_inside(self, node: Node, scope: Scope, rank: int | None) -> None:
        if node.kind in ("heading", "lead", "text") or (scope.recap and node.kind == "bullet"):
            self.remarks.append(node)
        if node.children:
            before = len(self.entries)
            self.read(node, Scope(rank, scope.recap, scope.beside_tiers, locate(node.text)[0] or scope.file))
            # What stands under words of praise are its reasons.
            if len(self.entries) > before and node.kind != "text" and praises(node.text):
                self.entries[before:] = [entry for entry in self.entries[before:] if not entry.presumed]

    def _read_section(self, node: Node, section: Section, scope: Scope) -> None:
        if section.role not in ("closed", "tier"):
            self.remarks.append(node)
        if section.role == "settled":
            self.settled += 1
            self._read_still_open(node, scope)
        elif section.role == "recap":
            lists_findings = section.name.endswith(("findings", "risks", "issues"))
            self.read(node, Scope(UNRANKED if lists_findings else None, recap=True))
        elif section.role == "tier":
            self._read_list(node, replace(scope, rank=section.rank))
        elif section.role != "closed":
            self._read_list(node, replace(scope, rank=UNRANKED if scope.rank is None else scope.rank))
        elif re.search("verif|checked", section.name):
            self._read_failed_checks(node)
        elif re.match(r"no |pass$", section.name):
            self.not_findings += 1
        elif "improvement" in section.name:  # an improvement is no finding, unless its author gave it a P code
            inner = Scan(self.in_index)
            inner.read(node, Scope())
            self.entries += [entry for entry in inner.entries if re.match(r"\W*P[0-3]\b", entry.node.text)]
            self.not_findings += len(node.children)

    def _read_failed_checks(self, node: Node) -> None:
        """They count only where the report lists nothing else."""
        for child in node.children:
            if child.kind != "text" and is_marked_failed(child) and (headline := headline_of(child, UNRANKED)):
                finding = finding_at(child, headline, UNRANKED, fields_of(child))
                self.entries.append(Entry(UNRANKED, finding, child, recap=True, aside=True, presumed=True))

    def _read_still_open(self, node: Node, scope: Scope) -> None:
        """A second review goes through the first one's findings."""
        for child in node.children:
            if _STILL_OPEN.search(child.text) and (headline := headline_of(child, UNRANKED)):
                self._add(child, headline, replace(scope, rank=UNRANKED), beside_ranked=True)

    def _read_list(self, node: Node, scope: Scope) -> None:
        opening = node.rest or (node.children[0].text if node.children else "")
        is_partial = scope.rank == UNRANKED and says_nothing_serious(opening) and any(map(is_numbered, node.walk()))
        is_empty = (says_none(opening) and not is_partial) or bool(_EMPTY_TITLE.search(node.text))
        before = (len(self.entries), self.settled, self.not_findings, self.empty_sections)
        self.empty_sections += is_empty
        self.read(node, replace(scope, rank=None if is_empty else scope.rank, file=locate(node.text)[0] or scope.file))
        after = (len(self.entries), self.settled, self.not_findings, self.empty_sections)
        if before == after and not _COUNT.match(opening):
            self._read_prose(node, scope)

    def _read_prose(self, node: Node, scope: Scope) -> None:
        """A section without a list. Each paragraph that names a line is a finding, and so is a tier's only one."""
        paragraphs = [child for child in regroup(node.children) if child.kind == "text"]
        paragraphs = [Node("text", node.rest, node.level, children=node.children)] if node.rest else paragraphs
        findings = [paragraph for paragraph in paragraphs if locate(paragraph.text)[1]]
        if not findings and len(paragraphs) == 1 and scope.rank != UNRANKED:
            findings = paragraphs
        for paragraph in findings:
            self._add(paragraph, read_headline(paragraph.text), scope)
        if paragraphs and not findings and not scope.recap:
            self.uncountable |= scope.rank != UNRANKED or not scope.beside_tiers
            self.uncountable_tier |= scope.rank != UNRANKED

    def _presume(self, candidates: list[_Candidate], scope: Scope) -> None:
        """A list that nothing announces is one of findings if most of it finds fault, and else it is narration."""
        candidates = [each for each in candidates if not is_settled(each.node.text)]
        standing = [each for each in candidates if not self._is_cleared(each.node, each.headline, UNRANKED)]
        signs = [node.kind == "row" or signs_of_fault(node, line.title) > 0 for node, line, _ in standing]
        # In a list of topics, some of which passed, each entry must find fault by itself.
        is_checklist = len(standing) < len(candidates)
        is_outline = all(node.kind != "number" and is_numbered(node) for node, _, _ in standing) and not is_checklist
        is_faulting = 2 * sum(signs) >= len(standing) or (is_outline and any(signs))
        statements = [node.text for node, line, _ in standing if len(line.title.split()) > 5]
        has_places = any(locate(text)[1] or _opens_with_line(text) for text in statements)
        for (node, headline, position), faults in reversed(list(zip(standing, signs, strict=True))):
            is_likely = is_faulting or is_marked_failed(node)
            if is_checklist and is_topic(node):
                is_likely = (faults and (is_likely or asks_for_a_change(node))) or _points_at_a_line(node)
            if is_likely or (has_places and not is_checklist):
                finding = _placed(finding_at(node, headline, UNRANKED, fields_of(node)), scope)
                recap = scope.recap or (is_numbered(node) and not is_likely)  # it counts only as a last resort
                self.entries.insert(position, Entry(UNRANKED, finding, node, recap, aside=True, presumed=True))

    def _is_cleared(self, node: Node, headline: Headline, rank: int) -> bool:
        if rank != NOT_A_FINDING and (self.in_index or not is_cleared(node, headline.title, ranked=rank != UNRANKED)):
            return False
        self.not_findings += 1
        if node.kind == "lead" and not is_numbered(node) and not opens_with_place(node.text):
            self.remarks.append(node)  # such as a closing "**No changes needed.**"
        return True

    def _add(self, node: Node, headline: Headline, scope: Scope, *, beside_ranked: bool = False) -> None:
        rank = scope.rank if headline.rank is None else headline.rank
        fields = fields_of(node)
        opening = [child.text[:16] for child in node.children[:1] if child.kind == "text"]
        if self.in_index and headline.rank is not None and (members := members_of(node.text)):
            for member in members:
                self._add(Node("bullet", member, node.level), replace(read_headline(member), rank=rank), scope)
        elif not self.in_index and any(map(is_settled, (node.text, fields.get("status", ""), *opening))):
            self.settled += 1
        elif is_bundle(node.text):
            self.bundles += 1
        elif says_none(headline.title) and not headline.label:
            self.empty_sections += 1
        elif rank is not None and not _is_count(node, headline) and not self._is_cleared(node, headline, rank):
            recap = scope.recap or (node.kind == "row" and scope.rank is None and not names_findings(node.header))
            aside = rank == UNRANKED and headline.rank is None and not (scope.beside_tiers or beside_ranked)
            finding = _placed(finding_at(node, headline, rank, fields), scope)
            self.entries.append(Entry(rank, finding, node, recap, aside, loose=scope.rank not in SEVERITIES))


def _likely_findings(nodes: list[Node], headlines: list[Headline | None]) -> set[int]:
    """The ids of the nodes that look like findings. Beside one of them, so does a bullet, or a title with a line."""
    likely, kinds = set(), set()
    for node, headline in zip(nodes, headlines, strict=True):
        if headline and _looks_like_a_finding(node, headline):
            likely.add(id(node))
            kinds.add(node.kind)
    for node in nodes:
        if node.kind in kinds and (node.kind == "bullet" or (node.kind == "heading" and locate(node.text)[1])):
            likely.add(id(node))
    return likely


def _looks_like_a_finding(node: Node, headline: Headline) -> bool:
    if node.kind == "row":
        is_named = bool(node.header and names_findings(node.header) and locate(node.text)[0])
        return is_marked_failed(node) or is_named or opens_with_place(node.text)
    if _FAILING_VERDICT.match(node.text) and not locate(node.text)[1]:
        return False
    if is_numbered(node) or is_named_a_finding(node) or _opens_with_line(node.text) or is_marked_failed(node):
        return not node.text.rstrip("*").endswith(":") or is_numbered(node)
    if any(child.kind == "heading" or child.section for child in node.children):
        return False
    if len(fields_of(node)) > 1:
        return True
    if node.text.rstrip("*").endswith(":") or says_none(node.text):
        return False
    if node.kind == "text":
        return not node.children and bool(locate(node.text)[1]) and asks_for_a_change(node)
    has_place = any(locate(part.text)[1] for part in (node, *node.children[:2]))
    signs = has_place + is_titled_paragraph(node) + asks_for_a_change(node)
    return signs > 1 or (signs == 1 and describes_defect(headline.title))


def _stands_by_itself(node: Node) -> bool:
    return is_numbered(node) or (node.kind == "lead" and _opens_with_line(node.text))


def _points_at_a_line(node: Node) -> bool:
    """Under a topic, a reviewer who cites a line and has no good word for it finds fault there."""
    lines = [part.text for part in (node, *node.walk())]
    return any(locate(line)[1] for line in lines) and not any(map(speaks_well, lines))


def _is_aside(node: Node, headline: Headline, scope: Scope) -> bool:
    """Such as "**Test coverage.** …", among entries that each have a severity."""
    is_bare_topic = is_topic(node) and not is_numbered(node) and not describes_defect(headline.title)
    return is_bare_topic and scope.rank == UNRANKED and node.kind == "lead"


def _opens_with_line(text: str) -> bool:
    return opens_with_place(text) or bool(re.match(r"\W*Lines? \d+[\d–*-]*:", text))


def _placed(finding: Finding, scope: Scope) -> Finding:
    return finding if finding.file or not scope.file else replace(finding, file=scope.file)


def _is_count(node: Node, headline: Headline) -> bool:
    """A line such as `P1: 2`."""
    is_number = _COUNT.match(headline.title) or re.match(r"\W*\w+:\W*\d+ [|(]", node.text)
    return not headline.label and bool(is_number or not (headline.title or node.children))
