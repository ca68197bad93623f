"""How alike two findings are. What they say decides; their places and severities only change how much it takes."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence

from evidence.faults.terms import cosine, terms_of, weighted_terms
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

# Up to this many findings, every pair is compared. Past it, each is compared with those that share its rarest terms.
_SMALL_REVIEW = 30
_KEY_TERMS, _USERS_OF_A_TERM, _CANDIDATES = 12, 24, 12


class Likeness:
    """Compares findings by their positions in one list."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self._findings = findings
        self._vectors = weighted_terms(findings)

    def between(self, first: int, second: int) -> float:
        """1 or more where they seem to be one fault."""
        a, b = self._findings[first], self._findings[second]
        needed = _needed_at_their_places(a, b)
        if needed <= IN_ONE_FUNCTION and _have_one_title(a, b):
            return IDENTICAL
        if 3 in (a.severity, b.severity) and {a.severity, b.severity} & {0, 1}:
            needed = max(needed, ACROSS_SEVERITIES)
        return cosine(self._vectors[first], self._vectors[second]) / (needed * ENOUGH_IN_COMMON)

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


def same_file(a: str, b: str) -> bool:
    """One reviewer may give the full path and another only its end."""
    return a == b or a.endswith(f"/{b}") or b.endswith(f"/{a}")


def are_apart(a: Finding, b: Finding) -> bool:
    """Whether they point at different code."""
    if a.file and b.file and not same_file(a.file, b.file):
        return True
    return bool(a.line and b.line and abs(a.line - b.line) > NEARBY_LINES)


def _have_one_title(a: Finding, b: Finding) -> bool:
    """The same words in any order, or three or more and a word besides."""
    shorter, longer = sorted((terms_of(without_places(a.title)), terms_of(without_places(b.title))), key=len)
    if not shorter:
        return bool(a.title) and a.title == b.title
    return shorter <= longer and len(longer) - len(shorter) <= (1 if len(shorter) > 2 else 0)


def _needed_at_their_places(a: Finding, b: Finding) -> float:
    if not a.file or not b.file:
        return IN_ONE_FUNCTION
    if not same_file(a.file, b.file):
        return IN_ONE_FUNCTION if _names_file_of(a, b) or _names_file_of(b, a) else IN_DIFFERENT_FILES
    if not a.line or not b.line:
        return IN_ONE_FUNCTION
    if abs(a.line - b.line) <= NEARBY_LINES:
        return ON_THE_SAME_LINES
    return IN_ONE_FUNCTION if abs(a.line - b.line) <= SAME_FUNCTION_LINES else FAR_APART


def _names_file_of(a: Finding, b: Finding) -> bool:
    """A fault such as a duplicate has several places, and each reviewer may put another first."""
    name = b.file.rpartition("/")[2]
    return not a.file.endswith(name) and name in f"{a.title} {a.detail}"
