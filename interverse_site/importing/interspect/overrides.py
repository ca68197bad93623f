"""The records for the bash plugin's modifications, with their canaries and samples, and for its blacklist."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from canaries.records import METRICS
from evidence.confidence import check_confidence
from evidence.wire.fields import Record
from evidence.wire.records import digest
from interverse_site.importing.interspect import values
from interverse_site.importing.interspect.tables import Row, Tables

# The plugin wrote a modification and its canary in one go.
SAME_MOMENT_SECONDS = 60


def override_records(tables: Tables, skipped: Counter[str]) -> Iterator[Record]:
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


def blacklist_records(tables: Tables) -> Iterator[Record]:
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
