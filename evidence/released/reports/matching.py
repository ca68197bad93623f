"""`evidence.reports.matching`, over `evidence.faults`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from evidence.faults import group_faults, pair_findings
from evidence.faults.likeness import NEARBY_LINES as NEARBY_LINES
from evidence.faults.likeness import SAME_FUNCTION_LINES as SAME_FUNCTION_LINES
from evidence.reports.results import Finding

SHARED_NEARBY, SHARED_IN_FILE, SHARED_ANYWHERE = 0.2, 0.5, 0.6


def same_finding(a: Finding, b: Finding) -> bool:
    return group_faults([("one", a), ("another", b)]) == [1, 1]


def convergence(review: Sequence[tuple[str, Finding]]) -> list[int]:
    """For each finding of one review, how many agents made it."""
    faults = group_faults(review)
    agents = defaultdict(set)
    for (agent, _), fault in zip(review, faults, strict=True):
        agents[fault].add(agent.lower())
    return [len(agents[fault]) for fault in faults]


def with_convergence(own: Sequence[Finding], merged: Sequence[Finding]) -> list[Finding]:
    """An agent's findings, each with the convergence of its match among its `findings.json` entries."""
    counts = [None if index is None else merged[index].convergence for index in pair_findings(merged, own)]
    return [replace(finding, convergence=count) for finding, count in zip(own, counts, strict=True)]
