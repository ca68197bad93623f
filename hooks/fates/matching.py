"""Which findings a piece of text is about, by the words and names that it shares with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from math import sqrt

from hooks.fates.terms import is_name, terms_of
from hooks.fates.watches import Watch

NAME_WEIGHT = 2.0
DETAIL_WEIGHT = 0.45
UNKNOWN_WORD = 0.6
MIN_FIT = 0.3
ELSEWHERE = 0.6  # for a text that names another finding's file, and not this one's
# A text is also about the findings that fit nearly as well as the best: reviewers repeat one another.
NEARLY = 0.7
ALMOST = 0.95  # the same, where the text quotes the best one's title, or the two are at different places
QUOTED = 0.9
APART_LINES = 40
MAX_SUBJECTS = 4


class _Weights(dict[int, float]):
    """A word that most findings hold is the subject of the review, and tells none from another."""

    def __init__(self, holders: Mapping[int, Sized]) -> None:
        self.holders = holders

    def __missing__(self, term: int) -> float:
        count = len(self.holders.get(term, ()))
        rarity = 1 / sqrt((count + 1) / 2) if count else UNKNOWN_WORD
        self[term] = rarity * (NAME_WEIGHT if is_name(term) else 1)
        return self[term]


class Index:
    def __init__(self, watches: Sequence[Watch]) -> None:
        self.watches = watches
        self.files = [watch.file.rpartition("/")[2] for watch in watches]
        self.file_names = set(self.files) - {""}
        self.holders: dict[int, list[tuple[int, float]]] = defaultdict(list)
        for number, watch in enumerate(watches):
            for terms, share in ((watch.title_terms, 1), (watch.detail_terms, DETAIL_WEIGHT)):
                for term in terms:
                    self.holders[term].append((number, share))
        self.weights = _Weights(self.holders)
        self.sizes = [min(max(self.weight_of(watch.title_terms), 3), 8) for watch in watches]

    def weight_of(self, terms: Iterable[int]) -> float:
        return sum(map(self.weights.__getitem__, terms))

    def fits(self, text: str) -> dict[int, float]:
        """By each finding's place in `watches`. A fit of 1 is about that of a finding's own title."""
        return self._fits(text, terms_of(text))

    def about(self, readings: Sequence[str], least: float = MIN_FIT) -> dict[int, float]:
        """The findings that any one of these is about. The first is the whole text, and the others are its parts."""
        found: dict[int, float] = {}
        for text in readings:
            for number, fit in self._explaining(text, least).items():
                found[number] = max(fit, found.get(number, 0))
            if max(found.values(), default=0) >= QUOTED and text is readings[0]:
                break
        return found

    def _explaining(self, text: str, least: float) -> dict[int, float]:
        """The finding that fits best and its repeats, then those that fit the words which it leaves over."""
        terms = terms_of(text)
        found: dict[int, float] = {}
        explained: set[int] = set()
        for _ in range(MAX_SUBJECTS):
            fits = self._fits(text, terms, explained)
            best = max(fits, key=lambda number: fits[number], default=None)
            if best is None or fits[best] < least:
                break
            for number, fit in fits.items():
                is_close = fits[best] < QUOTED and not _are_apart(self.watches[number], self.watches[best])
                if fit >= max(least, (NEARLY if is_close else ALMOST) * fits[best]):
                    found.setdefault(number, fit)
            explained.update(self.watches[best].title_terms, self.watches[best].detail_terms)
        return found

    def _fits(self, text: str, terms: set[int], explained: Set[int] = frozenset()) -> dict[int, float]:
        shared: dict[int, float] = defaultdict(float)
        counts: dict[int, int] = defaultdict(int)
        for term in (terms & self.holders.keys()) - explained:
            for number, share in self.holders[term]:
                shared[number] += self.weights[term] * share
                counts[number] += 1
        if not shared:
            return {}
        size = max(self.weight_of(terms), 3)
        named_files = {name for name in self.file_names if name in text}
        fits = {}
        for number, weight in shared.items():
            if counts[number] > 1 or (len(terms) <= 2 and weight >= 0.8):
                is_elsewhere = named_files and self.files[number] and self.files[number] not in named_files
                fits[number] = weight / sqrt(size * self.sizes[number]) * (ELSEWHERE if is_elsewhere else 1)
        return fits


def _are_apart(first: Watch, second: Watch) -> bool:
    if not first.file or not second.file:
        return False
    return not first.is_in(second.file) or bool(
        first.line and second.line and abs(first.line - second.line) > APART_LINES
    )
