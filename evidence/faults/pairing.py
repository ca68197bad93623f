"""Pairs two readings of one report, so that a reworded finding keeps its identity."""

from collections import defaultdict
from collections.abc import Sequence

from evidence.faults.likeness import Likeness, same_file
from evidence.findings import Finding

# What each adds to the likeness of two findings' words. None is enough alone: ids and positions get reused.
SAME_LABEL, SAME_LINE, SAME_POSITION = 0.55, 0.55, 0.3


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
    likeness = Likeness([*old, *new])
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
