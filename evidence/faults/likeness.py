"""Groups the findings of one review into faults, and pairs two readings of one report.

What two findings say decides whether they are alike. Their places and severities only change how much it takes.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean

from evidence.faults.terms import Terms, terms_of, weighted_terms
from evidence.findings import Finding, without_places

# The cosine at which two findings are one fault, when nothing else is known of them.
ENOUGH_IN_COMMON = 0.13
NEARBY_LINES = 3
SAME_FUNCTION_LINES = 30
# How many times as much they need in common, by where they are.
ON_THE_SAME_LINES, IN_ONE_FUNCTION, FAR_APART, IN_DIFFERENT_FILES = 0.55, 1.0, 2.5, 3.5
# The same, when one is serious and the other a nit.
ACROSS_SEVERITIES = 1.8
IDENTICAL = 10.0

# A reviewer that lists two findings says that they differ, so they must be this alike, and at one place.
SAID_TWICE = 3.0
# Two groups join on their likest pair, but only if they are this alike on average. That stops chains of near misses.
ALIKE_ON_AVERAGE = 0.7
_SAMPLE = 6
# What each adds to the likeness of an old and a new finding. None is enough alone: ids and positions get reused.
SAME_LABEL, SAME_LINE, SAME_POSITION = 0.55, 0.55, 0.3

# Up to this many findings, every pair is compared. Past it, each is compared with those that share its rarest terms.
_SMALL_REVIEW = 30
_KEY_TERMS, _USERS_OF_A_TERM, _CANDIDATES = 12, 24, 12


def group_faults(review: Sequence[tuple[str, Finding]]) -> list[int]:
    """A fault number for each (reviewer, finding). Faults are numbered from 1, in order of their first finding."""
    if len(review) < 2:
        return [1] * len(review)
    # Runs are stored in whatever order they arrive, and the faults must not depend on that.
    order = sorted(range(len(review)), key=lambda position: _sort_key(*review[position]))
    reviewers = [review[position][0].lower() for position in order]
    likeness = _Likeness([review[position][1] for position in order])
    group_of = [[position] for position in range(len(review))]
    for negated, a, b in sorted((-likeness.between(a, b), a, b) for a, b in likeness.likely_pairs()):
        if -negated < 1:
            break
        kept, joining = sorted((group_of[a], group_of[b]), key=len, reverse=True)
        if kept is not joining and likeness.belong_together(kept, joining, reviewers):
            kept += joining
            for position in joining:
                group_of[position] = kept
    numbers: dict[int, int] = {}
    return [numbers.setdefault(group[0], len(numbers) + 1) for _, group in sorted(zip(order, group_of, strict=True))]


def _sort_key(reviewer: str, finding: Finding) -> tuple[object, ...]:
    return finding.title, finding.file, finding.line or 0, finding.detail, str(finding.severity), reviewer


def pair_findings(old: Sequence[Finding], new: Sequence[Finding]) -> list[int | None]:
    """For each new finding, the index of the old one that it repeats or rewords. No old one is given twice."""
    unchanged = defaultdict(list)
    for index, finding in reversed(list(enumerate(old))):
        unchanged[finding.title, finding.file, finding.line].append(index)
    pairs: list[int | None] = []
    for finding in new:
        indexes = unchanged[finding.title, finding.file, finding.line]
        pairs.append(indexes.pop() if indexes else None)
    free = set(range(len(old))).difference(pairs)
    if free and None in pairs:
        for _, index, position in sorted(_rewordings(old, new)):
            if index in free and pairs[position] is None:
                pairs[position] = index
                free.remove(index)
    return pairs


def _rewordings(old: Sequence[Finding], new: Sequence[Finding]) -> list[tuple[float, int, int]]:
    """The pairs of an old index and a new position that may be one finding, each after its negated likeness."""
    likeness = _Likeness([*old, *new])
    candidates = {(a, b - len(old)) for a, b in likeness.likely_pairs() if a < len(old) <= b}
    candidates.update((index, index) for index in range(min(len(old), len(new))))
    found = []
    for index, position in candidates:
        before, after = old[index], new[position]
        # A finding's line moves when the code above it changes, so the same words in the same file are enough.
        is_moved = before.title == after.title and same_file(before.file, after.file)
        value = max(likeness.between(index, len(old) + position), is_moved)
        value += SAME_LABEL * bool(before.label and before.label == after.label)
        value += SAME_LINE * bool(before.line and before.line == after.line and same_file(before.file, after.file))
        value += SAME_POSITION * (index == position and before.severity == after.severity)
        if value >= 1:
            found.append((-value, index, position))
    return found


class _Likeness:
    """Compares findings by their positions in one list."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self._findings = findings
        self._vectors = weighted_terms(findings)
        self._titles = [terms_of(without_places(finding.title)) for finding in findings]

    def between(self, first: int, second: int) -> float:
        """1 or more where they seem to be one fault."""
        a, b = self._findings[first], self._findings[second]
        needed = _needed_at_their_places(a, b)
        if needed <= IN_ONE_FUNCTION and self._have_one_title(first, second):
            return IDENTICAL
        if 3 in (a.severity, b.severity) and {a.severity, b.severity} & {0, 1}:
            needed = max(needed, ACROSS_SEVERITIES)
        return cosine(self._vectors[first], self._vectors[second]) / (needed * ENOUGH_IN_COMMON)

    def belong_together(self, ours: list[int], theirs: list[int], reviewers: list[str]) -> bool:
        likenesses = []
        for a, b in product(ours[:_SAMPLE], theirs[:_SAMPLE]):
            likenesses.append(self.between(a, b))
            is_a_repeat = likenesses[-1] >= SAID_TWICE and not _are_apart(self._findings[a], self._findings[b])
            if reviewers[a] == reviewers[b] and not is_a_repeat:
                return False
        return fmean(likenesses) >= ALIKE_ON_AVERAGE

    def likely_pairs(self) -> Iterator[tuple[int, int]]:
        """The pairs worth comparing, earlier position first. Their number grows in proportion to the findings."""
        users: dict[str, list[int]] = defaultdict(list)
        for second, vector in enumerate(self._vectors):
            if len(self._vectors) <= _SMALL_REVIEW:
                yield from ((first, second) for first in range(second))
                continue
            shared: dict[int, float] = defaultdict(float)
            known = [term for term in vector if term in users]
            for term in heapq.nlargest(_KEY_TERMS, known, key=vector.__getitem__):
                for first in users[term][-_USERS_OF_A_TERM:]:
                    shared[first] += vector[term] * self._vectors[first][term]
            for first in heapq.nlargest(_CANDIDATES, shared, key=shared.__getitem__):
                yield first, second
            for term in vector:
                users[term].append(second)

    def _have_one_title(self, first: int, second: int) -> bool:
        """The same words in any order, or three or more and a word besides."""
        shorter, longer = sorted((self._titles[first], self._titles[second]), key=len)
        if not shorter:
            return self._findings[first].title == self._findings[second].title != ""
        return shorter <= longer and len(longer) - len(shorter) <= (1 if len(shorter) > 2 else 0)


def cosine(a: Terms, b: Terms) -> float:
    return math.fsum(a[term] * b[term] for term in a.keys() & b.keys())


def same_file(a: str, b: str) -> bool:
    """One reviewer may give the full path and another only its end."""
    return a == b or a.endswith(f"/{b}") or b.endswith(f"/{a}")


def _are_apart(a: Finding, b: Finding) -> bool:
    """Whether they point at different code."""
    if a.file and b.file and not same_file(a.file, b.file):
        return True
    return bool(a.line and b.line and abs(a.line - b.line) > NEARBY_LINES)


def _needed_at_their_places(a: Finding, b: Finding) -> float:
    if a.file and b.file and not same_file(a.file, b.file):
        return IN_ONE_FUNCTION if _names_file_of(a, b) or _names_file_of(b, a) else IN_DIFFERENT_FILES
    if not (a.file and b.file and a.line and b.line):
        return IN_ONE_FUNCTION
    if abs(a.line - b.line) <= NEARBY_LINES:
        return ON_THE_SAME_LINES
    return IN_ONE_FUNCTION if abs(a.line - b.line) <= SAME_FUNCTION_LINES else FAR_APART


def _names_file_of(a: Finding, b: Finding) -> bool:
    """A fault such as a duplicate has several places, and each reviewer may put another first."""
    name = b.file.rpartition("/")[2]
    return not a.file.endswith(name) and name in f"{a.title} {a.detail}"
