"""Gives the `fates` records of a session, from its edits, its checks, and the outcomes in a tool's input."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from evidence.agents import agent_key
from evidence.fates.edits import MAX_EDITS, fixes, standing_edits
from evidence.fates.timeline import Outcome, events_after
from evidence.faults import same_file, terms_of
from evidence.findings import MAX_FINDINGS, Finding
from evidence.roles import CHECK, OTHER
from evidence.wire import records as wire

# A check or an outcome is about one of the latest findings.
MAX_CANDIDATES = 200
MAX_TEXT = 12_000
MAX_PART = 400
# A text is about the finding whose title it repeats best, if it holds this share of it.
MIN_SHARE = 0.5
USUAL_SCALES = (1, 5, 10, 100)
OUTCOMES: dict[str, wire.FateName] = {"fixed": "fixed", "skipped": "dismissed", "no_change_needed": "dismissed"}

# A match is a check's answer. It refutes if a named group took part, and else confirms.
_ANSWER = re.compile(
    r"\bNOT (?:REFUTED|A FALSE[ _]POSITIVE)\b|\b(?P<no>REFUTED|FALSE[ _]POSITIVE|NOT CONFIRMED)\b"
    r"|\b(?:CONFIRMED|PLAUSIBLE)\b|(?i:\bverdict\W{1,9}(?:(?P<named>refuted|false.positive)|\w))"
    r"|(?i:\"(?:is_?real|is_?valid|real|valid|confirmed)\": ?(?:(?P<unreal>false)|true))"
    r"|(?i:\"(?:refuted|is_?false_?positive)\": ?(?:(?P<false>true)|false))"
)
_SCORE = re.compile(
    r"(?i)(?:\b(?:score|confidence)\W{1,9}|\A\W*+(?=[\d./%]++\W*\Z))"
    r"(?P<points>\d{1,3}(?:\.\d{1,9})?+)(?!\d)(?: ?(?P<percent>%)| ?(?:/|out of) ?(?P<top>\d{1,3}))?"
)
_SCALE = re.compile(r"(?i)(?:(?<!lines )(?<![\w:.])[01] ?(?:[-–]|to|and) ?|out of )(100|10|5)\b")
_PART = re.compile(r"\n(?=#{1,4} |\*{0,2}(?:\w+ )?#?\d{1,2}[.):]|\|)|(?<=\}),\s*(?=\{)")

OfARun = wire.RunRecord | wire.VerdictRecord


class Check(NamedTuple):
    """A run that was asked to confirm or refute findings."""

    at: float
    prompt: str
    answer: str


@dataclass(eq=False)
class _Watch:
    run: OfARun
    reported_at: float
    finding: Finding
    fate: tuple[wire.FateName, wire.FateBasis, wire.FateEvidence | None] = ("open", "", None)


def session_fates(
    session: str, transcript_path: str, records: Iterable[wire.EvidenceRecord], checks: Sequence[Check] = ()
) -> list[wire.FatesRecord]:
    """One record for each report with findings. A session without any is not read."""
    reports = sorted(_reports(list(records)), key=lambda watches: watches[0].reported_at)
    watches = [watch for report in reports for watch in report]
    if not watches:
        return []
    reviewers = {watch.run.run_id for watch in watches}
    events = events_after(transcript_path, watches[0].reported_at, reviewers, words=False)
    edits = standing_edits(events, {watch.finding.file.rpartition("/")[2] for watch in watches})
    # Each kind of evidence is laid over the less trusted. Reports with no edit between them are one review.
    for first, group in groupby(watches, lambda watch: bisect_left(edits, watch.reported_at, key=attrgetter("at"))):
        review = list(group)[-MAX_FINDINGS:]
        for position, edit in fixes([watch.finding for watch in review], edits[first : first + MAX_EDITS]).items():
            named = review[position].finding.file  # a whole path would name the person's home
            file = named if same_file(named, edit.path) else edit.path.rpartition("/")[2]
            review[position].fate = "fixed", "edit", wire.FateEvidence(by="edit", at=edit.at, file=file)
    for check in checks:
        _refute(check, _latest(watches, check.at, "reported_at"))
    watches.sort(key=attrgetter("run.at"))  # a reviewer may give outcomes before its last message
    for event in events:
        if isinstance(event, Outcome) and event.outcome in OUTCOMES:
            evidence = wire.FateEvidence(by="model", at=event.at, quote=f"{event.outcome}: {event.text}")
            for watch in _meant_by(event, _latest(watches, event.at, "run.at")):
                watch.fate = OUTCOMES[event.outcome], "tool", evidence
    read_until = max(reports[-1][0].reported_at, *(item.at for item in (*events, *checks)), 0)
    return [_record(session, read_until, report) for report in reports]


def _latest(watches: list[_Watch], at: float, sorted_by: str) -> list[_Watch]:
    end = bisect_right(watches, at, key=attrgetter(sorted_by))
    return watches[max(end - MAX_CANDIDATES, 0) : end]


def _reports(records: list[wire.EvidenceRecord]) -> Iterator[list[_Watch]]:
    """Each account of a review that lists findings. A file in a folder of reports names only its agent."""
    runs = [record for record in records if isinstance(record, wire.RunRecord)]
    accounts: list[tuple[OfARun, wire.Result]] = [(one, one) for one in records if isinstance(one, wire.VerdictRecord)]
    for result in (result for one in records if isinstance(one, wire.ReviewRecord) for result in one.results):
        theirs = [
            run for run in runs if run.at <= result.written_at and agent_key(run.agent) == agent_key(result.agent)
        ]
        accounts += [(max(theirs, key=attrgetter("at")), result)] if theirs else []
    unscored = {(run.tool_use_id, run.run_id) for run in runs if run.job in (CHECK, OTHER)}
    seen = set()
    for run, result in accounts:
        key = (run.tool_use_id, run.run_id), *(found.title for found in result.findings or ())
        if result.findings and key[0] not in unscored and key not in seen:
            seen.add(key)
            findings = (Finding(None, one.title, "", one.file, one.line, detail=one.detail) for one in result.findings)
            yield [_Watch(run, result.written_at, finding) for finding in findings]


def _record(session: str, at: float, report: list[_Watch]) -> wire.FatesRecord:
    run, findings = report[0].run, []
    for position, watch in enumerate(report):
        fate, basis, evidence = watch.fate
        title = watch.finding.title
        findings.append(wire.SeenFate(position=position, title=title, fate=fate, basis=basis, evidence=evidence))
    return wire.FatesRecord(
        session=session, at=at, run_id=run.run_id, tool_use_id=run.tool_use_id, findings=findings, reader=wire.READER
    )


def _refute(check: Check, watches: list[_Watch]) -> None:
    """A check of several findings repeats each beside its answer."""
    prompt, answer = check.prompt[:MAX_TEXT], check.answer[:MAX_TEXT]
    parts = {part: _refutation(part, prompt) for part in _PART.split(answer) if _ANSWER.search(part)}
    answers = [([part[:MAX_PART]], quote) for part, quote in parts.items()]
    # A check of one finding may give its answer twice, at its start and at its end.
    if len(parts) <= 2 and len(set(map(bool, parts.values()))) <= 1:
        answers = [(prompt.splitlines(), _refutation(answer, prompt))]
    for texts, quote in answers:
        if quote:
            for watch in _repeated_in(texts, watches):
                watch.fate = "dismissed", "check", wire.FateEvidence(by="model", at=check.at, quote=quote)


def _meant_by(outcome: Outcome, watches: list[_Watch]) -> list[_Watch]:
    """Its words decide, else its file and line, if only one finding is there."""
    on_its_line = [watch for watch in watches if outcome.line and watch.finding.line == outcome.line]
    there = [watch for watch in on_its_line if same_file(watch.finding.file, outcome.file)]
    named = _repeated_in([outcome.text], watches)
    return [watch for watch in named if watch in there] or (there if len(there) == 1 else named)


def _repeated_in(texts: list[str], watches: list[_Watch]) -> list[_Watch]:
    said, shares = [terms_of(text) for text in texts], {}
    for watch in watches:
        title = terms_of(watch.finding.title)
        shares[watch] = max((len(title & terms) for terms in said), default=0) / max(len(title), 2)
    least = max([MIN_SHARE, *shares.values()])
    return [watch for watch in watches if shares[watch] >= least]


def _refutation(answer: str, prompt: str) -> str:
    """The words in which the answer refutes, if it does. A score must be below the middle of its scale."""
    if stated := _ANSWER.search(answer):
        return stated[0] if any(stated.groupdict().values()) else ""
    score = _SCORE.search(answer)
    if not score:
        return ""
    # The scale is the answer's, else the prompt's. Else the smallest that holds the score, so doubt refutes nothing.
    given = [int(score["top"] or 100)] if score["percent"] or score["top"] else map(int, _SCALE.findall(prompt))
    top = next((top for top in (*given, *USUAL_SCALES) if float(score["points"]) <= top), 0)
    return score[0] if float(score["points"]) < top / 2 else ""
