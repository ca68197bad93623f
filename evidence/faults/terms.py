"""Turns a finding into weighted terms: the stems of its words, and the names in the code that it speaks of."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from evidence.findings import MAX_DETAIL_LENGTH, MAX_TITLE_LENGTH, Finding, without_places

Terms = dict[str, float]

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
_NAME = re.compile(r"[^\W\u3040-\u9fff]+")
_PAIR = re.compile(r"(?=([\u3040-\u9fff]{2}))")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_A-Za-z\d]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ments?|ness|ity|ing|ated?|ates|ies|ied|ed|es|e|(?<!s)s|ly|y)$")
_STEM_LENGTH = 7


def weighted_terms(findings: Sequence[Finding]) -> list[Terms]:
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
    return frozenset(term for term, _ in _weighted(text[:MAX_TEXT]))


def _weighted(text: str) -> list[tuple[str, float]]:
    names = _NAME.findall(text) + ([] if text.isascii() else _PAIR.findall(text))
    return [term for name in dict.fromkeys(names) for term in _terms_of_name(name)]


@lru_cache(maxsize=1024)
def _terms(title: str, detail: str) -> Terms:
    terms: Terms = {}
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
