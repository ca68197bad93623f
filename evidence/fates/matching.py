"""Which findings a piece of text is about, by the words and names that it shares with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from functools import cached_property
from math import sqrt

from evidence.fates.terms import is_name, terms_of
from evidence.fates.watches import Watch

# A word that only one finding has in its title weighs 1.
NAME_WEIGHT = 2.0  # a name in code
DETAIL_WEIGHT = 0.45  # a word of a finding's detail
UNKNOWN_WORD = 0.6  # a word that no finding has
RARE_WORD = 0.8  # one shared word of this weight is enough in a text of one or two
# A fit is the weight that a text and a title share, relative to their sizes. A size is a total weight, within these.
MIN_SIZE = 3
MAX_TITLE_SIZE = 8
MIN_FIT = 0.3
ELSEWHERE = 0.6  # the share of a fit that counts, for a text that names another finding's file, and not this one's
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
        weight = self[term] = rarity * NAME_WEIGHT if is_name(term) else rarity
        return weight


class Index:
    """Findings by their words. A finding's number is its place in `watches`."""

    def __init__(self, watches: Sequence[Watch]) -> None:
        self.watches = watches
        self._files = [watch.file_name for watch in watches]
        self._file_names = set(self._files) - {""}

    def weight_of(self, terms: Iterable[int]) -> float:
        return sum(map(self._weights.__getitem__, terms))

    def fits(self, text: str) -> dict[int, float]:
        """How well it fits each finding, by number. A fit of 1 is about that of a finding's own title."""
        return self._fits(text, terms_of(text))

    def about(self, readings: Sequence[str], least: float = MIN_FIT) -> dict[int, float]:
        """The findings that any one of these is about. The first is the whole text, and the others are its parts."""
        whole, *parts = readings
        found = self._explaining(whole, least)
        if any(fit >= QUOTED for fit in found.values()):
            return found
        for part in parts:
            for number, fit in self._explaining(part, least).items():
                found[number] = max(fit, found.get(number, 0))
        return found

    def _explaining(self, text: str, least: float) -> dict[int, float]:
        """The finding that fits best and its repeats, then those that fit the words which it leaves over."""
        terms = terms_of(text)
        found: dict[int, float] = {}
        explained: set[int] = set()
        for _ in range(MAX_SUBJECTS):
            fits = self._fits(text, terms, explained)
            best = max(fits, key=fits.__getitem__, default=None)
            if best is None or fits[best] < least:
                break
            for number, fit in fits.items():
                if fit >= least and self._repeats(number, best, fits):
                    found.setdefault(number, fit)
            explained.update(self.watches[best].title_terms, self.watches[best].detail_terms)
        return found

    def _repeats(self, number: int, best: int, fits: dict[int, float]) -> bool:
        if fits[best] >= QUOTED or _are_apart(self.watches[number], self.watches[best]):
            return fits[number] >= ALMOST * fits[best]
        return fits[number] >= NEARLY * fits[best]

    def _fits(self, text: str, terms: set[int], explained: Set[int] = frozenset()) -> dict[int, float]:
        known = (self._holders.keys() & terms) - explained
        is_short = len(terms) <= 2
        if len(known) < 2 and not is_short:
            return {}
        shared: dict[int, float] = {}
        share_several = set()
        for term in known:
            weight = self._weights[term]
            for number, share in self._holders[term]:
                if number in shared:
                    share_several.add(number)
                shared[number] = shared.get(number, 0) + weight * share

        fits = {}
        size = max(self.weight_of(terms), MIN_SIZE)
        named_files = {name for name in self._file_names if name in text}
        for number, weight in shared.items():
            if number in share_several or (is_short and weight >= RARE_WORD):
                fits[number] = weight / sqrt(size * self._sizes[number])
                if named_files and self._files[number] and self._files[number] not in named_files:
                    fits[number] *= ELSEWHERE
        return fits

    # Each report that arrives makes a new index, and most are replaced before they are asked anything.
    @cached_property
    def _holders(self) -> dict[int, list[tuple[int, float]]]:
        """For each term, the findings that hold it, and how much it counts in each."""
        holders = defaultdict(list)
        for number, watch in enumerate(self.watches):
            for terms, share in ((watch.title_terms, 1), (watch.detail_terms, DETAIL_WEIGHT)):
                holder = (number, share)
                for term in terms:
                    holders[term].append(holder)
        return holders

    @cached_property
    def _weights(self) -> _Weights:
        return _Weights(self._holders)

    @cached_property
    def _sizes(self) -> list[float]:
        return [min(max(self.weight_of(watch.title_terms), MIN_SIZE), MAX_TITLE_SIZE) for watch in self.watches]


def _are_apart(first: Watch, second: Watch) -> bool:
    if not first.file or not second.file:
        return False
    if not first.is_in(second.file):
        return True
    return bool(first.line and second.line and abs(first.line - second.line) > APART_LINES)
