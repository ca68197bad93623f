"""Works out what follows for the findings of one review: their marks, their faults and their fates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evidence import reports
from evidence.faults import group_faults, pair_findings
from evidence.models import Event, Evidence, Fate, Finding, Reason, Run, Source
from evidence.totals.session_log import SessionLog
from evidence.wire.records import FATE_BASES, USEFUL

MARKED_USEFUL = "marked_useful"  # an event that is no correction
MARK_EVENTS = frozenset({Event.CORRECTION.value, MARKED_USEFUL})
PERSON = "person"
_FATE_OF_MARK: dict[str, str] = {
    Reason.WRONG.value: Fate.DISMISSED.value,
    Reason.DEPRIORITIZED.value: Fate.DISMISSED.value,
    Reason.ALREADY_FIXED.value: Fate.FIXED.value,
}
_TRUST = {basis: rank for rank, basis in enumerate((*FATE_BASES, PERSON))}
# Between two signs that are trusted alike, that something was done outweighs that it was not.
_STRENGTH = {fate.value: rank for rank, fate in enumerate((Fate.OPEN, Fate.LEFT, Fate.DISMISSED, Fate.FIXED))}


class _Sign(NamedTuple):
    """Evidence of a fate."""

    fate: str = Fate.OPEN.value
    basis: str = ""
    at: float = 0  # of a person's mark

    @property
    def weight(self) -> tuple[bool, int, float, int]:
        is_decided = self.fate in (Fate.FIXED, Fate.DISMISSED)
        return is_decided, _TRUST[self.basis] if self.fate != Fate.OPEN else -1, self.at, _STRENGTH[self.fate]


def standing_marks(log: SessionLog) -> dict[int, Evidence]:
    """The row that marks each finding, by the finding's id."""
    marks = {}
    for row in log.rows:
        if row.event in MARK_EVENTS and isinstance(row.context.get("finding"), int):
            marks[row.context["finding"]] = row
    return marks


def settle_review(log: SessionLog, runs: Sequence[Run], marks: Mapping[int, Evidence]) -> None:
    findings: list[Finding] = []
    signs: dict[int, _Sign] = {}
    for run in runs:
        own = log.findings(run.verdict)
        own.sort(key=lambda finding: finding.position)
        for position, (finding, seen) in enumerate(zip(own, _seen_fates(run, own), strict=True)):
            log.set(finding, run=run, agent=run.agent, ts=run.started_at, source=run.source, position=position)
            signs[id(finding)] = _take_mark(log, finding, marks.get(finding.pk)) or seen
        findings += own
    faults = defaultdict(list)
    for finding, number in zip(findings, group_faults([(f.agent, as_reported(f)) for f in findings]), strict=True):
        faults[number].append(finding)
    for number, fault in faults.items():
        _settle_fault(log, number, fault, signs)
    for run in runs:
        if run.verdict:
            counts = [finding.convergence for finding in log.findings(run.verdict)]
            log.set_context(run.verdict, convergence_avg=round(sum(counts) / len(counts), 2) if counts else None)


def as_reported(finding: Finding) -> reports.Finding:
    f = finding
    return reports.Finding(f.severity, f.title, f.label, f.file, f.line, detail=f.detail)


def _take_mark(log: SessionLog, finding: Finding, row: Evidence | None) -> _Sign | None:
    reason = row.override_reason if row else ""
    log.set(finding, mark="" if reason == USEFUL else reason, is_useful=reason == USEFUL)
    if row and reason in _FATE_OF_MARK:
        return _Sign(_FATE_OF_MARK[reason], PERSON, row.ts.timestamp())
    return None


def _seen_fates(run: Run, findings: Sequence[Finding]) -> list[_Sign]:
    """The laptop may have read another account of the report than the stored one, so positions alone do not tell."""
    signs = [_Sign()] * len(findings)
    if run.source == Source.CI or not run.seen_fates:
        return signs
    seen = {(item["position"], item["title"]): item for item in run.seen_fates}
    told = [seen.pop((position, finding.title), None) for position, finding in enumerate(findings)]
    if seen and None in told:
        spare = sorted(seen.values(), key=lambda item: -item["at"])
        untold = [position for position, item in enumerate(told) if item is None]
        old = [reports.Finding(None, item["title"]) for item in spare]
        new = [reports.Finding(None, findings[position].title) for position in untold]
        for position, index in zip(untold, pair_findings(old, new), strict=True):
            told[position] = None if index is None else spare[index]
    for position, item in enumerate(told):
        if item and item["fate"] != Fate.OPEN:
            signs[position] = _Sign(item["fate"], item["basis"])
    return signs


def _settle_fault(log: SessionLog, number: int, fault: Sequence[Finding], signs: Mapping[int, _Sign]) -> None:
    """Its findings share its best evidenced fate, unless people marked them differently."""
    shared = max((signs[id(finding)] for finding in fault), key=lambda sign: sign.weight)
    speakers: dict[str, Finding] = {}
    for finding in sorted(fault, key=_weakness):
        speakers.setdefault(finding.agent, finding)
    for finding in fault:
        own = signs[id(finding)]
        sign = own if own.basis == PERSON else shared
        log.set(
            finding,
            fault=number,
            is_repeat=speakers[finding.agent] is not finding,
            convergence=finding.stated_convergence or len(speakers),
            fate=sign.fate,
            fate_basis=sign.basis,
        )


def _weakness(finding: Finding) -> tuple[bool, float]:
    """Of a reviewer's findings of one fault, the most severe that stands speaks for the others."""
    return finding.mark == Reason.WRONG, 2.5 if finding.severity is None else finding.severity
