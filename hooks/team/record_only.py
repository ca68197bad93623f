"""What a record-only token may do: send evidence and read notices. It can neither decide nor read a report."""

from __future__ import annotations

from collections.abc import Callable

from evidence.wire.fields import Record
from hooks.api.operations import MAX_RECORDS
from signals.base.fastjson import as_dict, as_list

OPERATIONS = ("records", "notices", "sessions", "projects")
EVIDENCE = ("session", "run", "verdict", "review", "fates", "reading", "rates", "correction", "imported")
# They would adopt a checkout's overrides and settings. A worker sends them unasked, so they are no error.
IGNORED = ("routing", "settings")


def store_evidence(store: Callable[[Record], Record], body: Record) -> Record:
    """Has `store` take the body without the records that decide. The answer's indexes are those of the whole body."""
    records = as_list(body.get("records"))
    if not 0 < len(records) <= MAX_RECORDS:
        return store(body)
    allowed, rejected = [], []
    for index, record in enumerate(records):
        kind = as_dict(record).get("kind")
        if kind in EVIDENCE:
            allowed.append(index)
        elif kind not in IGNORED:
            reason = f"a record-only token can only send records of the kinds {', '.join(EVIDENCE)}"
            rejected.append({"index": index, "reason": reason})
    answer = store(body | {"records": [records[index] for index in allowed]})
    rejected += [rejection | {"index": allowed[rejection["index"]]} for rejection in answer["rejected"]]
    # With their titles, corrections would be a way to read any finding.
    corrected = [correction | {"finding": None} for correction in answer["corrected"]]
    return answer | {"rejected": rejected, "corrected": corrected}
