"""Stores rows of the bash plugin's evidence."""

from __future__ import annotations

from evidence.ingest.journal import Journal
from evidence.ingest.runs import IMPORTED, nearest
from evidence.ingest.verdicts import unknown_verdict
from evidence.models import Event
from evidence.reports.results import STATUSES
from evidence.session_ids import NO_SESSION
from evidence.totals.uses import RUN_EVENTS
from evidence.wire.fields import BadRecord, Record, as_datetime
from signals.base.fastjson import as_text

OLD_VERDICT = "verdict_outcome"


def store_imported(journal: Journal, record: Record) -> None:
    if not record["id"] or not record["event"]:
        raise BadRecord("an imported row needs an id and an event")
    at, key = as_datetime(record["at"]), IMPORTED + record["id"]
    log = journal.log(record["session"], at)
    if key in log.by_key:
        return
    event = our_event(record["event"])
    if event in RUN_EVENTS and record["session"] not in NO_SESSION:
        known = [row for row in log.of(event, record["agent"]) if not row.key.startswith(IMPORTED)]
        unclaimed = [row for row in known if "imported_as" not in row.context]
        if row := nearest(unclaimed, at, record["context"].get("description")):
            log.set_context(row, imported_as=key)
            log.by_key[key] = row
            return
    log.add(event, record["agent"], at, key, override_reason=record["reason"], context=_context(event, record))


def our_event(theirs: str) -> str:
    return Event.VERDICT.value if theirs == OLD_VERDICT else theirs


def _context(event: str, record: Record) -> Record:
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
