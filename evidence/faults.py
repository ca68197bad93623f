"""Tells which findings are the same problem. Nothing here needs Django; docs/score.md gives the method.

A finding becomes weighted terms: the stems of its words, and the names in the code that it speaks of. Those decide
whether two are alike. Their places and severities only change how much it takes.
"""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from statistics import fmean

from evidence.findings import MAX_DETAIL_LENGTH, MAX_TITLE_LENGTH, Finding, without_places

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

MAX_TEXT = 20_000
DETAIL_WEIGHT = 0.7
# Of each word in a name such as `loadUser`, beside the whole name.
PART_WEIGHT = 0.6
# As if the review had this many more findings, so that a word is not common merely because two findings share it.
UNSEEN_FINDINGS = 4
# As if each finding had this many more words of its own, so that one word in common proves little of two short titles.
UNSEEN_WORDS = 4

_FILLER = """a about after all also already an and any are as at be because been before being both bug but by can could
    did do does doesn don each for from has have here how if in instead into is isn issue it its itself just like may
    might missing more must no nor not of on one only or other potential problem rather same should since so some still
    such than that the their them then there these they this those through to too two up very via was were what when
    where whether which while who why will with without won would"""
# The usual kinds of fault, each with the words that reviewers have for it.
_KINDS = {
    "null": "null nil none undefined npe dereference nullable",
    "race": "race concurrent concurrency atomic simultaneous toctou lock mutex synchronize",
    "leak": "leak close release dispose unclosed",
    "injection": "injection sanitize unsanitized escape unescaped interpolate concatenate parameterize xss untrusted",
    "sql": "sql query queries",
    "unused": "unused dead unreachable unreferenced",
    "duplicate": "duplicate repeated copy identical redundant twice",
    "crash": "throw raise exception crash panic",
    "falsy": "falsy truthy truthiness falsey",
    "inverted": "inverted reversed swapped opposite backwards",
    "typo": "typo misspelled misspelt spelling",
    "ignored": "swallow silently ignore suppress discard",
    "stale": "stale outdated obsolete",
    "secret": "secret credential password",
}
# Chinese and Japanese have no spaces, so each pair of their characters stands for a word.
# These two are slow to compile, so that waits for their first use.
_NAME, _PAIR = r"[^\W\u3040-\u9fff]+", r"(?=([\u3040-\u9fff]{2}))"
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_A-Za-z\d]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ments?|ness|ity|ing|ated?|ates|ies|ied|ed|es|e|(?<!s)s|ly|y)$")
_STEM_LENGTH = 7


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
        self._vectors = _vectors(findings)
        self._titles = [terms_of(without_places(finding.title)) for finding in findings]

    def between(self, first: int, second: int) -> float:
        """1 or more where they seem to be one fault."""
        a, b = self._findings[first], self._findings[second]
        needed = _needed_at_their_places(a, b)
        if needed <= IN_ONE_FUNCTION and self._have_one_title(first, second):
            return IDENTICAL
        if 3 in (a.severity, b.severity) and {a.severity, b.severity} & {0, 1}:
            needed = max(needed, ACROSS_SEVERITIES)
        ours, theirs = self._vectors[first], self._vectors[second]
        cosine = math.fsum(ours[term] * theirs[term] for term in ours.keys() & theirs.keys())
        return cosine / (needed * ENOUGH_IN_COMMON)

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


def same_file(a: str, b: str) -> bool:
    """One reviewer may give the full path and another only its end."""
    return a == b or a.endswith(f"/{b}") or b.endswith(f"/{a}")


def _are_apart(a: Finding, b: Finding) -> bool:
    is_in_another_file = a.file and b.file and not same_file(a.file, b.file)
    return bool(is_in_another_file or (a.line and b.line and abs(a.line - b.line) > NEARBY_LINES))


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


def _vectors(findings: Sequence[Finding]) -> list[dict[str, float]]:
    """A vector for each finding, at most 1 long. A term that many of them use says little about any one."""
    vectors = [_terms(finding.title, finding.detail) for finding in findings]
    users = Counter(term for vector in vectors for term in vector)
    size = len(findings) + UNSEEN_FINDINGS
    rarity = {term: math.log(1 + size / count) for term, count in users.items()}
    unseen = math.sqrt(UNSEEN_WORDS) * math.log(1 + size)
    weighted = []
    for vector in vectors:
        weights = {term: weight * rarity[term] for term, weight in vector.items()}
        length = math.hypot(unseen, *weights.values())
        weighted.append({term: weight / length for term, weight in weights.items()})
    return weighted


@lru_cache(maxsize=1024)
def terms_of(text: str) -> frozenset[str]:
    """The terms of any text, unweighted. That of a name in code holds an underscore."""
    return frozenset(dict(_weighted(text[:MAX_TEXT])))


def _weighted(text: str) -> list[tuple[str, float]]:
    names = re.findall(_NAME, text) + ([] if text.isascii() else re.findall(_PAIR, text))
    return [term for name in dict.fromkeys(names) for term in _terms_of_name(name)]


@lru_cache(maxsize=1024)
def _terms(title: str, detail: str) -> dict[str, float]:
    terms: dict[str, float] = {}
    for text, weight in ((detail[:MAX_DETAIL_LENGTH], DETAIL_WEIGHT), (title[:MAX_TITLE_LENGTH], 1.0)):
        for term, share in _weighted(without_places(text)):
            terms[term] = max(weight * share, terms.get(term, 0))
    return terms


@lru_cache(maxsize=16384)
def _terms_of_name(name: str) -> list[tuple[str, float]]:
    parts = [part.lower() for part in _NAME_PART.findall(name)]
    stems = [_stem(part) for part in parts if part not in _FILLER_WORDS and (len(part) > 1 or part.isdigit())]
    if len(parts) > 1:
        return [("_".join(parts), 1.0), *((stem, PART_WEIGHT) for stem in stems)]
    return [(_KIND_OF_STEM.get(stem, stem), 1.0) for stem in stems]


def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM_LENGTH]


_FILLER_WORDS = frozenset(_FILLER.split())
_KIND_OF_STEM = {_stem(word): _stem(kind) for kind, words in _KINDS.items() for word in words.split()}
