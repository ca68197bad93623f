"""Every kind of record that can be stored, and the check that each passes on a laptop and again on the server."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from canaries.judge import Means
from canaries.kinds import ADJUSTMENTS
from canaries.kinds.guidance import MAX_TEXT_LENGTH
from canaries.kinds.kind import BadChange, Kind
from evidence.wire import fields as f
from evidence.wire.fields import BadRecord, Record, Shape
from evidence.wire.records import EVIDENCE_SHAPES
from evidence.wire.redaction import clean_text
from signals.base.fastjson import as_dict
from signals.base.text import printable

METRICS = tuple(field.name for field in fields(Means))
REASON_LENGTH = 500


def clean_change(kind: Kind, given: object) -> Record:
    """Checked by its kind, and without secrets. Text that holds none keeps its lines. Raises BadChange."""
    change = kind.check(as_dict(given))
    for name, value in change.items():
        if isinstance(value, str) and clean_text(value, MAX_TEXT_LENGTH) != printable(value, MAX_TEXT_LENGTH):
            change[name] = clean_text(value, MAX_TEXT_LENGTH)
    return change


def _adjustment(raw: Any) -> Record | None:
    """None for a kind or a change that only a newer laptop accepts, which must not cost the rest of its record."""
    entry = f.shaped(_OVERRIDE_ENTRY)(raw)
    if entry["action"] not in ADJUSTMENTS:
        return None
    try:
        return entry | {"change": clean_change(ADJUSTMENTS[entry["action"]], raw.get("change"))}
    except BadChange:
        return None


def _adjustments(raw: Any) -> list[Record]:
    return list(filter(None, f.list_of(_adjustment, 1000)(raw)))


_ENTRY: Shape = {"id": f.label(220), "agent": f.agent, "reason": f.text(REASON_LENGTH), "by": f.label(200)}
_OVERRIDE_ENTRY: Shape = {
    **_ENTRY,
    "action": f.label(20),
    "change": lambda _: {},
    "is_scoped": f.optional(f.flag),
    "created": f.label(40),
    "commit": f.label(64),
    "since": f.moment,
}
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
        "refused_commit": f.text(500),
        "is_fresh": f.flag,
        "in_ci": f.flag,
        "exclusions": f.list_of(f.shaped(_OVERRIDE_ENTRY), 1000),
        "adjustments": f.optional(_adjustments),
        "proposals": f.list_of(f.shaped(_ENTRY), 1000),
    },
    "revert": {
        "at": f.moment,
        "agent": f.agent,
        "reason": f.text(REASON_LENGTH),
        "by": f.label(200),
        "blacklist": f.flag,
        "entries": f.optional(f.list_of(f.label(220), 1000)),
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
