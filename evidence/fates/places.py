"""Whether an edit is at a finding's place, or to what it names."""

from __future__ import annotations

from collections.abc import Sequence

from evidence.fates.events import Edit, Hunk
from evidence.fates.matching import DETAIL_WEIGHT, Index
from evidence.fates.terms import is_name, terms_of
from evidence.fates.watches import LIKELY, PLAIN, SAME_FILE, UNTOUCHED, Watch, WatchedReport, watches_of

# Later edits touch the same lines for reasons of their own.
MAX_PROMPTS = 2
MAX_EDITS = 40
# Distances in lines.
AT_THE_LINE = 2
NEAR_THE_LINE = 10
SMALL_EDIT_LINES = 10
# The weight of the terms that an edit shares with a finding.
SOME_WORDS = 1.5
MANY_WORDS = 2.5


def weigh_edit(edit: Edit, reports: Sequence[WatchedReport], index: Index) -> None:
    """Adds it to the evidence of each recent finding that is in its file, or names no file."""
    recent = watches_of(
        report for report in reports if report.since.prompts <= MAX_PROMPTS and report.since.edits <= MAX_EDITS
    )
    in_the_file = [watch for watch in recent if watch.is_in(edit.path)]
    without_a_file = [watch for watch in recent if not watch.file]
    if not in_the_file and not without_a_file:
        return
    changed = terms_of(edit.changed)
    for watch in without_a_file:
        _strengthen(watch, _without_a_file(watch, changed, _shared(watch, changed, index)))

    distances = [_distance(watch, edit.hunks) for watch in in_the_file]
    nearest = min((distance for distance in distances if distance is not None), default=0)
    likeliest = _likeliest(in_the_file, edit, index) if None in distances else None
    for watch, distance in zip(in_the_file, distances, strict=True):
        shared = _shared(watch, changed, index)
        if distance is not None:
            _strengthen(watch, _by_place(distance, shared, is_nearest=distance == nearest))
            watch.evidence.drift += _drift(watch, edit.hunks)
        elif shared >= MANY_WORDS or watch is likeliest:
            _strengthen(watch, PLAIN)
        else:
            _strengthen(watch, _by_words(shared))


def _strengthen(watch: Watch, strength: int) -> None:
    watch.evidence.edit = max(watch.evidence.edit, strength)


def _likeliest(in_the_file: list[Watch], edit: Edit, index: Index) -> Watch | None:
    """Where no lines can be compared, a small edit is for the one finding that shares clearly more words with it."""
    is_small = edit.changed.count("\n") <= SMALL_EDIT_LINES
    if len(in_the_file) > 1 and (edit.hunks or not is_small):
        return None
    terms = terms_of(f"{edit.changed} {edit.around}") - terms_of(edit.path)
    best, *others = sorted(in_the_file, key=lambda watch: _shared(watch, terms, index), reverse=True)
    second_most = _shared(others[0], terms, index) if others else 0
    return best if _shared(best, terms, index) > 2 * second_most else None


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
    """In lines, to the nearest hunk. None where the finding or the edit has no line."""
    if not watch.line or not hunks:
        return None
    line = watch.line + watch.evidence.drift
    return min(max(hunk.start - line, line - hunk.last, 0) for hunk in hunks)


def _drift(watch: Watch, hunks: Sequence[Hunk]) -> int:
    """How far the hunks above a finding move its line."""
    line = (watch.line or 0) + watch.evidence.drift
    return sum(hunk.added - hunk.removed for hunk in hunks if hunk.last < line)
