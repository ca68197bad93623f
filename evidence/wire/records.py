"""The plain records that carry evidence from a laptop to the database. Sending one twice changes nothing."""

from __future__ import annotations

import hashlib
from dataclasses import asdict

from evidence.confidence import check_confidence
from evidence.reports.results import MAX_FINDINGS, STATUSES, Report
from evidence.wire import fields as f
from evidence.wire.fields import Record, Shape
from signals.base.fastjson import as_dict

TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
REASONS = ("agent_wrong", "deprioritized", "already_fixed")
# Where a verdict's counts came from, least trusted first.
BASES = ("verdict file", "findings.json", "final message", "report")
MAX_RESULTS = 1000

_FINDING: Shape = {
    "severity": f.optional(f.whole(0, 3)),
    "title": f.text(300),
    "label": f.label(40),
    "file": f.text(300),
    "line": f.optional(f.whole(0, 10**9)),
    "convergence": f.optional(f.whole(1, 1000)),
}
_RESULT: Shape = {
    "agent": f.agent,
    "basis": f.one_of(*BASES),
    "written_at": f.moment,
    "status": f.optional(f.one_of(*STATUSES)),
    "summary": f.text(300),
    "detail_path": f.text(500),
    "count": f.optional(f.whole(1, MAX_FINDINGS)),
    "findings": f.optional(f.list_of(f.shaped(_FINDING), MAX_FINDINGS)),
}

EVIDENCE_SHAPES: dict[str, Shape] = {
    "session": {
        "session": f.session_id,
        "at": f.moment,
        "state": f.one_of("started", "seen", "ended"),
        "checkout": f.label(1000),
    },
    "run": {
        "session": f.session_id,
        "at": f.moment,
        "agent": f.agent,
        "subagent_type": f.label(200),
        "description": f.text(500),
        "tool_use_id": f.label(150),
        "run_id": f.label(150),
        "model": f.label(100),
        "tokens": f.optional(f.shaped(dict.fromkeys(TOKEN_KINDS, f.whole(0, 10**12)))),
        "ended_at": f.optional(f.moment),
        "excluded": f.optional(f.list_of(f.agent, 1000)),
        "maybe_copied": f.flag,
    },
    "verdict": {
        "session": f.session_id,
        "at": f.moment,
        "run_id": f.label(150),
        "tool_use_id": f.label(150),
        **_RESULT,
    },
    "review": {
        "session": f.optional(f.session_id),
        "at": f.moment,
        "id": f.label(150),
        "found_by": f.one_of("synthesis", "sweep", "hand"),
        "named": f.flag,
        "results": f.list_of(f.shaped(_RESULT), MAX_RESULTS),
    },
    "correction": {
        "id": f.label(150),
        "at": f.moment,
        "agent": f.agent,
        "reason": f.one_of(*REASONS),
        "session": f.optional(f.session_id),
        "current_session": f.optional(f.session_id),
        "finding": f.label(40),
        "note": f.text(500),
        "by": f.label(200),
    },
    "imported": {
        "session": f.session_id,
        "at": f.moment,
        "id": f.label(150),
        "agent": f.agent,
        "event": f.label(100),
        "reason": f.label(100),
        "context": lambda value: as_dict(f.opaque(value)),
    },
    "settings": {
        "at": f.moment,
        "name": f.label(200),
        "values": lambda value: asdict(check_confidence(as_dict(value))[0]),
        "warnings": f.list_of(f.text(300), 50),
    },
}


def result_fields(agent: str, basis: str, written_at: float, report: Report, detail_path: str = "") -> Record:
    """One agent's result, as `verdict` and `review` records hold it."""
    findings = None if report.findings is None else [asdict(finding) for finding in report.findings]
    return {
        "agent": agent,
        "basis": basis,
        "written_at": written_at,
        "status": report.status,
        "summary": report.summary,
        "detail_path": detail_path,
        "count": report.count,
        "findings": findings,
    }


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
