"""Works out what follows for the findings of one review: their marks, their faults and their fates."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evidence.agents import MAIN_PREFIX
from evidence.faults import group_faults, pair_findings
from evidence.findings import Finding as Reported
from evidence.models import MARK_EVENTS, SEPARATED, Evidence, Fate, Finding, Job, Mark, Run, Source
from evidence.totals.findings import as_reported, withdraw
from evidence.totals.runs import reported_findings
from evidence.wire.fields import Record, as_datetime
from evidence.wire.records import FATE_BASES, USEFUL

PERSON, COMMIT, MODEL, TOOL = "person", "commit", "model", "tool"
STATED_BASES = (PERSON, COMMIT, MODEL, TOOL, "check")
_FATE_OF_MARK: dict[str, str] = {
    Mark.WRONG: Fate.DISMISSED.value,
    Mark.DEPRIORITIZED: Fate.DISMISSED.value,
    Mark.NOT_A_FINDING: Fate.DISMISSED.value,
    Mark.ALREADY_FIXED: Fate.FIXED.value,
    Mark.FIXED: Fate.FIXED.value,
    Mark.LEFT: Fate.LEFT.value,
}
# Between two signs that are trusted alike, that something was done outweighs that it was not.
_STRENGTH = (Fate.OPEN, Fate.LEFT, Fate.DISMISSED, Fate.FIXED)


class Marks:
    """What people have said of a session's findings, by the findings' ids."""

    def __init__(self, log: Sequence[Evidence]) -> None:
        self.rows = {row.context.get("finding"): row for row in log if row.event in MARK_EVENTS}
        self.rows.pop(None, None)
        self.separated = {row.context.get("finding") for row in log if row.event == SEPARATED} - {None}

    def __contains__(self, finding_id: object) -> bool:
        return finding_id in self.rows or finding_id in self.separated


class _Sign(NamedTuple):
    """What shows a fate."""

    fate: str = Fate.OPEN.value
    basis: str = ""
    evidence: Record | None = None

    @property
    def weight(self) -> tuple[bool, int, int]:
        return self.fate in (Fate.FIXED, Fate.DISMISSED), FATE_BASES.index(self.basis), _STRENGTH.index(self.fate)


class _Told(NamedTuple):
    finding: Finding
    run: Run
    sign: _Sign
    read_fault: tuple[str, int] | None  # a reading's id, and its number for the fault


def settle_review(runs: Sequence[Run], marks: Marks, *, keeps_details: bool) -> None:
    told: list[_Told] = []
    for run in runs:
        for finding, item, sign in zip(run.listed_findings, reported_findings(run), _signs(run), strict=True):
            reason = marks.rows[finding.pk].override_reason if finding.pk in marks.rows else ""
            finding.mark, finding.is_useful = "" if reason == USEFUL else reason, reason == USEFUL
            finding.is_separate = finding.pk in marks.separated
            fault = -1 - len(told) if item.get("fault") is None else item["fault"]
            read_fault = (run.reading["id"], fault) if run.reading and run.has_read_findings else None
            told.append(_Told(finding, run, sign, read_fault))
    for number, fault_told in enumerate(_faults(told), 1):
        fault_told = _without_echoes(fault_told, marks)
        _settle_fault(number, [one.finding for one in fault_told])
        for one in fault_told:
            sign = _final_sign(one, fault_told, marks)
            one.finding.fate, one.finding.fate_basis = sign.fate, sign.basis
            one.finding.fate_evidence = _shown(sign.evidence) if keeps_details else None
    for run in runs:
        if run.is_readable and reported_findings(run) and not run.listed_findings:
            run.job, run.is_readable, run.status, run.summary = Job.OTHER.value, False, "", ""  # it only summed up
        are_stated = all(finding.is_useful or finding.fate_basis in STATED_BASES for finding in run.listed_findings)
        run.is_rated = run.is_readable and (run.has_read_findings or are_stated)


def _signs(run: Run) -> list[_Sign]:
    """Of each of its findings, before marks and before they share their faults' fates."""
    items = reported_findings(run)
    commits = _seen([item for item in run.seen_fates if item["basis"] == COMMIT], items)
    shown = _seen([item for item in run.seen_fates if item["basis"] != COMMIT and run.source != Source.CI], items)
    signs = []
    for item, commit, seen in zip(items, commits, shown, strict=True):
        read = _Sign()
        # A CI job ends before anyone has had the chance to act.
        if item.get("fate", Fate.OPEN) != Fate.OPEN and (run.source, item["fate"]) != (Source.CI, Fate.LEFT):
            read = _Sign(item["fate"], MODEL, item["evidence"])
        if not run.has_read_findings:
            order = [commit, seen]
        elif run.source == Source.PR:
            order = [commit, seen, read] if seen.basis == TOOL else [commit, read, seen]
        else:
            order = [commit, read]
        signs.append(next((sign for sign in order if sign.fate != Fate.OPEN), _Sign()))
    return signs


def _seen(seen_fates: Sequence[Record], items: Sequence[Record]) -> list[_Sign]:
    """The laptop may have read another account of the report than the stored one, so positions alone do not tell."""
    seen = {(fate["position"], fate["title"]): fate for fate in seen_fates}
    told = [seen.pop((position, item["title"]), None) for position, item in enumerate(items)]
    if seen and None in told:
        spare = sorted(seen.values(), key=lambda fate: -fate["at"])
        untold = [position for position, fate in enumerate(told) if fate is None]
        old = [Reported(None, fate["title"]) for fate in spare]
        new = [Reported(None, items[position]["title"]) for position in untold]
        for position, index in zip(untold, pair_findings(old, new), strict=True):
            told[position] = None if index is None else spare[index]
    return [_Sign(fate["fate"], fate["basis"], fate.get("evidence")) if fate else _Sign() for fate in told]


def _faults(told: Sequence[_Told]) -> list[list[_Told]]:
    """A model's reading says which of its findings are one fault. Their words decide for the rest."""
    keys = [one.read_fault or position for position, one in enumerate(told)]
    firsts: dict[object, _Told] = {}
    for key, one in zip(keys, told, strict=True):
        firsts.setdefault(key, one)
    voices = [one.read_fault[0] if one.read_fault else one.run.reviewer_before_renames for one in firsts.values()]
    numbers: Sequence[int] = range(len(firsts))
    if len(set(voices)) > 1 or not all(one.read_fault for one in told):
        findings = [as_reported(vars(one.finding)) for one in firsts.values()]
        numbers = group_faults(list(zip(voices, findings, strict=True)))
    number_of = dict(zip(firsts, numbers, strict=True))
    faults = defaultdict(list)
    for position, (key, one) in enumerate(zip(keys, told, strict=True)):
        is_alone = one.finding.is_separate or one.finding.mark == Mark.NOT_A_FINDING
        faults[-1 - position if is_alone else number_of[key]].append(one)
    return list(faults.values())


def _without_echoes(fault: Sequence[_Told], marks: Marks) -> list[_Told]:
    """What the main thread repeats of a subagent's report is the subagent's finding alone."""
    starts = [one.run.started_at for one in fault if not one.run.agent.startswith(MAIN_PREFIX)]
    kept = []
    for one in fault:
        if starts and one.run.agent.startswith(MAIN_PREFIX) and min(starts) <= one.run.last_seen:
            one.run.listed_findings.remove(one.finding)
            withdraw(one.run, [one.finding], marks)
        else:
            kept.append(one)
    return kept


def _settle_fault(number: int, fault: Sequence[Finding]) -> None:
    """Of a reviewer's findings of one fault, the most severe that stands speaks for the others."""
    speakers: dict[str, Finding] = {}
    for finding in sorted(fault, key=lambda f: (f.mark == Mark.WRONG, 2.5 if f.severity is None else f.severity)):
        speakers.setdefault(finding.agent, finding)
    for finding in fault:
        finding.fault, finding.is_repeat = number, speakers[finding.agent] is not finding
        finding.convergence = 1 if finding.is_separate else finding.stated_convergence or len(speakers)


def _final_sign(own: _Told, fault: Sequence[_Told], marks: Marks) -> _Sign:
    """A fault's findings share its best evidenced fate. A mark reaches another reviewer's only while that is open."""
    sign = max((one.sign for one in fault), key=lambda sign: sign.weight)
    if own.sign.basis == MODEL and sign.basis != COMMIT:
        sign = own.sign
    rows = []
    for one in fault:
        is_same_reviewer = one.run.reviewer_before_renames == own.run.reviewer_before_renames
        if one.finding.mark in _FATE_OF_MARK and (is_same_reviewer or sign.fate == Fate.OPEN):
            rows.append((one is own, marks.rows[one.finding.pk]))
    if not rows:
        return sign
    _, row = max(rows, key=lambda pair: (pair[0], pair[1].ts))
    evidence = {"quote": row.context.get("note", "")[:200], "by": PERSON, "at": row.ts.timestamp(), "file": ""}
    return _Sign(_FATE_OF_MARK[row.override_reason], PERSON, evidence)


def _shown(evidence: Record | None) -> Record | None:
    if evidence is None:
        return None
    at = None if evidence["at"] is None else as_datetime(evidence["at"]).isoformat()
    return {"quote": evidence["quote"] or None, "by": evidence["by"], "at": at, "file": evidence["file"] or None}
