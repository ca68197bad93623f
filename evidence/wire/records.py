"""The plain records that carry evidence from a laptop to the database. Sending one twice changes nothing."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from typing import Any

from evidence.confidence import check_confidence
from evidence.reports.results import MAX_FINDINGS, STATUSES, Finding, Report
from evidence.wire import fields as f
from evidence.wire.fields import BadRecord, Record, Shape
from evidence.wire.kinds import ReportedFinding, Result
from signals.base.fastjson import as_dict

TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
# The part of `cache_creation_input_tokens` that is kept for an hour, which costs more.
LONG_CACHE = "cache_creation_1h_input_tokens"
USAGE_KINDS = (*TOKEN_KINDS, LONG_CACHE)
REASONS = ("agent_wrong", "deprioritized", "already_fixed")
USEFUL = "useful"  # a person's mark that is no correction
JOBS = ("review", "check", "other")
FATES = ("fixed", "dismissed", "left", "open")
# What a session can show of a fate, least trusted first. A person's mark comes before them all.
FATE_BASES = ("", "edit", "words", "edit+words", "check", "tool")
FINAL_MESSAGE = "final message"
# Where a verdict's counts came from, least trusted first.
BASES = ("verdict file", "findings.json", FINAL_MESSAGE, "report")
MAX_RESULTS = 1000
MAX_MODELS = 20
# Raise it when transcripts or reports are read differently: what a newer reader saw replaces what an older one did.
READER = 1
# A laptop that does not know these settings says nothing of them, which must not pass for their defaults.
_NEWER_SETTINGS = ("store_finding_details", "reviewer_roles", "model_prices")


def _settings(value: Any) -> Record:
    given = as_dict(value)
    values = asdict(check_confidence(given)[0])
    return {name: value for name, value in values.items() if name in given or name not in _NEWER_SETTINGS}


def _dollars(value: Any) -> float:
    if not 0 <= (amount := f.number(value)) <= 10**9:
        raise BadRecord("must be an amount of dollars")
    return amount


_READER = f.defaulted(f.whole(0, 10**6), 0)
_USAGE = f.shaped(dict.fromkeys(USAGE_KINDS, f.defaulted(f.whole(0, 10**12), 0)))
_FATE: Shape = {
    "position": f.whole(0, MAX_FINDINGS),
    "title": f.text(300),
    "fate": f.one_of(*FATES),
    "basis": f.defaulted(f.one_of(*FATE_BASES), ""),
}
_FINDING: Shape = {
    "severity": f.optional(f.whole(0, 3)),
    "title": f.text(300),
    "detail": f.text(1000),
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
    "reader": _READER,
}

EVIDENCE_SHAPES: dict[str, Shape] = {
    "session": {
        "session": f.session_id,
        "at": f.moment,
        "state": f.one_of("started", "seen", "ended"),
        "checkout": f.label(1000),
        "source": f.defaulted(f.one_of("local", "ci"), "local"),
        "receipt": f.label(100),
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
        "adjusted": f.optional(f.list_of(f.agent, 1000)),
        "maybe_copied": f.flag,
        "job": f.optional(f.one_of(*JOBS)),
        "workflow": f.label(200),
        "saw_prompt": f.flag,
        "prompt_version": f.label(64),
        "unfinished": f.flag,
        "branch": f.label(300),
        "folder": f.label(1000),
        "usage": f.optional(f.map_of(_USAGE, MAX_MODELS, 100)),
        "reader": _READER,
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
        "reason": f.one_of(*REASONS, USEFUL),
        "session": f.optional(f.session_id),
        "current_session": f.optional(f.session_id),
        "finding": f.label(40),
        "note": f.text(500),
        "by": f.label(200),
    },
    "fates": {
        "session": f.session_id,
        "at": f.moment,
        "run_id": f.label(150),
        "tool_use_id": f.label(150),
        "findings": f.list_of(f.shaped(_FATE), MAX_FINDINGS),
        "reader": _READER,
    },
    "rates": {"at": f.moment, "model": f.label(100), "usage": _USAGE, "cost_usd": _dollars},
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
        "values": _settings,
        "warnings": f.list_of(f.text(300), 50),
    },
}


def result_fields(agent: str, basis: str, written_at: float, report: Report, detail_path: str = "") -> Result:
    """One agent's result, as `verdict` and `review` records hold it."""
    findings = None if report.findings is None else [_reported(finding) for finding in report.findings]
    return {
        "agent": agent,
        "basis": basis,
        "written_at": written_at,
        "status": report.status,
        "summary": report.summary,
        "detail_path": detail_path,
        "count": report.count,
        "findings": findings,
        "reader": READER,
    }


def _reported(finding: Finding) -> ReportedFinding:
    return {
        "severity": finding.severity,
        "title": finding.title,
        "detail": finding.detail,
        "label": finding.label,
        "file": finding.file,
        "line": finding.line,
        "convergence": finding.convergence,
    }


def without_details(record: Record) -> Record:
    """A checked record of any kind, for a project whose `store_finding_details` is off."""
    if record["kind"] == "review":
        return record | {"results": [_bare(result) for result in record["results"]]}
    return _bare(record) if record["kind"] == "verdict" else record


def _bare(result: Record) -> Record:
    if not result["findings"]:
        return result
    return result | {"findings": [finding | {"detail": ""} for finding in result["findings"]]}


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
