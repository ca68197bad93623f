"""Chooses the one list of findings to count, where a report gives them several times over."""

import re
from collections import defaultdict
from dataclasses import replace

from evidence.reports.entries import Entry, Scan, Scope
from evidence.reports.grouping import is_numbered, is_titled_paragraph
from evidence.reports.outline import Node
from evidence.reports.results import Finding
from evidence.reports.severity import UNRANKED

_ID_LETTERS = {"C": 0, "H": 1, "M": 2, "L": 3}


def scan(root: Node) -> Scan:
    result = Scan()
    result.read(root, Scope())
    return result


def listed_findings(entries: list[Entry]) -> list[Finding]:
    return ranked_by_letter([entry.finding for entry in best_list(entries)])


def best_list(entries: list[Entry]) -> list[Entry]:
    """Ranked entries, else a list under Findings, else one that looks like it. A summary counts where it has more."""
    announced = (position for position, entry in enumerate(entries) if _is_announced(entry))
    musings = {id(entry) for entry in entries[: next(announced, 0)] if _is_remark(entry)}  # before the report proper
    ranked = [entry for entry in entries if not entry.aside and id(entry) not in musings]
    detailed = [entry for entry in ranked if not entry.recap]
    summarised = _fullest([entry for entry in ranked if entry.recap and entry.finding.label])
    if len(summarised) > len(detailed):
        return summarised
    unranked = [entry for entry in entries if entry.aside]
    clearest = min(map(_doubt, unranked), default=None)
    unranked = [entry for entry in unranked if _doubt(entry) == clearest]
    if not unranked or (ranked and unranked[0].recap):
        return _fullest(detailed or ranked)
    if not detailed:
        return _fullest(max(ranked, unranked, key=len))
    is_the_main_list = len(unranked) > len(detailed) and (not unranked[0].presumed or is_numbered(unranked[0].node))
    if is_the_main_list and all(map(_is_remark, detailed)):
        return _fullest(unranked + [entry for entry in detailed if not _repeats(entry, unranked)])
    if all(entry.rank == 3 for entry in detailed):
        chosen = set(map(id, _beside_small_ones(unranked, detailed) + detailed))
        return _fullest([entry for entry in entries if id(entry) in chosen])
    return _fullest(detailed)


def _beside_small_ones(unranked: list[Entry], small: list[Entry]) -> list[Entry]:
    """A report may rank only what is minor. Its other findings then each cite a line, under a title or a number."""
    placed = [entry for entry in unranked if entry.finding.line and not _repeats(entry, small)]
    return [entry for entry in placed if is_titled_paragraph(entry.node) or is_numbered(entry.node)]


def _is_announced(entry: Entry) -> bool:
    """It stands in a tier, or unranked under a heading such as "Issues found"."""
    return not entry.presumed and not entry.recap and (entry.aside or not entry.loose)


def _is_remark(entry: Entry) -> bool:
    """A paragraph such as "**Minor:** …", which stands in no list."""
    is_paragraph = entry.node.kind == "text" or (entry.loose and entry.node.kind == "lead")
    return is_paragraph and not entry.finding.label


def _repeats(entry: Entry, others: list[Entry]) -> bool:
    words = set(entry.finding.title.lower().split())
    return any(2 * len(words.intersection(other.finding.title.lower().split())) >= len(words) for other in others[:50])


def _doubt(entry: Entry) -> tuple[bool, int]:
    """Surest is a list that is announced, then one of numbered titles, of numbered lines, and any other."""
    if not entry.presumed:
        return entry.recap, 0
    if not is_numbered(entry.node):
        return entry.recap, 3
    return entry.recap, 2 if entry.node.kind == "number" else 1


def ranked_by_letter(findings: list[Finding]) -> list[Finding]:
    """Ids such as H1 and M2 are severities, unless one letter numbers them all."""
    letters = [re.sub(r"-?\d+", "", finding.label) for finding in findings]
    if any(f.severity is not None for f in findings) or len(set(letters)) < 2 or set(letters) - _ID_LETTERS.keys():
        return findings
    return [replace(finding, severity=_ID_LETTERS[letter]) for finding, letter in zip(findings, letters, strict=True)]


def _fullest(entries: list[Entry]) -> list[Entry]:
    """A table and the details repeat each other, so each severity takes the longest of its lists."""
    lists: dict[int, dict[str, dict[object, Entry]]] = defaultdict(lambda: defaultdict(dict))
    for entry in entries:
        finding, kind = entry.finding, entry.node.kind
        form: str = kind if kind == "row" or (kind == "heading" and entry.rank != UNRANKED) else "line"
        form = "loose" if form == "line" and entry.loose and entry.rank != UNRANKED else form
        key = finding.label or (finding.title.lower(), finding.file, finding.line)
        lists[entry.rank][form].setdefault(key, entry)
    chosen: set[int] = set()
    for forms in lists.values():
        longest = max(forms, key=lambda form: (len(forms[form]), form not in ("row", "loose")))
        chosen.update(map(id, forms[longest].values()))
    return [entry for entry in entries if id(entry) in chosen]
