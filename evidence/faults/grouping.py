"""Groups the findings of one review into faults."""

from collections.abc import Sequence

from evidence.reports import Finding, same_finding


def group_faults(review: Sequence[tuple[str, Finding]]) -> list[int]:
    """A fault number for each (reviewer, finding). Faults are numbered from 1, in order of their first finding."""
    firsts: list[Finding] = []
    numbers = []
    for _, finding in review:
        for number, first in enumerate(firsts, 1):
            if same_finding(first, finding):
                numbers.append(number)
                break
        else:
            firsts.append(finding)
            numbers.append(len(firsts))
    return numbers
