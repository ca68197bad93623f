"""Stores a batch of records for one project, in one transaction."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from django.db import DataError
from django.utils import timezone

from canaries.ingest.adoption import store_revert, store_routing
from canaries.ingest.imported import store_imported_blacklist, store_imported_override
from canaries.records import AnyRecord, parse_record
from canaries.watch.watching import note_changed_uses
from evidence.ingest import runs
from evidence.ingest.batch import Batch
from evidence.ingest.corrections import store_correction
from evidence.ingest.folders import store_review
from evidence.ingest.identity import ids_of
from evidence.ingest.projects import store_rates, store_settings
from evidence.models import Project
from evidence.totals.runs import call_key
from evidence.wire.fields import BadRecord, Record, as_datetime
from signals.base.log import log_failure

Store = Callable[[Batch, Any], object]  # each takes the record of its kind
Numbered = list[tuple[int, AnyRecord]]

# In steps, each written before the next: the settings say how to store the rest, a correction looks for the runs and
# findings that it names, and an override's baseline for the uses before it.
STEPS: tuple[dict[str, Store], ...] = (
    {"settings": store_settings, "rates": store_rates},
    {
        "session": runs.store_session,
        "run": runs.store_run,
        "verdict": runs.store_verdict,
        "review": store_review,
        "fates": runs.store_fates,
        "reading": runs.store_reading,
        "imported": runs.store_imported,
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
    parsed = []
    for index, raw in enumerate(records):
        try:
            parsed.append((index, parse_record(raw)))
        except BadRecord as error:
            answer["rejected"].append({"index": index, "reason": str(error)})
    parts = [parsed]
    while parts:
        part = parts.pop()
        try:
            for name, value in _store(project, part, machine, from_hooks).items():
                answer[name] += value
        except DataError as error:
            # A value that the database refuses would be refused on every try. Halving the batch finds its record.
            # Any other error is ours or the machine's: it is raised, so that the records wait for it to be mended.
            if len(part) > 1:
                parts += [part[len(part) // 2 :], part[: len(part) // 2]]
            elif part:
                log_failure("Storing a record", error)
                answer["rejected"].append({"index": part[0][0], "reason": "it cannot be stored: DataError"})
    return answer


def save_batch(batch: Batch) -> None:
    if changed_since := batch.save():
        note_changed_uses(batch.project, changed_since)


def _store(project: Project, records: Numbered, machine: str, from_hooks: bool) -> Record:
    rejected, corrected = [], []
    with project.locked() as locked:
        batch = Batch(locked, machine, from_hooks=from_hooks)
        for step in STEPS:
            own = [(index, record) for index, record in records if record.kind in step]
            _load(batch, [record for _, record in own])
            for index, record in own:
                try:
                    result = step[record.kind](batch, record)
                except BadRecord as error:
                    rejected.append({"index": index, "reason": str(error)})
                else:
                    corrected += [result] if record.kind == "correction" else []
            for session in batch.sessions.values():
                runs.deliver_early_records(session)
            save_batch(batch)
        times = [record.at for _, record in records if record.kind == "session"]
        if from_hooks and times:
            last = min(as_datetime(max(times)), timezone.now())
            Project.objects.filter(pk=project.pk).update(last_event_at=max(last, batch.project.last_event_at or last))
    attention = [
        {"agent": run.name, "summary": run.summary, "detail_path": run.detail_path}
        for run in {id(run): run for run in batch.reported}.values()
        if run.status == "NEEDS_ATTENTION" and run.summary
    ]
    return {"added": batch.added, "rejected": rejected, "attention": attention, "corrected": corrected}


def _load(batch: Batch, records: Sequence[Any]) -> None:
    """The sessions that they name, and the runs of any session that they may be copies of."""
    first_seen, keys = {}, []
    for record in reversed(records):
        if getattr(record, "session", None) and record.kind != "correction":
            first_seen[record.session] = as_datetime(record.at)
        if record.kind in ("verdict", "fates") or getattr(record, "maybe_copied", False):
            with suppress(BadRecord):
                keys.append(call_key(*ids_of(record)))
    batch.load(first_seen)
    batch.look_up_runs(keys)
