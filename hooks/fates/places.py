"""Whether an edit is at a finding's place, or to what it names."""

from __future__ import annotations

from collections.abc import Sequence

from hooks.fates.events import Edit, Hunk
from hooks.fates.matching import DETAIL_WEIGHT, Index
from hooks.fates.terms import is_name, terms_of
from hooks.fates.watches import LIKELY, PLAIN, SAME_FILE, UNTOUCHED, Watch, WatchedReport

# Later edits touch the same lines for reasons of their own.
MAX_PROMPTS = 2
MAX_EDITS = 40
AT_THE_LINE = 2
NEAR_THE_LINE = 10
SMALL_EDIT_LINES = 10
SOME_WORDS = 1.5
MANY_WORDS = 2.5


def weigh_edit(edit: Edit, reports: Sequence[WatchedReport], index: Index) -> None:
    watches = []
    for report in reports:
        if report.since.prompts <= MAX_PROMPTS and report.since.edits <= MAX_EDITS:
            watches += [watch for watch in report.watches if not watch.file or watch.is_in(edit.path)]
    if not watches:
        return
    changed = terms_of(edit.changed)
    distances = [_distance(watch, edit.hunks) for watch in watches]
    nearest = min((distance for distance in distances if distance is not None), default=0)
    likeliest = _likeliest([watch for watch in watches if watch.file], edit, index) if None in distances else None
    for watch, distance in zip(watches, distances, strict=True):
        shared = _shared(watch, changed, index)
        if not watch.file:
            strength = _without_a_file(watch, changed, shared)
        elif distance is None:
            strength = PLAIN if shared >= MANY_WORDS or watch is likeliest else _by_words(shared)
        else:
            strength = _by_place(distance, shared, is_nearest=distance == nearest)
        watch.evidence.edit = max(watch.evidence.edit, strength)
        watch.evidence.drift += _drift(watch, edit.hunks)


def _likeliest(in_the_file: list[Watch], edit: Edit, index: Index) -> Watch | None:
    """Where no lines can be compared, a small edit is for the one finding that shares clearly more words with it."""
    if not in_the_file or (len(in_the_file) > 1 and (edit.hunks or edit.changed.count("\n") > SMALL_EDIT_LINES)):
        return None
    terms = terms_of(f"{edit.changed} {edit.around}") - terms_of(edit.path)
    ranked = sorted(in_the_file, key=lambda watch: -_shared(watch, terms, index))
    best, second = [*(_shared(watch, terms, index) for watch in ranked[:2]), 0][:2]
    return ranked[0] if best > 2 * second else None


def _by_place(distance: int, shared: float, *, is_nearest: bool) -> int:
    if distance == 0 or (distance <= NEAR_THE_LINE and shared >= MANY_WORDS):
        return PLAIN
    if distance <= AT_THE_LINE and is_nearest:
        return PLAIN
    return _by_words(shared)


def _by_words(shared: float) -> int:
    return LIKELY if shared >= SOME_WORDS else SAME_FILE


def _without_a_file(watch: Watch, changed: set[int], shared: float) -> int:
    names = [term for term in watch.title_terms if is_name(term)]
    if names and changed.issuperset(names) and shared >= MANY_WORDS + SOME_WORDS:
        return PLAIN
    return LIKELY if shared >= SOME_WORDS else UNTOUCHED


def _shared(watch: Watch, terms: set[int], index: Index) -> float:
    in_title, in_detail = terms.intersection(watch.title_terms), terms.intersection(watch.detail_terms)
    return index.weight_of(in_title) + DETAIL_WEIGHT * index.weight_of(in_detail)


def _distance(watch: Watch, hunks: Sequence[Hunk]) -> int | None:
    if not watch.file or not watch.line or not hunks:
        return None
    line = watch.line + watch.evidence.drift
    return min(max(hunk.start - line, line - (hunk.start + hunk.removed - 1), 0) for hunk in hunks)


def _drift(watch: Watch, hunks: Sequence[Hunk]) -> int:
    if not watch.file or not watch.line:
        return 0
    line = watch.line + watch.evidence.drift
    return sum(hunk.added - hunk.removed for hunk in hunks if hunk.start + hunk.removed <= line)
