"""Sends the bash plugin's database to a project, and counts what it held."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from canaries.records import METRICS
from evidence.agents import DEFAULT_AGENT
from evidence.confidence import check_confidence
from evidence.ingest.runs import our_event
from evidence.models import Event
from evidence.wire.fields import Record
from evidence.wire.records import digest
from interverse_site.cli.project_command import Place, survey_if_known
from interverse_site.importing.interspect import values
from interverse_site.importing.interspect.tables import Row, Tables
from interverse_site.importing.progress import Advance
from interverse_site.importing.sending import NOUNS, OTHER, ImportTotals, Sender

IMPORTED_TABLES = {"sessions", "evidence", "modifications", "canary", "canary_samples", "blacklist"}
# With the row's number they tell identical rows apart; with the rest, two people's rows of the same number.
IDENTITY = ("ts", "session_id", "seq", "source", "event", "context")
NO_TIME = "unreadable time(s) taken from the row before"

# The plugin wrote a modification and its canary in one go.
SAME_MOMENT_SECONDS = 60


class InterspectImport:
    def __init__(self, tables: Tables, place: Place) -> None:
        self.tables, self.place = tables, place
        self.totals = ImportTotals(found=Counter(dict.fromkeys([*NOUNS.values(), OTHER], 0)))
        self.mended: Counter[str] = Counter()
        self.total = tables.count("sessions") + tables.count("evidence")
        self._sessions: set[str] = set()

    def run(self, advance: Advance) -> ImportTotals:
        sender = Sender(self.place.backend, self.totals)
        for done, record in enumerate(self._records(), 1):
            self._count(record)
            sender.add([record])
            advance(min(done, self.total))
        sender.finish()
        self.totals.found["sessions"] = len(self._sessions)
        for table in sorted(self.tables.names - IMPORTED_TABLES):
            self.totals.skipped[f"row(s) of {table}, which Interverse has no use for"] += self.tables.count(table)
        return self.totals

    def _records(self) -> Iterator[Record]:
        """Canaries start with the checkout's settings, and its routing file then shows whose entries it holds."""
        yield from _session_records(self.tables, self.mended)
        yield from _evidence_records(self.tables, self.mended)
        survey = survey_if_known(self.place.backend.project, self.place.file)
        yield from (record for record in survey if record["kind"] == "settings")
        yield from _override_records(self.tables, self.totals.skipped)
        yield from _blacklist_records(self.tables)
        yield from (record for record in survey if record["kind"] != "settings")

    def _count(self, record: Record) -> None:
        found = self.totals.found
        if "session" in record:
            self._sessions.add(record["session"])
        if record["kind"] == "imported":
            found[NOUNS.get(our_event(record["event"]), OTHER)] += 1
        elif record["kind"] == "imported_blacklist":
            found[NOUNS["blacklist"]] += 1
        elif record["kind"] == "imported_override":
            found[NOUNS["modification"]] += bool(record["modification"])
            found[NOUNS["canary"]] += len(record["canaries"])
            found[NOUNS["sample"]] += sum(len(canary["samples"]) for canary in record["canaries"])


def _session_records(tables: Tables, mended: Counter[str]) -> Iterator[Record]:
    """The plugin's `end_ts` is the session's first Stop, so none of them is said to have ended."""
    latest = _first_time(tables)
    for row in tables.rows("sessions"):
        at = values.moment(row["start_ts"]) or values.moment(row["end_ts"])
        mended[NO_TIME] += at is None
        latest = at or latest
        yield {"kind": "session", "session": values.session_name(row["session_id"]), "at": latest, "state": "started"}


def _evidence_records(tables: Tables, mended: Counter[str]) -> Iterator[Record]:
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


def _override_records(tables: Tables, skipped: Counter[str]) -> Iterator[Record]:
    samples: dict[str, list[Record]] = defaultdict(list)
    for row in tables.rows("canary_samples"):
        samples[values.text(row["canary_id"])].append(_sample(row))
    records = [_record(row, _modification(row)) for row in tables.rows("modifications")]
    by_agent = defaultdict(list)
    for record in records:
        by_agent[record["agent"]].append(record)
    for row in tables.rows("canary"):
        canary = _canary(row, samples.pop(values.text(row["id"]), []))
        if (owner := _owner(canary, by_agent[values.agent(row["group_id"])])) is None:
            records.append(owner := _record(row, None))
        owner["canaries"].append(canary)
    skipped["sample(s) of a canary that the database does not hold"] += sum(map(len, samples.values()))
    yield from records


def _blacklist_records(tables: Tables) -> Iterator[Record]:
    for row in tables.rows("blacklist"):
        yield {
            "kind": "imported_blacklist",
            "at": values.moment(row["blacklisted_at"]) or 0,
            "agent": values.text(row["pattern_key"]),
            "reason": values.text(row["reason"]),
        }


def _owner(canary: Record, records: Sequence[Record]) -> Record | None:
    """Nothing links the two but the agent and the commit, and a failed commit leaves only the time."""

    def distance(record: Record) -> tuple[bool, float]:
        old = record["modification"]
        return not (old["commit"] and old["commit"] == canary["commit"]), abs(old["at"] - canary["applied_at"])

    best = min(records, key=distance, default=None)
    return best if best and distance(best) <= (True, SAME_MOMENT_SECONDS) else None


def _record(row: Row, modification: Record | None) -> Record:
    agent = values.agent(row["group_id"])
    return {"kind": "imported_override", "agent": agent, "modification": modification, "canaries": []}


def _modification(row: Row) -> Record:
    confidence = values.number(row["confidence"])
    return {
        "id": digest(*(row[name] for name in ("id", "group_id", "ts", "mod_type", "target_file"))),
        "at": values.moment(row["ts"]) or 0,
        "tier": values.text(row["tier"]) or "persistent",
        "type": values.text(row["mod_type"]),
        "file": values.text(row["target_file"]),
        "commit": values.text(row["commit_sha"]),
        "confidence": 1.0 if confidence is None else confidence,
        "summary": values.text(row["evidence_summary"]),
        "status": values.text(row["status"]),
    }


def _canary(row: Row, samples: list[Record]) -> Record:
    applied_at = values.moment(row["applied_at"]) or min((s["at"] for s in samples if s["at"]), default=0)
    return {
        "id": digest(*(row[name] for name in ("id", "group_id", "applied_at", "file"))),
        "file": values.text(row["file"]),
        "commit": values.text(row["commit_sha"]),
        "applied_at": applied_at,
        "expires_at": values.moment(row["window_expires_at"]),
        "window_uses": check_confidence({"canary_window_uses": row["window_uses"]})[0].canary_window_uses,
        "baseline": {name: values.number(row[f"baseline_{name}"]) for name in METRICS},
        "baseline_window": values.text(row["baseline_window"]),
        "status": values.text(row["status"]),
        "reason": values.text(row["verdict_reason"]).rstrip("; "),
        "samples": [sample | {"at": sample["at"] or applied_at} for sample in samples],
    }


def _sample(row: Row) -> Record:
    metrics = {name: values.number(row[name]) for name in METRICS}
    return {"session": values.session_name(row["session_id"]), "at": values.moment(row["ts"]), **metrics}
