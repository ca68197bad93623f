"""Stores rows of the bash plugin's evidence."""

from __future__ import annotations

from datetime import datetime

from evidence.ingest.identity import IMPORTED, is_imported, nearest_run
from evidence.ingest.journal import Journal
from evidence.ingest.verdicts import align_verdict, unknown_verdict
from evidence.models import Event, Evidence
from evidence.reports.results import STATUSES
from evidence.session_ids import NO_SESSION
from evidence.totals.session_log import SessionLog, goes_by
from evidence.totals.uses import RUN_EVENTS, SILENCE
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.kinds import ImportedRecord
from signals.base.fastjson import as_text

OLD_VERDICT = "verdict_outcome"


def store_imported(journal: Journal, record: ImportedRecord) -> None:
    if not record["id"] or not record["event"]:
        raise BadRecord("an imported row needs an id and an event")
    at, key = as_datetime(record["at"]), IMPORTED + record["id"]
    log = journal.log(record["session"], at)
    if key in log.by_key:
        return
    event = our_event(record["event"])
    if event in RUN_EVENTS and record["session"] not in NO_SESSION:
        _store_in_run(log, event, record, at, key)
    else:
        _add(log, event, record, at, key)


def _store_in_run(log: SessionLog, event: str, record: ImportedRecord, at: datetime, key: str) -> None:
    """Its rows name no run. Each is taken for one of ours, else for the missing half of a run, else for a new run."""
    half, description = "dispatch" if event == Event.DISPATCH else "verdict", record["context"].get("description")
    ours, incomplete = [], []
    for run in log.runs:
        row = getattr(run, half)
        if row is None and abs(run.first_row.ts - at) < SILENCE:
            incomplete.append(run)
        elif row and not is_imported(row) and "imported_as" not in row.context:
            ours.append(run)
    ours, incomplete = ([run for run in runs if goes_by(run, record["agent"])] for runs in (ours, incomplete))
    if twin := nearest_run(ours, at, description):
        log.set_context(getattr(twin, half), imported_as=key)
        log.by_key[key] = getattr(twin, half)
        return
    run = nearest_run(incomplete, at, description) or log.add_run(at)
    log.set(run, **{half: _add(log, event, record, at, key)})
    align_verdict(log, run)


def _add(log: SessionLog, event: str, record: ImportedRecord, at: datetime, key: str) -> Evidence:
    return log.add(event, record["agent"], at, key, override_reason=record["reason"], context=_context(event, record))


def our_event(theirs: str) -> str:
    return Event.VERDICT.value if theirs == OLD_VERDICT else theirs


def _context(event: str, record: ImportedRecord) -> Record:
    """In events that count, a key of theirs must not pass for one of ours."""
    old = record["context"]
    if event == Event.VERDICT:
        status = as_text(old.get("status")).upper()
        return unknown_verdict(record["agent"]) | {
            "verdict_status": status if status in STATUSES else None,
            "imported": old,
        }
    ours: Record
    if event == Event.DISPATCH:
        ours = {name: as_text(old.get(name)) for name in ("subagent_type", "description")}
    elif event == Event.CORRECTION:
        ours = {"note": as_text(old.get("description")), "finding": None}
    else:
        return {name: value for name, value in old.items() if name != "imported_as"}
    return ours if old == ours else ours | {"imported": old}
