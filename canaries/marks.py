"""Corrections made with one click on a finding, and their undoing."""

from __future__ import annotations

import time

from django.db import transaction

from canaries.evaluation import evaluate_project
from canaries.ingest.storing import save_journal, store_records
from evidence.ingest.corrections import correction_record, undo_correction
from evidence.ingest.journal import Journal
from evidence.models import Finding, Project
from signals.base.refusal import Refusal


def mark_finding(finding: Finding, reason: str, actor: str, note: str = "") -> None:
    record = correction_record(finding.verdict.source, reason, actor, time.time(), f"#{finding.pk}", note)
    if rejected := store_records(finding.project, [record])["rejected"]:
        raise Refusal(rejected[0]["reason"])
    evaluate_project(finding.project)


def unmark_finding(finding: Finding, actor: str) -> None:
    with transaction.atomic():
        journal = Journal(Project.objects.lock(finding.project))
        undo_correction(journal, finding, actor)
        save_journal(journal)
    evaluate_project(finding.project)
