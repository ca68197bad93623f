"""Marks made with one click on a finding, and their undoing.

`expected` is the mark that the person saw. Asking for what already holds, as a second click does, changes nothing.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from canaries.evaluation import evaluate_project
from canaries.ingest.storing import save_batch, store_records
from evidence.ingest.batch import Batch
from evidence.ingest.corrections import correction_record
from evidence.models import SEPARATED, Evidence, Finding, Mark, Project
from evidence.totals.sessions import LoadedSession
from signals.base.refusal import Refusal


def mark_finding(finding: Finding, reason: str, actor: str, note: str = "", *, expected: str | None = None) -> None:
    """`reason` is a `Mark`, or "useful"."""
    with _changing(finding) as (session, finding):
        brings_a_note = bool(note) and expected is None  # a page's second click repeats its note
        if finding.standing_mark == reason and not brings_a_note:
            return
        _check_unchanged(session, finding, expected)
        record = correction_record(finding.run.name, reason, actor, time.time(), f"#{finding.pk}", note)
        if rejected := store_records(finding.project, [record])["rejected"]:
            raise Refusal(rejected[0]["reason"])


def unmark_finding(finding: Finding, actor: str, *, expected: str | None = None) -> None:
    with _changing(finding) as (session, finding):
        if finding.standing_mark:
            _check_unchanged(session, finding, expected)
            session.undo(session.marks_of(finding.pk), actor)


def separate_finding(finding: Finding, actor: str) -> None:
    """Not the same fault: it gets one of its own, and shares no fate. Its mark stays."""
    with _changing(finding) as (session, finding):
        if not finding.is_separate:
            key, context = f"separated:{uuid.uuid4().hex}", {"finding": finding.pk, "by": actor}
            session.add_event(SEPARATED, finding.run.name, timezone.now(), key, context=context)
            session.row.is_stale = True


def rejoin_finding(finding: Finding, actor: str) -> None:
    """Undoes `separate_finding`."""
    with _changing(finding) as (session, finding):
        session.undo(session.marks_of(finding.pk, [SEPARATED]), actor)


def undo_correction_row(row: Evidence, actor: str) -> None:
    """Any correction or mark, with a finding or without. One that was undone or replaced since is left as it is."""
    with _editing(row.project) as batch:
        session = batch.session(row.session_id, row.ts)
        if not (stored := [event for event in session.log if event.key == row.key]):
            raise Refusal("That correction is no longer stored.")
        session.undo(stored, actor)


@contextmanager
def _editing(project: Project) -> Iterator[Batch]:
    with project.locked() as locked:
        batch = Batch(locked)
        yield batch
        save_batch(batch)
    evaluate_project(project)


@contextmanager
def _changing(finding: Finding) -> Iterator[tuple[LoadedSession, Finding]]:
    """Its session, and the finding as it is now."""
    with _editing(finding.project) as batch:
        if (current := Finding.objects.select_related("run").filter(pk=finding.pk).first()) is None:
            raise Refusal(
                "That finding is no longer stored: its report was read again without it, or its session was pruned."
            )
        yield batch.session(current.run.session_id, current.ts), current


def _check_unchanged(session: LoadedSession, finding: Finding, expected: str | None) -> None:
    if expected is None or expected == finding.standing_mark:
        return
    if not (rows := session.marks_of(finding.pk)):
        raise Refusal("This finding's mark was undone after the page was shown. Nothing was changed.")
    who, reason = rows[-1].context.get("by") or "Someone", rows[-1].override_reason
    mark = dict(Mark.choices).get(reason, reason)
    raise Refusal(f"{who} marked this finding {mark} after the page was shown. Nothing was changed.")
