"""Every kind of record that can be stored, and the check that each passes on a laptop and again on the server."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from canaries.judge import Means
from evidence.wire import fields as f
from evidence.wire.fields import BadRecord, Record, Shape
from evidence.wire.records import EVIDENCE_SHAPES

METRICS = tuple(field.name for field in fields(Means))
REASON_LENGTH = 500

_ENTRY: Shape = {"id": f.label(220), "agent": f.agent, "reason": f.text(REASON_LENGTH), "by": f.label(200)}
_MEANS: Shape = dict.fromkeys(METRICS, f.optional(f.number))
_OLD_CANARY: Shape = {
    "id": f.label(150),
    "file": f.label(500),
    "commit": f.label(64),
    "applied_at": f.moment,
    "expires_at": f.optional(f.moment),
    "window_uses": f.whole(1, 1000),
    "baseline": f.shaped(_MEANS),
    "baseline_window": f.label(100),
    "status": f.label(30),
    "reason": f.text(2000),
    "samples": f.list_of(f.shaped({"session": f.label(150), "at": f.moment, **_MEANS}), 5000),
}
_OLD_MODIFICATION: Shape = {
    "id": f.label(150),
    "at": f.moment,
    "tier": f.label(100),
    "type": f.label(100),
    "file": f.label(500),
    "commit": f.label(64),
    "confidence": f.number,
    "summary": f.text(2000),
    "status": f.label(30),
}

CANARY_SHAPES: dict[str, Shape] = {
    "routing": {
        "at": f.moment,
        "checkout": f.label(1000),
        "path": f.label(500),
        "branch": f.label(300),
        "problem": f.text(500),
        "exclusions": f.list_of(f.shaped({**_ENTRY, "since": f.moment, "commit": f.label(64)}), 1000),
        "proposals": f.list_of(f.shaped(_ENTRY), 1000),
    },
    "revert": {
        "at": f.moment,
        "agent": f.agent,
        "reason": f.text(REASON_LENGTH),
        "by": f.label(200),
        "blacklist": f.flag,
    },
    "imported_override": {
        "agent": f.agent,
        "modification": f.optional(f.shaped(_OLD_MODIFICATION)),
        "canaries": f.list_of(f.shaped(_OLD_CANARY), 100),
    },
    "imported_blacklist": {"at": f.moment, "agent": f.agent, "reason": f.text(REASON_LENGTH)},
}
_CHECKS = {kind: f.shaped(shape) for kind, shape in (EVIDENCE_SHAPES | CANARY_SHAPES).items()}


def clean_record(raw: Any) -> Record:
    """Only the kind's own fields, with free text cleaned. Raises BadRecord, naming the field."""
    kind = raw.get("kind") if isinstance(raw, dict) else None
    if not isinstance(kind, str) or kind not in _CHECKS:
        raise BadRecord(f"kind must be one of {', '.join(_CHECKS)}")
    try:
        return {"kind": kind, **_CHECKS[kind](raw)}
    except BadRecord as error:
        raise BadRecord(f"{kind} record: {error}") from None
