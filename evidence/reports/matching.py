"""Tells when two agents made the same finding."""

from collections.abc import Sequence
from dataclasses import replace

from evidence.reports.results import Finding


def same_finding(a: Finding, b: Finding) -> bool:
    return a.title.lower() == b.title.lower() or (bool(a.line) and (a.file, a.line) == (b.file, b.line))


def convergence(review: Sequence[tuple[str, Finding]]) -> list[int]:
    return [len({agent for agent, other in review if same_finding(finding, other)}) for _, finding in review]


def with_convergence(own: Sequence[Finding], merged: Sequence[Finding]) -> list[Finding]:
    return [replace(f, convergence=next((m.convergence for m in merged if same_finding(f, m)), None)) for f in own]
