"""The records for the bash plugin's sessions and evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from evidence.agents import DEFAULT_AGENT
from evidence.models import Event
from evidence.wire.fields import Record
from evidence.wire.kinds import ImportedRecord, SessionRecord
from evidence.wire.records import digest
from interverse_site.importing.interspect import values
from interverse_site.importing.interspect.tables import Row, Tables

# With the row's number they tell identical rows apart; with the rest, two people's rows of the same number.
IDENTITY = ("ts", "session_id", "seq", "source", "event", "context")
NO_TIME = "unreadable time(s) taken from the row before"


def session_records(tables: Tables, mended: Counter[str]) -> Iterator[SessionRecord]:
    """The plugin's `end_ts` is the session's first Stop, so none of them is said to have ended."""
    latest = _first_time(tables)
    for row in tables.rows("sessions"):
        at = values.moment(row["start_ts"]) or values.moment(row["end_ts"])
        mended[NO_TIME] += at is None
        latest = at or latest
        yield {"kind": "session", "session": values.session_name(row["session_id"]), "at": latest, "state": "started"}


def evidence_records(tables: Tables, mended: Counter[str]) -> Iterator[ImportedRecord]:
    latest = _first_time(tables)
    for position, row in enumerate(tables.rows("evidence"), 1):
        at, session = values.moment(row["ts"]), values.session_name(row["session_id"])
        context, treatment = values.context(row["context"])
        mended.update(filter(None, (treatment, NO_TIME if at is None else "")))
        latest = at or latest
        lost = {"ts": at is None, "session_id": session != row["session_id"]}
        original = {name: values.text(row[name]) for name, is_lost in lost.items() if is_lost and row[name]}
        yield {
            "kind": "imported",
            "id": digest(row["id"] or position, *(row[name] for name in IDENTITY)),
            "session": session,
            "at": latest,
            "agent": _agent(row, context),
            "event": values.event(row["event"]),
            "reason": values.text(row["override_reason"]),
            "context": context | ({"original": original} if original else {}),
        }


def _agent(row: Row, context: Record) -> str:
    if row["event"] != Event.DISPATCH:
        return values.agent(row["source"])
    # The plugin's word for a call without a subagent_type, which the client gives to its default agent.
    source = DEFAULT_AGENT if row["source"] == values.UNKNOWN else row["source"]
    return values.agent(source, context.get("subagent_type"))


def _first_time(tables: Tables) -> float:
    rows = chain(tables.rows("sessions"), tables.rows("evidence"))
    return next(filter(None, (values.moment(row["start_ts"] or row["ts"]) for row in rows)), 0)
