"""Stores a report's findings. One that is read again, in whatever words, keeps its id, and with it its mark."""

from __future__ import annotations

from collections.abc import Sequence

from evidence import reports
from evidence.faults import pair_findings
from evidence.models import Evidence, Finding
from evidence.totals.findings import as_reported
from evidence.totals.runs import release_findings
from evidence.totals.session_log import SessionLog
from evidence.wire.kinds import ReportedFinding


def replace_findings(log: SessionLog, verdict: Evidence, reported: Sequence[ReportedFinding]) -> None:
    release_findings(log, verdict)
    stored = list(log.findings(verdict))
    pairs = pair_with_stored(stored, reported)
    for position, (item, finding) in enumerate(zip(reported, pairs, strict=True)):
        values = {
            "position": position,
            "severity": item["severity"],
            "title": item["title"],
            "label": item["label"],
            "file": item["file"],
            "line": item["line"],
        }
        if finding is None:
            log.add_finding(verdict, detail=item.get("detail", ""), stated_convergence=item["convergence"], **values)
        else:
            log.set(finding, detail=item.get("detail") or finding.detail, **values)
    kept = set(map(id, pairs))
    for finding in stored:
        if id(finding) not in kept:
            log.remove_finding(verdict, finding)


def pair_with_stored(stored: Sequence[Finding], reported: Sequence[ReportedFinding]) -> list[Finding | None]:
    """For each reported finding, the stored one that it repeats or rewords."""
    if not stored:
        return [None] * len(reported)
    pairs = pair_findings([as_reported(finding) for finding in stored], [_plain(item) for item in reported])
    return [None if index is None else stored[index] for index in pairs]


def take_convergence(log: SessionLog, verdict: Evidence, merged: Sequence[ReportedFinding]) -> None:
    """A synthesis renumbers and rewords an agent's findings, and says how many agents made each."""
    for item, finding in zip(merged, pair_with_stored(log.findings(verdict), merged), strict=True):
        if finding and item["convergence"]:
            log.set(finding, stated_convergence=item["convergence"])


def reported_again(findings: Sequence[Finding]) -> list[ReportedFinding]:
    return [
        ReportedFinding(
            severity=finding.severity,
            title=finding.title,
            detail=finding.detail,
            label=finding.label,
            file=finding.file,
            line=finding.line,
            convergence=finding.stated_convergence,
        )
        for finding in sorted(findings, key=lambda finding: finding.position)
    ]


def _plain(item: ReportedFinding) -> reports.Finding:
    return reports.Finding(**item)
