"""Chooses the one list of findings to count, where a report gives them several times over."""

import re
from collections import defaultdict
from dataclasses import replace

from evidence.reports.entries import Entry, Scan, Scope
from evidence.reports.outline import Node
from evidence.reports.results import Finding
from evidence.reports.severity import UNRANKED
from evidence.reports.statements import says_none

_ID_LETTERS = {"C": 0, "H": 1, "M": 2, "L": 3}


def scan(root: Node) -> Scan:
    result = Scan()
    result.read(root, Scope())
    return result


def indexed_findings(root: Node, body: list[Entry]) -> list[Finding] | None:
    """The entries of the Findings Index; None where there is none, or it settles nothing."""
    index = next((node for node in root.walk() if node.section and node.section.role == "index"), None)
    if not index:
        return None
    listed, lines = Scan(counts_fixed=True), _index_lines(index)
    listed.read(replace(index, children=lines), Scope(UNRANKED))
    if listed.uncountable_tier or listed.bundles:
        return None
    findings = _ranked_by_letter(_index_findings(listed.entries))
    if any(finding.severity is not None for finding in findings):
        return _with_places(findings, body)
    empty = listed.empty_sections or [says_none(line.text) for line in lines if not line.section] == [True]
    if listed.not_findings or (empty and not findings):
        return findings
    return None if any(entry.rank != UNRANKED for entry in body) else findings or None


def _index_lines(index: Node) -> list[Node]:
    """The index ends at its verdict, or where a deeper heading begins the report's body."""
    lines: list[Node] = []
    begun = entered = False
    for node in index.children:
        role = node.section.role if node.section else None
        if role in ("recap", "findings") and begun:
            break
        if node.kind == "heading" and role != "closed" and entered:
            break
        lines.extend([replace(node, children=[]), *node.children] if role == "recap" else [node])
        entered = entered or any(map(_is_entry_line, lines[-1:]))
        begun = begun or entered or (role != "recap" and (node.kind != "text" or "|" in node.text))
    return lines


def _is_entry_line(node: Node) -> bool:
    return node.kind in ("bullet", "number", "row") or (node.kind == "text" and bool(node.children))


def _index_findings(entries: list[Entry]) -> list[Finding]:
    """Beside ranked entries, a line with neither a severity nor an id is a remark."""
    if all(entry.rank == UNRANKED for entry in entries):
        return [entry.finding for entry in entries]
    return [entry.finding for entry in entries if entry.rank != UNRANKED or entry.finding.label]


def _ranked_by_letter(findings: list[Finding]) -> list[Finding]:
    """Ids such as H1 and M2 are severities, unless one letter numbers them all."""
    letters = [re.sub(r"-?\d+", "", finding.label) for finding in findings]
    if any(f.severity is not None for f in findings) or len(set(letters)) < 2 or set(letters) - _ID_LETTERS.keys():
        return findings
    return [replace(finding, severity=_ID_LETTERS[letter]) for finding, letter in zip(findings, letters, strict=True)]


def _with_places(findings: list[Finding], body: list[Entry]) -> list[Finding]:
    """An index seldom gives lines; the details with the same id do."""
    places = {entry.finding.label: entry.finding for entry in body if entry.finding.label and entry.finding.line}
    return [
        replace(finding, file=detail.file, line=detail.line)
        if not finding.line and (detail := places.get(finding.label))
        else finding
        for finding in findings
    ]


def listed_findings(entries: list[Entry]) -> list[Finding]:
    """The findings of a report without an index. Summaries and unranked lists count where nothing better exists."""
    ranked = [entry for entry in entries if not entry.aside]
    detailed = [entry for entry in ranked if not entry.recap]
    summarised = _fullest([entry for entry in ranked if entry.recap and entry.finding.label])
    unranked = [entry for entry in entries if entry.aside]
    if len(summarised) > len(detailed):
        detailed = summarised
    return _ranked_by_letter([entry.finding for entry in _fullest(detailed or ranked or unranked)])


def _fullest(entries: list[Entry]) -> list[Entry]:
    """A table and the details repeat each other, so each severity takes the longest of its lists."""
    lists: dict[int, dict[str, dict[object, Entry]]] = defaultdict(lambda: defaultdict(dict))
    for entry in entries:
        finding = entry.finding
        form = entry.node.kind if entry.node.kind in ("row", "heading") and entry.rank != UNRANKED else "line"
        key = finding.label or (finding.title.lower(), finding.file, finding.line)
        lists[entry.rank][form].setdefault(key, entry)
    chosen = {id(entry) for forms in lists.values() for entry in max(forms.values(), key=len).values()}
    return [entry for entry in entries if id(entry) in chosen]
