"""Pairs two readings of one report, so that a reworded finding keeps its identity."""

from collections.abc import Sequence

from evidence.reports import Finding, same_finding


def pair_findings(old: Sequence[Finding], new: Sequence[Finding]) -> list[int | None]:
    """For each new finding, the index of the old one that it rewords. No old one is given twice."""
    pairs: list[int | None] = [None] * len(new)
    free = dict(enumerate(old))
    for is_same in (lambda a, b: (a.title, a.file, a.line) == (b.title, b.file, b.line), same_finding):
        for position, finding in enumerate(new):
            if pairs[position] is None:
                pairs[position] = next((index for index, other in free.items() if is_same(other, finding)), None)
                free.pop(pairs[position], None)  # type: ignore[arg-type]
    return pairs
