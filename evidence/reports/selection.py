"""Chooses the one list of findings to count, where a report gives them several times over."""

import re
from collections import defaultdict
from dataclasses import replace

from evidence.reports.entries import Entry, Scan, Scope
from evidence.reports.outline import Node
from evidence.reports.results import Finding
from evidence.reports.severity import UNRANKED

_ID_LETTERS = {"C": 0, "H": 1, "M": 2, "L": 3}


def scan(root: Node) -> Scan:
    result = Scan()
    result.read(root, Scope())
    return result


def ranked_by_letter(findings: list[Finding]) -> list[Finding]:
    """Ids such as H1 and M2 are severities, unless one letter numbers them all."""
    letters = [re.sub(r"-?\d+", "", finding.label) for finding in findings]
    if any(f.severity is not None for f in findings) or len(set(letters)) < 2 or set(letters) - _ID_LETTERS.keys():
        return findings
    return [replace(finding, severity=_ID_LETTERS[letter]) for finding, letter in zip(findings, letters, strict=True)]


def listed_findings(entries: list[Entry]) -> list[Finding]:
    """The findings of a report without an index. Summaries and unranked lists count where nothing better exists."""
    ranked = [entry for entry in entries if not entry.aside]
    detailed = [entry for entry in ranked if not entry.recap]
    summarised = _fullest([entry for entry in ranked if entry.recap and entry.finding.label])
    unranked = [entry for entry in entries if entry.aside]
    if len(summarised) > len(detailed):
        detailed = summarised
    return ranked_by_letter([entry.finding for entry in _fullest(detailed or ranked or unranked)])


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
