"""Tells when two agents made the same finding."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from evidence.reports.locations import without_places
from evidence.reports.results import MAX_TITLE_LENGTH, Finding

NEARBY_LINES = 3
# The share of title words that two findings need in common, by how close they are.
SHARED_NEARBY, SHARED_IN_FILE, SHARED_ANYWHERE = 0.2, 0.5, 0.6
SAME_FUNCTION_LINES = 30
# A finding is compared with at most this many others for each of its rarest words, so cost grows linearly.
_CANDIDATES_A_KEY = 24
_KEY_WORDS = 10
_FILLER = re.compile(
    r"an?|the|in|on|of|to|is|are|be|for|and|or|with|by|at|as|it|its|from|that|this|when|via|but|can|has"
    r"|no|not|missing|tests?|should|does|will"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ing|ated?|ates|ed|es|e|s|ly)$")


def same_finding(a: Finding, b: Finding) -> bool:
    return _likeness(a, b) > 0


def convergence(review: Sequence[tuple[str, Finding]]) -> list[int]:
    """For each finding of one review, how many agents made it."""
    authors: dict[Finding, set[str]] = defaultdict(set)
    for agent, finding in review:
        authors[finding].add(agent.lower())
    findings = list(authors)
    agreeing = [set(names) for names in authors.values()]
    if len(set().union(*agreeing)) > 1:
        _add_peers(findings, list(authors.values()), agreeing)
    sizes = dict(zip(findings, map(len, agreeing), strict=True))
    return [sizes[finding] for _, finding in review]


def _add_peers(findings: list[Finding], authors: list[set[str]], agreeing: list[set[str]]) -> None:
    index = _Index(findings)
    for ours, finding in enumerate(findings):
        for theirs in index.candidates(finding):
            if not authors[theirs] <= agreeing[ours] and same_finding(finding, findings[theirs]):
                agreeing[ours] |= authors[theirs]
                agreeing[theirs] |= authors[ours]


def with_convergence(own: Sequence[Finding], merged: Sequence[Finding]) -> list[Finding]:
    """An agent's findings, each with the convergence of its best match among its `findings.json` entries."""
    index = _Index(merged)
    return [replace(finding, convergence=_best_convergence(finding, merged, index)) for finding in own]


def _best_convergence(finding: Finding, merged: Sequence[Finding], index: "_Index") -> int | None:
    # Synthesis renumbers and rewords, but these are one agent's findings, so less likeness is enough.
    scored = [(_likeness(finding, merged[i], leniency=0.2), -i) for i in index.candidates(finding)]
    likeness, position = max(scored, default=(0, 0))
    return merged[-position].convergence if likeness else None


def _likeness(a: Finding, b: Finding, leniency: float = 0) -> float:
    """0 for different findings, and more the more alike they are."""
    in_file = bool(a.file and b.file)
    if in_file and not _same_file(a.file, b.file):
        return 0
    ours, theirs = _words(a.title), _words(b.title)
    common = len(ours & theirs)
    share = 2 * common / (len(ours) + len(theirs)) if common else 0
    if in_file and a.line and b.line:
        if a.line == b.line:
            return 1 + share
        if abs(a.line - b.line) > SAME_FUNCTION_LINES:
            return 0
        needed = SHARED_NEARBY if abs(a.line - b.line) <= NEARBY_LINES else SHARED_ANYWHERE
    else:
        needed = SHARED_IN_FILE if in_file else SHARED_ANYWHERE
    return share if share >= needed - leniency else 0


def _same_file(a: str, b: str) -> bool:
    """One agent may give the full path and another only its end."""
    return a == b or a.endswith(f"/{b}") or b.endswith(f"/{a}")


@lru_cache(maxsize=4096)
def _words(title: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", without_places(title[:MAX_TITLE_LENGTH]).lower())
    return frozenset(_ENDING.sub("", word) for word in words if not _FILLER.fullmatch(word)) or frozenset(title.split())


class _Index:
    """Finds the findings worth comparing with one: those near it, and those that share its rarer words."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self._size = len(findings)
        self._positions: dict[object, list[int]] = defaultdict(list)
        for position, finding in enumerate(findings if self._size > _CANDIDATES_A_KEY else ()):
            for key in (*_words(finding.title), _words(finding.title), *_line_keys(finding, 0)):
                self._positions[key].append(position)

    def candidates(self, finding: Finding) -> set[int]:
        if self._size <= _CANDIDATES_A_KEY:
            return set(range(self._size))
        shared = (word for word in _words(finding.title) if word in self._positions)
        rarest = sorted(shared, key=lambda word: (len(self._positions[word]), word))
        keys = (*rarest[:_KEY_WORDS], _words(finding.title), *_line_keys(finding, NEARBY_LINES))
        return {position for key in keys for position in islice(self._positions.get(key, ()), _CANDIDATES_A_KEY)}


def _line_keys(finding: Finding, reach: int) -> Iterator[tuple[str, int]]:
    if finding.file and finding.line:
        name = finding.file.rpartition("/")[2]
        yield from ((name, line) for line in range(finding.line - reach, finding.line + reach + 1))
