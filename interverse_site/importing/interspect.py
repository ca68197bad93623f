"""Imports the database of the bash plugin interspect, of any age.

It has no version stamp, so a missing table or column is simply empty. Nothing checked the values that it holds.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from canaries.judge.threshold import METRICS
from evidence.agents import DEFAULT_AGENT
from evidence.confidence import check_confidence
from evidence.db.database import OUR_TABLE
from evidence.db.sqlite_files import read_only, table_names
from evidence.ingest.runs import our_event
from evidence.models import Event
from evidence.session_ids import is_session_id
from evidence.transcripts.lines import seconds_of
from evidence.wire import fields
from evidence.wire.fields import BadRecord, Record
from evidence.wire.records import digest
from hooks.wiring.other_plugins import INTERSPECT_DATABASE
from interverse_site.cli.project_command import Place, survey_if_known
from interverse_site.importing.progress import Advance
from interverse_site.importing.sending import NOUNS, OTHER, ImportTotals, Sender
from signals.base.fastjson import as_number
from signals.base.refusal import Refusal
from signals.base.text import printable

IMPORTED_TABLES = {"sessions", "evidence", "modifications", "canary", "canary_samples", "blacklist"}
EVIDENCE_COLUMNS = {"ts", "session_id", "source", "event", "context"}
# With the row's number they tell identical rows apart; with the rest, two people's rows of the same number.
IDENTITY = ("ts", "session_id", "seq", "source", "event", "context")
# The plugin wrote a modification and its canary in one go.
SAME_MOMENT_SECONDS = 60
MAX_CONTEXT_LENGTH = 100_000
UNKNOWN, BLANKED = "unknown", "[REDACTED]"
NO_TIME = "unreadable time(s) taken from the row before"

_DECODER = json.JSONDecoder(strict=False)


class Tables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.names = database, table_names(database)

    def rows(self, table: str) -> Iterator[Record]:
        """One at a time, in the order in which they were written. A column that is not there reads as None."""
        if table in self.names:
            columns = self.columns(table)
            for stored in self._select("*", table):
                values = (each.decode("utf-8", "replace") if isinstance(each, bytes) else each for each in stored)
                yield defaultdict(lambda: None, zip(columns, values, strict=True))

    def columns(self, table: str) -> list[str]:
        return [column[0].lower() for column in self._select("*", table).description]

    def count(self, table: str) -> int:
        return self._select("count(*)", table).fetchone()[0] if table in self.names else 0

    def _select(self, what: str, table: str) -> sqlite3.Cursor:
        escaped = table.replace('"', '""')
        return self._database.execute(f'SELECT {what} FROM "{escaped}" NOT INDEXED')


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    """Refuses any other file before anything is stored."""
    wanted = f"The bash plugin keeps its own in each project, as {INTERSPECT_DATABASE}."
    try:
        with read_only(path) as database:
            tables, other = Tables(database), f"{path} is not an interspect database"
            if OUR_TABLE in tables.names:
                raise Refusal(f"{path} is a database of Interverse itself, which `restore` takes. {wanted}")
            if "evidence" not in tables.names:
                raise Refusal(f"{other}: it has no evidence table. {wanted}")
            if missing := sorted(EVIDENCE_COLUMNS - set(tables.columns("evidence"))):
                raise Refusal(f"{other}: its evidence table lacks {', '.join(missing)}. {wanted}")
            yield tables
    except sqlite3.Error as error:
        raise Refusal(f"{path} cannot be read: {error}.") from None


class InterspectImport:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.totals = ImportTotals(found=Counter(dict.fromkeys([*NOUNS.values(), OTHER], 0)))
        self.mended: Counter[str] = Counter()
        self.total = tables.count("sessions") + tables.count("evidence")
        rows = chain(tables.rows("sessions"), tables.rows("evidence"))
        self._first_time = next(filter(None, (moment(row["start_ts"] or row["ts"]) for row in rows)), 0)

    def run(self, place: Place, advance: Advance) -> None:
        sender, sessions = Sender(place.backend, self.totals), set()
        for done, record in enumerate(self._records(place), 1):
            sessions.add(record.get("session"))
            sender.add([record])
            advance(min(done, self.total))
        sender.finish()
        self.totals.found["sessions"] = len(sessions - {None})
        for table in sorted(self.tables.names - IMPORTED_TABLES):
            self.totals.skipped[f"row(s) of {table}, which Interverse has no use for"] += self.tables.count(table)

    def _records(self, place: Place) -> Iterator[Record]:
        """Canaries start with the checkout's settings, and its routing file then shows whose entries it holds."""
        yield from self._sessions()
        yield from self._evidence()
        survey = survey_if_known(place.backend.project, place.file)
        yield from (record for record in survey if record["kind"] == "settings")
        yield from self._overrides()
        for row in self.tables.rows("blacklist"):
            self.totals.found[NOUNS["blacklist"]] += 1
            entry = {"agent": _text(row["pattern_key"]), "reason": _text(row["reason"])}
            yield {"kind": "imported_blacklist", "at": moment(row["blacklisted_at"]) or 0, **entry}
        yield from (record for record in survey if record["kind"] != "settings")

    def _sessions(self) -> Iterator[Record]:
        """The plugin's `end_ts` is the session's first Stop, so none of them is said to have ended."""
        latest = self._first_time
        for row in self.tables.rows("sessions"):
            at = moment(row["start_ts"]) or moment(row["end_ts"])
            self.mended[NO_TIME] += at is None
            latest = at or latest
            yield {"kind": "session", "session": session_name(row["session_id"]), "at": latest, "state": "started"}

    def _evidence(self) -> Iterator[Record]:
        latest = self._first_time
        for position, row in enumerate(self.tables.rows("evidence"), 1):
            at, session, event = moment(row["ts"]), session_name(row["session_id"]), event_name(row["event"])
            context, treatment = context_of(row["context"])
            self.mended.update(filter(None, (treatment, NO_TIME if at is None else "")))
            self.totals.found[NOUNS.get(our_event(event), OTHER)] += 1
            latest = at or latest
            lost = {"ts": at is None, "session_id": session != row["session_id"]}
            original = {name: _text(row[name]) for name, is_lost in lost.items() if is_lost and row[name]}
            yield {
                "kind": "imported",
                "id": digest(row["id"] or position, *(row[name] for name in IDENTITY)),
                "session": session,
                "at": latest,
                "agent": _source(row, context),
                "event": event,
                "reason": _text(row["override_reason"]),
                "context": context | ({"original": original} if original else {}),
            }

    def _overrides(self) -> list[Record]:
        samples, by_agent, found = defaultdict(list), defaultdict(list), self.totals.found
        for row in self.tables.rows("canary_samples"):
            samples[_text(row["canary_id"])].append(row)
        records = [_override(row, _modification(row)) for row in self.tables.rows("modifications")]
        found[NOUNS["modification"]] = len(records)
        for record in records:
            by_agent[record["agent"]].append(record)
        for row in self.tables.rows("canary"):
            canary = _canary(row, samples.pop(_text(row["id"]), []))
            found.update({NOUNS["canary"]: 1, NOUNS["sample"]: len(canary["samples"])})
            if (owner := _owner(canary, by_agent[agent(row["group_id"])])) is None:
                records.append(owner := _override(row, None))
            owner["canaries"].append(canary)
        self.totals.skipped["sample(s) of a canary that the database does not hold"] += sum(map(len, samples.values()))
        return records


def _source(row: Record, context: Record) -> str:
    if row["event"] != Event.DISPATCH:
        return agent(row["source"])
    # The plugin's word for a call without a subagent_type, which the client gives to its default agent.
    return agent(DEFAULT_AGENT if row["source"] == UNKNOWN else row["source"], context.get("subagent_type"))


def _owner(canary: Record, records: Sequence[Record]) -> Record | None:
    """Nothing links the two but the agent and the commit, and a failed commit leaves only the time."""

    def distance(record: Record) -> tuple[bool, float]:
        old = record["modification"]
        return not (old["commit"] and old["commit"] == canary["commit"]), abs(old["at"] - canary["applied_at"])

    best = min(records, key=distance, default=None)
    return best if best and distance(best) <= (True, SAME_MOMENT_SECONDS) else None


def _override(row: Record, modification: Record | None) -> Record:
    return {"kind": "imported_override", "agent": agent(row["group_id"]), "modification": modification, "canaries": []}


def _modification(row: Record) -> Record:
    confidence = _number(row["confidence"])
    return {
        "id": digest(*(row[name] for name in ("id", "group_id", "ts", "mod_type", "target_file"))),
        "at": moment(row["ts"]) or 0,
        "tier": _text(row["tier"]) or "persistent",
        "type": _text(row["mod_type"]),
        "file": _text(row["target_file"]),
        "commit": _text(row["commit_sha"]),
        "confidence": 1.0 if confidence is None else confidence,
        "summary": _text(row["evidence_summary"]),
        "status": _text(row["status"]),
    }


def _canary(row: Record, samples: list[Record]) -> Record:
    applied_at = moment(row["applied_at"]) or min(filter(None, (moment(each["ts"]) for each in samples)), default=0)
    return {
        "id": digest(*(row[name] for name in ("id", "group_id", "applied_at", "file"))),
        "file": _text(row["file"]),
        "commit": _text(row["commit_sha"]),
        "applied_at": applied_at,
        "expires_at": moment(row["window_expires_at"]),
        "window_uses": check_confidence({"canary_window_uses": row["window_uses"]})[0].canary_window_uses,
        "baseline": {name: _number(row[f"baseline_{name}"]) for name in METRICS},
        "baseline_window": _text(row["baseline_window"]),
        "status": _text(row["status"]),
        "reason": _text(row["verdict_reason"]).rstrip("; "),
        "samples": [_sample(each, applied_at) for each in samples],
    }


def _sample(row: Record, applied_at: float) -> Record:
    metrics = {name: _number(row[name]) for name in METRICS}
    return {"session": session_name(row["session_id"]), "at": moment(row["ts"]) or applied_at, **metrics}


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _number(value: Any) -> float | None:
    try:
        return as_number(float(value))
    except (TypeError, ValueError):
        return None


def moment(value: Any) -> float | None:
    """ISO 8601, in UTC unless it has an offset; or seconds or milliseconds since 1970."""
    if (seconds := _number(value)) is None:
        return seconds_of(_text(value).strip().upper().removesuffix(" UTC"))
    if seconds >= fields.LATEST:
        seconds /= 1000
    return seconds if fields.EARLIEST < seconds < fields.LATEST else None


def session_name(value: Any) -> str:
    """An id that we cannot store gets a stand-in, so that its rows still form one session."""
    name = _text(value).strip()
    return name if is_session_id(name) else f"interspect-{digest(name)}" if name else UNKNOWN


def agent(*candidates: Any) -> str:
    """The first that is a name. The plugin blanked those that it found suspect."""
    for candidate in candidates:
        with suppress(BadRecord):
            if candidate != BLANKED:
                return fields.agent(_text(candidate))
    return UNKNOWN


def event_name(value: Any) -> str:
    return printable(_text(value), 100) or UNKNOWN


def context_of(value: Any) -> tuple[Record, str]:
    """The object, and what had to be done to get one. Early versions wrote a `}` too many, and all cut long ones."""
    written = _text(value).strip()
    if not written:
        return {}, ""
    with suppress(ValueError, RecursionError):
        parsed, end = _DECODER.raw_decode(written[:MAX_CONTEXT_LENGTH])
        # One member is left free for the row's original values.
        if isinstance(parsed, dict) and len(parsed) < fields.MAX_ITEMS and not written[end:].strip("} \t\r\n"):
            return fields.opaque(parsed), "context(s) repaired" if written[end:] else ""
    return {"text": fields.opaque(written)}, "context(s) kept as text"
