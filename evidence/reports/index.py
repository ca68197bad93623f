"""Reads a report's Findings Index, which outranks its other lists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from evidence.reports.details import headline_of, starts_with_tag
from evidence.reports.entries import Entry, Scan, Scope
from evidence.reports.outline import Node
from evidence.reports.results import Finding
from evidence.reports.selection import ranked_by_letter
from evidence.reports.severity import UNRANKED
from evidence.reports.wording import says_none

_LISTED = ("bullet", "number", "row")


def indexed_findings(root: Node, body: list[Entry]) -> list[Finding] | None:
    """The entries of the first index that settles the counts. One without severities gives way to details with them."""
    unranked = None
    for index in _indexes(root):
        if (findings := _read(index)) is None:
            continue
        if not findings or any(finding.severity is not None for finding in findings):
            return with_details(findings, body)
        unranked = unranked or findings
    if unranked is None or any(entry.rank != UNRANKED for entry in body):
        return None
    return with_details(unranked, body)


def _indexes(holder: Node) -> Iterator[Node]:
    """A bare index heading owns the tiers that follow it at its own level."""
    for position, node in enumerate(holder.children, 1):
        if node.role == "index":
            following = (holder.children[later] for later in range(position, len(holder.children)))
            yield replace(node, children=node.children or list(takewhile(lambda n: n.role == "tier", following)))
        yield from _indexes(node)


def _read(index: Node) -> list[Finding] | None:
    listed, lines = Scan(in_index=True), _index_lines(index)
    listed.read(replace(index, children=lines), Scope(UNRANKED))
    if listed.uncountable_tier or listed.bundles:
        return None
    findings = ranked_by_letter([entry.finding for entry in _without_remarks(listed.entries)])
    empty = listed.empty_sections or [says_none(line.text) for line in lines if not line.section] == [True]
    return findings if findings or empty or listed.not_findings else None


def _index_lines(index: Node) -> list[Node]:
    """The index ends at its verdict, or where a deeper heading begins the report's body."""
    lines: list[Node] = []
    ids: set[str] = set()
    begun = entered = judged = False
    for node in index.children:
        role = node.role
        if (role in ("recap", "findings") and begun) or (judged and node.kind == "heading" and not role):
            break
        own_ids = _ranked_ids(node.children)
        if node.kind == "heading" and role != "closed" and entered and not (ids and own_ids and not ids & own_ids):
            break
        introduces = role == "recap" or (bool(own_ids) and _is_remark(node))
        lines.extend([replace(node, children=[]), *node.children] if introduces else [node])
        ids |= own_ids | _ranked_ids([node])
        judged = judged or (role == "recap" and node.kind == "label")
        entered = entered or any(map(_is_entry_line, lines[-1:]))
        begun = begun or entered or (role != "recap" and (node.kind != "text" or starts_with_tag(node.text)))
    return lines


def _ranked_ids(nodes: list[Node]) -> set[str]:
    headlines = (headline_of(node, None) for node in nodes if node.kind in _LISTED)
    return {line.label for line in headlines if line and line.label and line.rank is not None}


def _is_remark(node: Node) -> bool:
    """A note or a legend, which does not own the entries that follow it."""
    return node.kind == "text" or bool(node.rest and node.role == "closed")


def _is_entry_line(node: Node) -> bool:
    return node.kind in _LISTED or (node.kind == "text" and bool(node.children))


def _without_remarks(entries: list[Entry]) -> list[Entry]:
    """Beside ranked entries, a line needs a severity or an id. Beside entries with ids, a paragraph needs one."""
    if all(entry.rank == UNRANKED for entry in entries):
        return entries
    with_ids = any(entry.finding.label and entry.node.kind in _LISTED for entry in entries)
    return [
        entry
        for entry in entries
        if entry.finding.label or (entry.rank != UNRANKED and not (with_ids and entry.node.kind in ("text", "lead")))
    ]


def with_details(findings: Sequence[Finding], body: list[Entry]) -> list[Finding]:
    """An index seldom gives lines or explanations. The details do: by id or title, or else in the same order."""
    fullest: dict[str, Finding] = {}
    for entry in sorted(body, key=lambda entry: len(entry.finding.detail) + bool(entry.finding.line)):
        fullest[entry.finding.label] = fullest[entry.finding.title.lower()] = entry.finding
    titles = {finding.title for finding in findings}
    reworded = [entry.finding for entry in body if entry.finding.title not in titles and not entry.recap]
    in_order = [finding.severity for finding in reworded[: len(findings)]] == [f.severity for f in findings]
    completed = []
    for position, finding in enumerate(findings):
        full = fullest.get(finding.label or finding.title.lower(), finding)
        if in_order and not finding.label:
            full = reworded[position]
        placed = full if full.line and not finding.line else finding
        completed.append(
            replace(finding, file=placed.file, line=placed.line, detail=max(finding.detail, full.detail, key=len))
        )
    return completed
