"""Stores a batch of records for one project, in one transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from django.db import DataError, IntegrityError, transaction
from django.utils import timezone

from canaries.deciding.decisions import store_revert
from canaries.ingest.adoption import store_routing
from canaries.ingest.imported import store_imported_blacklist, store_imported_override
from canaries.models import Canary
from canaries.records import clean_record
from evidence.ingest.corrections import store_correction
from evidence.ingest.imported import store_imported
from evidence.ingest.journal import Journal
from evidence.ingest.projects import store_settings
from evidence.ingest.reviews import store_review
from evidence.ingest.runs import run_key, store_run, store_session
from evidence.ingest.verdicts import store_verdict
from evidence.models import Project
from evidence.wire.fields import BadRecord, Record, as_datetime
from signals.base.log import log_failure

Store = Callable[[Journal, Record], object]
Numbered = list[tuple[int, Record]]

# Unlike a locked database or a full disk, these would come again on every try. Halving the batch finds their record.
FAULTS_OF_A_RECORD = (DataError, IntegrityError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

# In three steps, each written before the next: a correction looks for the runs and findings that it names,
# and an override's baseline for the uses before it.
STEPS: tuple[dict[str, Store], ...] = (
    {
        "settings": store_settings,
        "session": store_session,
        "run": store_run,
        "verdict": store_verdict,
        "review": store_review,
        "imported": store_imported,
    },
    {"correction": store_correction},
    {
        "routing": store_routing,
        "revert": store_revert,
        "imported_override": store_imported_override,
        "imported_blacklist": store_imported_blacklist,
    },
)


def store_records(project: Project, records: Sequence[Any], *, machine: str = "", from_hooks: bool = False) -> Record:
    """A bad record is reported and does not hold up the rest. Canaries are only marked as due; see `evaluation`.

    The answer has `added` (new rows by event), `rejected` (index and reason), `attention` (verdicts that may
    deserve a bead) and `corrected` (where each correction went).
    """
    answer: Record = {"added": Counter(), "rejected": [], "attention": [], "corrected": []}
    cleaned = _clean(records, answer["rejected"])
    parts = [cleaned]
    while parts:
        part = parts.pop()
        try:
            for name, value in _store(project, part, machine, from_hooks).items():
                answer[name] += value
        except FAULTS_OF_A_RECORD as error:
            if len(part) > 1:
                parts += [part[len(part) // 2 :], part[: len(part) // 2]]
            elif part:
                log_failure("Storing a record", error)
                answer["rejected"].append(
                    {"index": part[0][0], "reason": f"it cannot be stored: {type(error).__name__}"}
                )
    return answer


def _store(project: Project, records: Numbered, machine: str, from_hooks: bool) -> Record:
    rejected, corrected = [], []
    with transaction.atomic():
        journal = Journal(Project.objects.lock(project), machine)
        journal.look_up(
            [run_key(record) for _, record in records if record.get("maybe_copied") or record["kind"] == "verdict"]
        )
        for step in STEPS:
            own = [(index, record) for index, record in records if record["kind"] in step]
            journal.load(_first_seen([record for _, record in own]))
            for index, record in own:
                try:
                    result = step[record["kind"]](journal, record)
                except BadRecord as error:
                    rejected.append({"index": index, "reason": str(error)})
                else:
                    corrected += [result] if record["kind"] == "correction" else []
            save_journal(journal)
        if from_hooks:
            _note_last_event(journal.project, [record for _, record in records])
    attention = [
        {"agent": row.source, "summary": row.context["summary"], "detail_path": row.context["detail_path"] or ""}
        for row in journal.needing_attention.values()
        if row.context["verdict_status"] == "NEEDS_ATTENTION"
    ]
    return {"added": journal.added, "rejected": rejected, "attention": attention, "corrected": corrected}


def save_journal(journal: Journal) -> None:
    if changed_since := journal.save():
        Canary.objects.filter(project=journal.project).make_due(changed_since)


def _clean(records: Sequence[Any], rejected: list[Record]) -> Numbered:
    cleaned = []
    for index, raw in enumerate(records):
        try:
            cleaned.append((index, clean_record(raw)))
        except BadRecord as error:
            rejected.append({"index": index, "reason": str(error)})
    return cleaned


def _first_seen(records: Sequence[Record]) -> dict[str, Any]:
    named = (record for record in reversed(records) if record.get("session") and record["kind"] != "correction")
    return {record["session"]: as_datetime(record["at"]) for record in named}


def _note_last_event(project: Project, records: Sequence[Record]) -> None:
    if times := [record["at"] for record in records if record["kind"] == "session"]:
        last = min(as_datetime(max(times)), timezone.now())
        Project.objects.filter(pk=project.pk).update(last_event_at=max(last, project.last_event_at or last))
