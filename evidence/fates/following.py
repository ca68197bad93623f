"""Gives `fates` records: for a whole session, or turn by turn for one that is going on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from evidence.fates.bookmarks import Bookmark
from evidence.fates.events import Check
from evidence.fates.reading import read_events
from evidence.fates.reports import add_report, reports_in
from evidence.fates.tracker import Tracker
from evidence.fates.watches import OPEN, Aftermath, Evidence, Watch, WatchedReport
from evidence.wire.kinds import EvidenceRecord, FatesRecord, SeenFate
from evidence.wire.records import READER
from signals.base.files import read_object, remove, write_object
from signals.base.session_state import MAX_STATE_BYTES, state_path

STATE_SUFFIX = ".fates"


@dataclass
class Progress:
    """All that is kept between turns."""

    reports: list[WatchedReport] = field(default_factory=list)
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)  # by file name
    read_until: float = 0  # the time of the latest event


def session_fates(
    session: str, transcript_path: str, records: Iterable[Any], checks: Sequence[Check] = (), *, has_ended: bool = True
) -> list[FatesRecord]:
    """A session with no findings is not read."""
    progress = Progress(reports_in(records))
    if not progress.reports:
        return []
    _read_on(progress, transcript_path, checks)
    return [_record(session, report, progress, has_ended=has_ended) for report in progress.reports]


def follow_fates(
    session: str, transcript_path: str, records: Iterable[EvidenceRecord], at: float, checks: Sequence[Check] = ()
) -> list[FatesRecord]:
    """The fates that have changed. `records` and `checks` are those of one event, and `at` is its time."""
    path = state_path(session, STATE_SUFFIX)
    progress = _load(path)
    # A worker that was killed before it could pass an event's fates on comes back with the same event.
    progress.reports = [report for report in progress.reports if not report.is_over() or report.told_at >= at]
    for report in reports_in(records):
        if add_report(progress.reports, report) and report.reported_at < progress.read_until:
            _rewind(progress)
    if not progress.reports:
        remove(path)
        return []

    _read_on(progress, transcript_path, checks)
    changed = []
    for report in progress.reports:
        _note_change(report, at)
        if report.told and report.told_at == at:
            changed.append(_record(session, report, progress, has_ended=False))
    write_object(path, asdict(progress))
    return changed


def _read_on(progress: Progress, transcript_path: str, checks: Sequence[Check]) -> None:
    tracker = Tracker(progress.reports)
    reviewers = {report.run_id for report in progress.reports}
    for check in checks:
        tracker.take_check(check)
        progress.read_until = max(progress.read_until, check.at)
    for event in read_events(transcript_path, progress.bookmarks, tracker.reports[0].reported_at, reviewers):
        tracker.take(event)
        progress.read_until = max(progress.read_until, event.at)
        if all(report.is_over() for report in reversed(tracker.reports)):
            break


def _note_change(report: WatchedReport, at: float) -> None:
    fates = [f"{fate} {basis}" for fate, basis in report.fates(has_ended=False)]
    all_open = [f"{OPEN} "] * len(fates)  # as findings are stored at first
    if fates != (report.told or all_open):
        report.told, report.told_at = fates, at


def _rewind(progress: Progress) -> None:
    """A report has come to light that is older than lines already read: go back to the first report, not the start."""
    for bookmark in progress.bookmarks.values():
        bookmark.next = bookmark.first
    for report in progress.reports:
        report.since = Aftermath()
        for watch in report.watches:
            watch.evidence = Evidence()


def _record(session: str, report: WatchedReport, progress: Progress, *, has_ended: bool) -> FatesRecord:
    findings: list[SeenFate] = []
    for watch, (fate, basis) in zip(report.watches, report.fates(has_ended=has_ended), strict=True):
        findings.append({"position": watch.position, "title": watch.title, "fate": fate, "basis": basis})
    return {
        "kind": "fates",
        "session": session,
        "at": max(progress.read_until, report.reported_at),
        "run_id": report.run_id,
        "tool_use_id": report.tool_use_id,
        "findings": findings,
        "reader": READER,
    }


def _load(path: str) -> Progress:
    """A damaged file is as good as none: the session's end reads everything again."""
    stored = read_object(path, MAX_STATE_BYTES)
    try:
        reports = [_loaded_report(report) for report in stored["reports"]]
        bookmarks = {name: Bookmark(**bookmark) for name, bookmark in stored["bookmarks"].items()}
        return Progress(reports, bookmarks, float(stored["read_until"]))
    except (KeyError, TypeError, ValueError, AttributeError):
        return Progress()


def _loaded_report(stored: dict[str, Any]) -> WatchedReport:
    report = WatchedReport(**stored)
    report.since, report.watches = Aftermath(**stored["since"]), []
    for fields in stored["watches"]:
        watch = Watch(**fields)
        watch.evidence = Evidence(**fields["evidence"])
        report.watches.append(watch)
    return report
