"""Stores a batch of records for one project, in one transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from django.db import DataError, transaction
from django.utils import timezone

from canaries.ingest.adoption import store_routing
from canaries.ingest.imported import store_imported_blacklist, store_imported_override
from canaries.ingest.late_reverts import store_revert
from canaries.records import clean_record
from canaries.watch.watching import note_changed_uses
from evidence.ingest.corrections import store_correction
from evidence.ingest.fates import deliver_early_fates, store_fates
from evidence.ingest.identity import run_key
from evidence.ingest.imported import store_imported
from evidence.ingest.journal import Journal
from evidence.ingest.projects import store_settings
from evidence.ingest.rates import store_rates
from evidence.ingest.reviews import store_review
from evidence.ingest.runs import store_run, store_session
from evidence.ingest.verdicts import store_verdict
from evidence.models import Project
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.records import without_details
from signals.base.log import log_failure

# Each takes the TypedDict of its kind, which `clean_record` has made sure of.
Store = Callable[[Journal, Any], object]
Numbered = list[tuple[int, Any]]

# A value that the database refuses would be refused on every try. Halving the batch finds its record. Any other error
# is ours or the machine's: it is raised, so that the records wait for it to be mended.
FAULTS_OF_A_RECORD = (DataError,)

# In steps, each written before the next: the settings say how to store the rest, a correction looks for the runs and
# findings that it names, and an override's baseline for the uses before it.
STEPS: tuple[dict[str, Store], ...] = (
    {"settings": store_settings, "rates": store_rates},
    {
        "session": store_session,
        "run": store_run,
        "verdict": store_verdict,
        "review": store_review,
        "fates": store_fates,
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
        journal.look_up([run_key(record) for _, record in records if _may_be_copied(record)])
        for step in STEPS:
            own = [(index, record) for index, record in records if record["kind"] in step]
            if not own:
                continue
            keeps_details = journal.project.confidence.store_finding_details
            journal.load(_first_seen([record for _, record in own]))
            for index, record in own:
                try:
                    result = step[record["kind"]](journal, record if keeps_details else without_details(record))
                except BadRecord as error:
                    rejected.append({"index": index, "reason": str(error)})
                else:
                    corrected += [result] if record["kind"] == "correction" else []
            for log in journal.logs.values():
                deliver_early_fates(log)
            save_journal(journal)
        if from_hooks:
            _note_last_event(journal.project, [record for _, record in records])
    attention = [
        {"agent": run.name, "summary": run.summary, "detail_path": run.detail_path}
        for run in journal.needing_attention.values()
        if run.status == "NEEDS_ATTENTION"
    ]
    return {"added": journal.added, "rejected": rejected, "attention": attention, "corrected": corrected}


def save_journal(journal: Journal) -> None:
    if changed_since := journal.save():
        note_changed_uses(journal.project, changed_since)


def _clean(records: Sequence[Any], rejected: list[Record]) -> Numbered:
    cleaned = []
    for index, raw in enumerate(records):
        try:
            cleaned.append((index, clean_record(raw)))
        except BadRecord as error:
            rejected.append({"index": index, "reason": str(error)})
    return cleaned


def _may_be_copied(record: Record) -> bool:
    return bool(record.get("maybe_copied")) or record["kind"] in ("verdict", "fates")


def _first_seen(records: Sequence[Record]) -> dict[str, Any]:
    named = (record for record in reversed(records) if record.get("session") and record["kind"] != "correction")
    return {record["session"]: as_datetime(record["at"]) for record in named}


def _note_last_event(project: Project, records: Sequence[Record]) -> None:
    if times := [record["at"] for record in records if record["kind"] == "session"]:
        last = min(as_datetime(max(times)), timezone.now())
        Project.objects.filter(pk=project.pk).update(last_event_at=max(last, project.last_event_at or last))
