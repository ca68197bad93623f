"""Works out the findings of one review from its runs' reports: their ids, marks, faults and fates."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evidence.agents import MAIN_PREFIX
from evidence.faults import group_faults, pair_findings
from evidence.findings import MAX_FINDINGS
from evidence.findings import Finding as Reported
from evidence.models import MARK_EVENTS, SEPARATED, Evidence, Fate, Finding, Job, Mark, Run, Source
from evidence.totals.runs import reported_findings
from evidence.totals.sessions import LoadedSession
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
_WHICH = ("severity", "title", "label", "file", "line")


class Marks:
    """What people have said of a session's findings, by the findings' ids."""

    def __init__(self, log: Sequence[Evidence]) -> None:
        self.rows = {row.context.get("finding"): row for row in log if row.event in MARK_EVENTS}
        self.rows.pop(None, None)
        self.separated = {row.context.get("finding") for row in log if row.event == SEPARATED} - {None}
        self.ids = {*self.rows, *self.separated}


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


def settle_review(session: LoadedSession, runs: Sequence[Run], marks: Marks, *, keeps_details: bool) -> None:
    told: list[_Told] = []
    for run in runs:
        items = reported_findings(run)
        _list_findings(session, run, items, marks)
        for finding, item, sign in zip(run.listed_findings, items, _signs(run, items), strict=True):
            # A machine that no longer has the checkout cannot know whether it may send details.
            finding.detail = (item["detail"] or finding.detail) if keeps_details else ""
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


def pair_items(old: Sequence[Record], new: Sequence[Record]) -> list[int | None]:
    """For each new finding, the index of the old one that it repeats or rewords."""
    if not old or not new:
        return [None] * len(new)
    return pair_findings(list(map(_as_reported, old)), list(map(_as_reported, new)))


def _as_reported(item: Record) -> Reported:
    return Reported(**{name: item[name] for name in _WHICH}, detail=item.get("detail", ""))


def _list_findings(session: LoadedSession, run: Run, items: Sequence[Record], marks: Marks) -> None:
    """A finding that is read again, in whatever words, keeps its id and mark."""
    stored, run.listed_findings = run.listed_findings, []
    pairs = pair_items([vars(finding) for finding in stored], items)
    former_ids = _reclaim(session, run, {n: items[n] for n, index in enumerate(pairs) if index is None})
    stated = _stated_convergence(run, items)
    for position, (item, index) in enumerate(zip(items, pairs, strict=True)):
        finding = Finding(pk=former_ids.get(position)) if index is None else stored[index]
        finding.run, finding.project_id, finding.position = run, run.project_id, position
        finding.agent, finding.ts, finding.source = run.agent, run.started_at, run.source
        for name in (*_WHICH, "url"):
            setattr(finding, name, item[name])
        reason = marks.rows[finding.pk].override_reason if finding.pk in marks.rows else ""
        finding.mark, finding.is_useful = "" if reason == USEFUL else reason, reason == USEFUL
        finding.is_separate, finding.stated_convergence = finding.pk in marks.separated, stated[position]
        run.listed_findings.append(finding)
    kept = set(pairs)
    _withdraw(run, [finding for index, finding in enumerate(stored) if index not in kept], marks)


def _withdraw(run: Run, findings: Sequence[Finding], marks: Marks) -> None:
    """The run remembers them, since a later reading may have them again."""
    if gone := [{name: getattr(finding, name) for name in ("id", *_WHICH)} for finding in findings if finding.pk]:
        marked_last = sorted([*run.former_findings, *gone], key=lambda item: item["id"] in marks.ids)
        run.former_findings = marked_last[-2 * MAX_FINDINGS :]


def _reclaim(session: LoadedSession, run: Run, new: dict[int, Record]) -> dict[int, int]:
    """The ids that new findings had before, by position. An older reader took a resumed agent's turns for one run."""
    ids: dict[int, int] = {}
    for turn in session.turns[run.run_id] if run.run_id else [run]:
        if new and (former := turn.former_findings):
            positions = [position for position in new if position not in ids]
            for position, index in zip(positions, pair_items(former, [new[n] for n in positions]), strict=True):
                if index is not None:
                    ids[position] = former[index]["id"]
            taken = set(ids.values())
            turn.former_findings = [item for item in former if item["id"] not in taken]
    return ids


def _stated_convergence(run: Run, items: Sequence[Record]) -> list[int | None]:
    """A synthesis renumbers and rewords an agent's findings, and says how many agents made each."""
    stated = [item["convergence"] for item in items]
    merged = run.results.get("findings.json")
    if merged and merged["findings"] and not run.has_read_findings:
        for item, index in zip(merged["findings"], pair_items(items, merged["findings"]), strict=True):
            if index is not None:
                stated[index] = item["convergence"] or stated[index]
    return stated


def _signs(run: Run, items: Sequence[Record]) -> list[_Sign]:
    """Of each of its findings, before marks and before they share their faults' fates."""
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
        findings = [_as_reported(vars(one.finding)) for one in firsts.values()]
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
            _withdraw(one.run, [one.finding], marks)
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
