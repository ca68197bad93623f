"""Marks made with one click on a finding, and their undoing.

`expected` is the mark that the person saw. Asking for what already holds, as a second click does, changes nothing.
"""

from __future__ import annotations

import time

from django.db import transaction

from canaries.evaluation import evaluate_project
from canaries.ingest.storing import save_journal, store_records
from evidence.ingest.corrections import correction_record, undo_correction, undo_row
from evidence.ingest.journal import Journal
from evidence.models import Evidence, Finding, Project, Reason
from evidence.totals.findings import standing_marks
from signals.base.refusal import Refusal


def mark_finding(finding: Finding, reason: str, actor: str, note: str = "", *, expected: str | None = None) -> None:
    """`reason` is a correction's, or "useful"."""
    with transaction.atomic():
        journal = Journal(Project.objects.lock(finding.project))
        finding = _as_it_is(finding)
        brings_a_note = bool(note) and expected is None  # a page's second click repeats its note
        if finding.standing_mark == reason and not brings_a_note:
            return
        _check_unchanged(journal, finding, expected)
        record = correction_record(finding.run.name, reason, actor, time.time(), f"#{finding.pk}", note)
        if rejected := store_records(journal.project, [record])["rejected"]:
            raise Refusal(rejected[0]["reason"])
    evaluate_project(finding.project)


def unmark_finding(finding: Finding, actor: str, *, expected: str | None = None) -> None:
    with transaction.atomic():
        journal = Journal(Project.objects.lock(finding.project))
        finding = _as_it_is(finding)
        if not finding.standing_mark:
            return
        _check_unchanged(journal, finding, expected)
        undo_correction(journal, finding, actor)
        save_journal(journal)
    evaluate_project(finding.project)


def undo_correction_row(row: Evidence, actor: str) -> None:
    """Any correction or mark, with a finding or without. One that was undone or replaced since is left as it is."""
    with transaction.atomic():
        journal = Journal(Project.objects.lock(row.project))
        log = journal.log(row.session_id, row.ts)
        if row.key not in log.by_key:
            raise Refusal("That correction is no longer stored.")
        undo_row(log, log.by_key[row.key], actor)
        save_journal(journal)
    evaluate_project(row.project)


def _as_it_is(finding: Finding) -> Finding:
    if current := Finding.objects.select_related("run").filter(pk=finding.pk).first():
        return current
    raise Refusal("That finding is no longer stored: its report was read again without it, or its session was pruned.")


def _check_unchanged(journal: Journal, finding: Finding, expected: str | None) -> None:
    if expected is None or expected == finding.standing_mark:
        return
    row = standing_marks(journal.log(finding.run.session_id, finding.ts)).get(finding.pk)
    if row is None:
        raise Refusal("This finding's mark was undone after the page was shown. Nothing was changed.")
    who, mark = row.context.get("by") or "Someone", dict(Reason.choices).get(row.override_reason, row.override_reason)
    raise Refusal(f"{who} marked this finding {mark} after the page was shown. Nothing was changed.")
