"""Groups the findings of one review into faults."""

from collections.abc import Sequence
from statistics import fmean

from evidence.faults.likeness import Likeness, are_apart
from evidence.findings import Finding

# A reviewer that lists two findings says that they differ, so they must be this alike, and at one place.
SAID_TWICE = 3.0
# Two groups join on their likest pair, but only if they are this alike on average. That stops chains of near misses.
ALIKE_ON_AVERAGE = 0.7
_SAMPLE = 6


def group_faults(review: Sequence[tuple[str, Finding]]) -> list[int]:
    """A fault number for each (reviewer, finding). Faults are numbered from 1, in order of their first finding."""
    if len(review) < 2:
        return [1] * len(review)
    # Runs are stored in whatever order they arrive, and the faults must not depend on that.
    order = sorted(range(len(review)), key=lambda position: _sort_key(*review[position]))
    groups = _Groups([review[position] for position in order])
    groups.join_alike()
    group_at = dict(zip(order, groups.group_of, strict=True))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(group_at[position], len(numbers) + 1) for position in range(len(review))]


def _sort_key(reviewer: str, finding: Finding) -> tuple[object, ...]:
    return finding.title, finding.file, finding.line or 0, finding.detail, str(finding.severity), reviewer


class _Groups:
    def __init__(self, review: Sequence[tuple[str, Finding]]) -> None:
        self._reviewers = [reviewer.lower() for reviewer, _ in review]
        self._findings = [finding for _, finding in review]
        self._likeness = Likeness(self._findings)
        self._members = {position: [position] for position in range(len(review))}
        self.group_of = list(range(len(review)))

    def join_alike(self) -> None:
        """The likest pairs first."""
        pairs = [(-self._likeness.between(a, b), a, b) for a, b in self._likeness.likely_pairs()]
        for negated, a, b in sorted(pairs):
            if -negated < 1:
                break
            kept, joining = sorted((self.group_of[a], self.group_of[b]), key=lambda group: -len(self._members[group]))
            if kept != joining and self._belong_together(self._members[kept], self._members[joining]):
                for position in self._members.pop(joining):
                    self.group_of[position] = kept
                    self._members[kept].append(position)

    def _belong_together(self, ours: list[int], theirs: list[int]) -> bool:
        likenesses = []
        for a in ours[:_SAMPLE]:
            for b in theirs[:_SAMPLE]:
                likenesses.append(self._likeness.between(a, b))
                is_a_repeat = likenesses[-1] >= SAID_TWICE and not are_apart(self._findings[a], self._findings[b])
                if self._reviewers[a] == self._reviewers[b] and not is_a_repeat:
                    return False
        return fmean(likenesses) >= ALIKE_ON_AVERAGE
