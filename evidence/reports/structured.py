"""Reads findings that are given as data: a reviewer's JSON, `findings.json` and verdict files."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evidence.agents import MAX_NAME_LENGTH, agent_key, agent_name
from evidence.reports.locations import locate
from evidence.reports.results import Finding, Report, Status, one_line, report_of
from evidence.reports.severity import NOT_A_FINDING, rank_of

MAX_AGENTS = 200
_ATTRIBUTION = ("agent", "agents", "convergence_agents", "reviewer", "reviewers", "reported_by", "source_agents")
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("clean", "safe", "approve", "approved", "pass", "lgtm"), "CLEAN"),
    **dict.fromkeys(("needs attention", "needs changes", "risky", "request changes"), "NEEDS_ATTENTION"),
    "error": "ERROR",
}


def parse_json(text: str) -> Any:
    """None if the text is not JSON."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def status_of(verdict: str) -> Status | None:
    words = re.findall(r"[a-z]+", verdict[:80].lower())
    return _STATUSES.get(" ".join(words[:2]), _STATUSES.get(words[0])) if words else None


def first_text(entry: dict[str, Any], *keys: str) -> str:
    values = (entry.get(key) for key in keys)
    return next((str(value) for value in values if type(value) in (str, int) and value != ""), "")


def finding_of(entry: Any) -> Finding | None:
    """None for an entry that is no finding, such as an improvement."""
    if not isinstance(entry, dict):
        return Finding(None, one_line(entry)) if isinstance(entry, str) and entry.strip() else None
    entry = {key.lower(): value for key, value in entry.items()}
    label, word = first_text(entry, "id"), first_text(entry, "severity", "priority", "level")
    rank = rank_of(f"p{word}" if word.isdigit() else word or label)
    if rank == NOT_A_FINDING:
        return None
    title = first_text(entry, "title", "summary", "issue", "finding", "message", "description", "problem", "body")
    file, line = locate(first_text(entry, "file", "path", "location", "section"))
    return Finding(rank, one_line(title), one_line(label), file, _number(entry.get("line")) or line)


def _number(value: Any) -> int | None:
    match = re.match(r"\d{1,7}(?!\d)", str(value)) if type(value) in (str, int) else None
    return int(match[0]) or None if match else None


def read_synthesis(data: Any) -> dict[str, Report]:
    """Each agent's share of a `findings.json`. Raises ValueError if it names no agent."""
    entries = data.get("findings") if isinstance(data, dict) else None
    if not isinstance(entries, list):
        raise ValueError("it holds no list of findings")
    names: dict[str, str] = {}
    shares: dict[str, list[Finding]] = defaultdict(list)
    complete = True
    for entry in entries:
        if finding := finding_of(entry):
            agents = _attribution(entry)
            stated = _number(entry.get("convergence")) if agents else None
            complete = complete and bool(agents) and len(agents) >= (stated or 1)
            names |= agents
            for key in agents:
                shares[key].append(replace(finding, convergence=max(stated or 1, len(agents))))
    reports = {names[key]: report_of(findings) for key, findings in shares.items()}
    for key, name in _names(data.get("agents_failed")).items():
        reports.setdefault(names.setdefault(key, name), Report("ERROR", None))
    if complete:
        reports |= {
            name: report_of([]) for key, name in _names(data.get("agents_completed")).items() if key not in names
        }
    return reports


def _attribution(entry: Any) -> dict[str, str]:
    return _names([entry.get(key) for key in _ATTRIBUTION]) if isinstance(entry, dict) else {}


def _names(value: Any) -> dict[str, str]:
    return {agent_key(name): agent_name(name) for name in _spelt_names(value, 2) if 0 < len(name) <= MAX_NAME_LENGTH}


def _spelt_names(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield from (name.strip() for name in value.split(","))
    elif isinstance(value, list) and depth:
        for member in value:
            yield from _spelt_names(member, depth - 1)


def read_verdict(data: Any) -> Report:
    """Raises ValueError for anything but a review's verdict. Its count is 0 unless passed, so it says nothing."""
    if not isinstance(data, dict) or "status" not in data:
        raise ValueError("it is not a verdict file")
    if (kind := first_text(data, "type") or "verdict").lower() != "verdict":
        raise ValueError(f"its type is {one_line(kind)}, not a review's verdict")
    if not (status := status_of(first_text(data, "status"))):
        raise ValueError(f"its status {one_line(first_text(data, 'status'))} is not a review's")
    return Report(status, None, one_line(first_text(data, "summary")))
