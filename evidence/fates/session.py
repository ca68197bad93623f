"""Gives the `fates` records of a session."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from evidence.agents import agent_key
from evidence.fates.edits import MAX_EDITS, fixes, standing_edits
from evidence.fates.stated import OUTCOMES, Check, meant_by, refuted_by
from evidence.fates.timeline import Outcome, events_after
from evidence.faults import same_file
from evidence.findings import MAX_FINDINGS, Finding
from evidence.roles import CHECK, OTHER
from evidence.wire import records as wire

# A check or an outcome is about one of the latest findings.
MAX_CANDIDATES = 200

OfARun = wire.RunRecord | wire.VerdictRecord


@dataclass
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
        earlier = _latest(watches, bisect_right(watches, check.at, key=attrgetter("reported_at")))
        for position, quote in refuted_by(check, [watch.finding for watch in earlier]):
            earlier[position].fate = "dismissed", "check", wire.FateEvidence(by="model", at=check.at, quote=quote)
    watches.sort(key=attrgetter("run.at"))  # a reviewer may give outcomes before its last message
    for event in events:
        if isinstance(event, Outcome) and event.outcome in OUTCOMES:
            earlier = _latest(watches, bisect_right(watches, event.at, key=attrgetter("run.at")))
            evidence = wire.FateEvidence(by="model", at=event.at, quote=f"{event.outcome}: {event.text}")
            for position in meant_by(event, [watch.finding for watch in earlier]):
                earlier[position].fate = OUTCOMES[event.outcome], "tool", evidence
    read_until = max(reports[-1][0].reported_at, *(item.at for item in (*events, *checks)), 0)
    return [_record(session, read_until, report) for report in reports]


def _latest(watches: list[_Watch], end: int) -> list[_Watch]:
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
        title, (fate, basis, evidence) = watch.finding.title, watch.fate
        findings.append(wire.SeenFate(position=position, title=title, fate=fate, basis=basis, evidence=evidence))
    return wire.FatesRecord(
        session=session, at=at, run_id=run.run_id, tool_use_id=run.tool_use_id, findings=findings, reader=wire.READER
    )
