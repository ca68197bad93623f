"""Stores a report's findings. One that is read again, in whatever words, keeps its id, and with it its mark."""

from __future__ import annotations

from collections.abc import Sequence

from evidence import reports
from evidence.faults import pair_findings
from evidence.models import Evidence, Finding, Run
from evidence.totals.findings import as_reported, standing_marks
from evidence.totals.runs import release_findings
from evidence.totals.session_log import SessionLog
from evidence.wire.kinds import ReportedFinding

# A marked finding that a report no longer has is remembered in its verdict's row. A later reading may find it again.
DROPPED = "dropped"
_DROPPED_FIELDS = ("id", "severity", "title", "label", "file", "line")


def replace_findings(log: SessionLog, run: Run, verdict: Evidence, reported: Sequence[ReportedFinding]) -> None:
    release_findings(log, verdict)
    stored = list(log.findings(verdict))
    pairs = pair_with_stored(stored, reported)
    former_ids = _reclaim(log, run, {n: reported[n] for n, finding in enumerate(pairs) if finding is None})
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
            values |= {"id": former_ids.get(position), "stated_convergence": item["convergence"]}
        if detail := item.get("detail"):
            values["detail"] = detail
        if finding:
            log.set(finding, **values)
        else:
            log.add_finding(verdict, **values)
    kept = set(map(id, pairs))
    if gone := [finding for finding in stored if id(finding) not in kept]:
        marks = standing_marks(log)
        remember_dropped(log, verdict, [finding for finding in gone if finding.pk in marks])
    for finding in gone:
        log.remove_finding(verdict, finding)


def dropped_from(verdict: Evidence) -> list[Finding]:
    return [Finding(**fields) for fields in verdict.context.get(DROPPED, [])]


def remember_dropped(log: SessionLog, verdict: Evidence, findings: Sequence[Finding]) -> None:
    if entries := [{name: getattr(finding, name) for name in _DROPPED_FIELDS} for finding in findings]:
        log.set_context(verdict, **{DROPPED: [*verdict.context.get(DROPPED, []), *entries]})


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


def _reclaim(log: SessionLog, run: Run, new: dict[int, ReportedFinding]) -> dict[int, int]:
    """The ids that new findings had before, by position. An older reader took a resumed agent's turns for one run."""
    ids: dict[int, int] = {}
    for turn in log.turns.get(run.run_id) or [run]:
        if turn.verdict and (dropped := turn.verdict.context.get(DROPPED)):
            positions = [position for position in new if position not in ids]
            pairs = pair_with_stored(dropped_from(turn.verdict), [new[n] for n in positions])
            ids |= {position: finding.pk for position, finding in zip(positions, pairs, strict=True) if finding}
            log.set_context(turn.verdict, **{DROPPED: [old for old in dropped if old["id"] not in ids.values()]})
    return ids


def _plain(item: ReportedFinding) -> reports.Finding:
    return reports.Finding(**{name: value for name, value in item.items() if name != "url"})
