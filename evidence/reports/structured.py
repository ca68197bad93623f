"""Reads findings that are given as data: a reviewer's JSON, `findings.json` and verdict files."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from evidence.agents import MAX_NAME_LENGTH, agent_key, agent_name
from evidence.findings import (
    MAX_DETAIL_LENGTH,
    MAX_FINDINGS,
    Finding,
    Report,
    Status,
    locate,
    one_line,
    report_of,
    titled,
)
from evidence.reports.markdown import parse, prose_of
from evidence.reports.severity import NOT_A_FINDING, UNRANKED, rank_of
from evidence.reports.tags import id_rank, read_headline

_ATTRIBUTION = ("agent", "agents", "convergence_agents", "reviewer", "reviewers", "reported_by", "source_agents")
_LIST_KEYS = ("findings", "issues", "comments", "violations", "vulnerabilities", "bugs")
_REVIEW_KEYS = {"reviewer", "verdict", "agent", "overall_correctness", "residual_risks"}
_TITLE_KEYS = ("title", "summary", "issue", "finding", "message", "description", "problem", "body", "comment")
# A suggestion, a fix and evidence are often bare code, which cannot be told from prose.
_DETAIL_KEYS = (
    *_TITLE_KEYS,
    *("detail", "details", "explanation", "why_it_matters", "failure_scenario", "exploit_scenario", "impact", "cost"),
    *("rationale", "reason", "recommendation"),
)
_NO_TITLE = re.compile(r"file|path|loc|line|^id$|sev|prio|level|categ|type|conf|agent|section|code|snip|fix|sugg|evid")
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("clean", "safe", "approve", "approved", "pass", "passed", "lgtm", "spec compliant"), "CLEAN"),
    **dict.fromkeys(
        ("needs attention", "needs changes", "risky", "fail", "request changes", "changes requested"), "NEEDS_ATTENTION"
    ),
    "error": "ERROR",
}

# A string is matched first, and kept, so that nothing inside one is taken for a slip.
_SLIP = re.compile(r'("(?:[^"\\]|\\.)*+"?)|^```\w*|//[^\n]*|,(?=\s*+[}\]])', re.M | re.S)
_STRAY_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_JSON_START = re.compile(r'^ {0,8}+(?=\{\s*"|\[\s*[{"]|\[\]\s*$|\{\s*//)', re.M)
_YAML_LINE = re.compile(r"( *)(- +)?(?:(\w+):(?: +|$))?(.*)")
_FLOW_PAIR = re.compile(r"""\b(\w+): *("[^"]*"|'[^']*'|[^,}]*)""")

_Attributed = tuple[Finding, dict[str, str], Any]


def load_json(text: str, *, alone: bool = True) -> Any:
    """JSON as models write it: perhaps fenced, with comments, a comma too many or a bare backslash."""
    mended = _SLIP.sub(r"\1", _STRAY_BACKSLASH.sub(lambda match: match[1] or "\\\\", text))
    decoder = json.JSONDecoder(strict=False)
    try:
        return decoder.decode(mended) if alone else decoder.raw_decode(mended)[0]
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON ({error.msg}, line {error.lineno})") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None


def embedded_report(texts: list[str], *, review: bool) -> Report | None:
    """The first report that one of the texts holds as YAML, or as JSON that starts a line."""
    for text in texts:
        start = _JSON_START.search(text)
        with suppress(ValueError):
            if report := report_in(
                load_json(text[start.end() :], alone=False) if start else _yaml(text), review=review
            ):
                return report
    return None


def _yaml(text: str) -> dict[str, Any]:
    """Top-level values and lists of flat mappings. Models' YAML is too often invalid for a strict parser."""
    data: dict[str, Any] = {}
    key, item_indent = "", -1
    for line in text.splitlines() if re.match(r"\s*\w+:", text) else ():
        indent, dash, name, value = _YAML_LINE.findall(line[:1000])[0]
        if name and not indent and not dash:
            key, item_indent = name, -1
            data[key] = [] if value.strip() == "[]" else _scalar(value)
        elif dash and key and item_indent in (-1, len(indent)):
            if item_indent < 0:
                data[key], item_indent = [], len(indent)
            pairs = [(name, value)] if name.islower() else _FLOW_PAIR.findall(value) if value[:1] == "{" else []
            data[key].append({name: _scalar(value) for name, value in pairs} or _scalar(line.partition(dash)[2]))
        elif name and not dash and item_indent >= 0 and isinstance(data[key][-1], dict):
            data[key][-1].setdefault(name, _scalar(value))
    return data


def _scalar(value: str) -> str:
    value = value.strip()
    return value[1:-1].replace('\\"', '"') if value[:1] in "\"'" and value[:1] == value[-1:] else value.lstrip("|>-")


def status_of(verdict: str) -> Status | None:
    words = re.findall(r"[a-z]+", verdict[:80].lower())
    return _STATUSES.get(" ".join(words[:2]), _STATUSES.get(words[0])) if words else None


def first_text(entry: dict[str, Any], *keys: str) -> str:
    values = (entry.get(key) for key in keys)
    return next((str(value) for value in values if type(value) in (str, int, float) and value != ""), "")


def report_in(data: object, *, review: bool) -> Report | None:
    """With `review`, the data is known to be a review's, so a bare list of findings needs no other sign of that."""
    fields: dict[str, Any] = data if isinstance(data, dict) else {"findings": data}
    if len(fields) == 1 and isinstance(wrapped := next(iter(fields.values())), dict):
        fields = wrapped
    entries = next((fields[key] for key in _LIST_KEYS if isinstance(fields.get(key), list)), None)
    if entries is None:
        return None
    findings = [finding for entry in entries if (finding := finding_of(entry))]
    if not findings and status_of(first_text(fields, "verdict", "status")) == "ERROR":
        return Report("ERROR", None)
    is_ranked = any(finding.severity is not None or finding.line for finding in findings)
    is_plainly_none = not entries and fields.keys() <= {"findings", "summary"}
    if review or is_ranked or is_plainly_none or fields.keys() & _REVIEW_KEYS:
        return report_of(findings, first_text(fields, "summary"))
    return None


def finding_of(entry: Any) -> Finding | None:
    """None for an entry that is no finding, such as an improvement."""
    if isinstance(entry, str) and entry.strip():
        line = read_headline(entry[:1000])
        entry = {"title": line.title, "id": line.label, "location": entry}
        rank = line.rank
    elif isinstance(entry, dict) and entry:
        entry = {str(key).lower(): value for key, value in entry.items()}
        word = first_text(entry, "severity", "priority", "level")
        rank = rank_of(f"p{word}" if word.isdigit() else word) if word else id_rank(first_text(entry, "id")[:40])
    else:
        return None
    if rank == NOT_A_FINDING:
        return None
    title = first_text(entry, *_TITLE_KEYS) or first_text(entry, *filterfalse(_NO_TITLE.search, entry))
    explanations = [text for key in _DETAIL_KEYS if (text := first_text(entry, key)) not in (title, "none")]
    title, detail = titled(_prose(title), " ".join(map(_prose, explanations)))
    file, number = _place(entry)
    label = one_line(first_text(entry, "id"))
    return Finding(None if rank == UNRANKED else rank, title, label, one_line(file), number, detail=detail)


def _prose(text: str) -> str:
    return " ".join(prose_of(parse(text[: 20 * MAX_DETAIL_LENGTH]))) if "\n" in text or "<pre" in text else text


def _place(entry: dict[str, Any]) -> tuple[str, int | None]:
    for key in ("code_location", "location"):
        if isinstance(entry.get(key), dict):
            entry = entry | entry[key]
    references = entry.get("file_refs")
    named = first_text(entry, "file", "path", "file_path", "absolute_file_path")
    listed = str(references[0]) if isinstance(references, list) and references else ""
    file, line = locate(named or first_text(entry, "location") or listed or first_text(entry, "section"))
    return file or named, _number(first_text(entry, "line", "line_start", "start_line", "lines")) or line


def _number(value: Any) -> int | None:
    match = re.match(r"\d{1,7}(?!\d)", str(value)) if type(value) in (str, int) else None
    return int(match[0]) or None if match else None


def read_synthesis(data: Any) -> dict[str, Report]:
    """Each agent's share of a `findings.json`. Raises ValueError for anything else."""
    entries = data.get("findings") if isinstance(data, dict) else data
    if not isinstance(entries, list):
        raise ValueError("it holds no list of findings")
    run = data if isinstance(data, dict) else {}
    completed, failed = _names(run.get("agents_completed")), _names(run.get("agents_failed"))
    roster = _roster(completed | _names(run.get("agents_launched")))
    found = [(finding, _attribution(entry, roster), entry) for entry in entries if (finding := finding_of(entry))]
    names = failed | completed | {key: name for _, agents, _ in found for key, name in agents.items()}
    if not names:
        raise ValueError("it names no agent")
    reports = dict.fromkeys(completed, report_of([])) if _is_complete(found, completed) else {}
    reports |= dict.fromkeys(failed, Report("ERROR", None))
    reports |= {key: report_of(findings) for key, findings in _shares(found).items()}
    return {names[key]: report for key, report in reports.items()}


def _shares(found: list[_Attributed]) -> dict[str, list[Finding]]:
    shares = defaultdict(list)
    for finding, agents, entry in found:
        for key in agents:
            shares[key].append(replace(finding, convergence=_convergence(agents, entry)))
    return shares


def _convergence(agents: dict[str, str], entry: dict[str, Any]) -> int:
    return max(_number(entry.get("convergence")) or 1, len(agents))


def _is_complete(found: list[_Attributed], completed: dict[str, str]) -> bool:
    """Whether every finding names all its agents, by the names that they ran under. If not, silence proves nothing."""
    return all(
        agents and agents.keys() <= completed.keys() and len(agents) == _convergence(agents, entry)
        for _, agents, entry in found
    )


def _roster(agents: dict[str, str]) -> dict[str, str]:
    """The agents that ran, by their names and by what is short for only one of them: `safety` for `fd-safety`."""
    meanings = defaultdict(set)
    for key, name in agents.items():
        for short in (*key.split("-"), key.removeprefix("fd-")):
            meanings[short].add(name)
    return {short: names.pop() for short, names in meanings.items() if len(names) == 1} | agents


def _attribution(entry: Any, roster: dict[str, str]) -> dict[str, str]:
    spelt = _names([entry.get(key) for key in _ATTRIBUTION]) if isinstance(entry, dict) else {}
    return _names([roster.get(key, name) for key, name in spelt.items()])


def _names(value: Any) -> dict[str, str]:
    return {agent_key(name): agent_name(name) for name in _spelt_names(value, 2) if _is_name(name)}


def _is_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name.lower() not in ("all", "multiple", "none")


def _spelt_names(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, dict):
        value = first_text(value, "agent", "name")
    if isinstance(value, str):
        # A remark may follow a name: "oracle (timed out)".
        yield from (name.strip() for name in re.split(r"[,+;]", re.sub(r"\([^()]*\)", "", value)))
    elif isinstance(value, list) and depth:
        for member in value:
            yield from _spelt_names(member, depth - 1)


def read_verdict(data: Any) -> Report:
    """Raises ValueError for anything but a review's verdict. Its count is 0 unless passed, so 0 says nothing."""
    if not isinstance(data, dict) or "status" not in data:
        raise ValueError("it has no status, so it is not a verdict file")
    if (kind := first_text(data, "type").strip() or "verdict").lower() != "verdict":
        raise ValueError(f"its type is {one_line(kind)}, not a review's verdict")
    if not (status := status_of(first_text(data, "status"))):
        raise ValueError(f"its status {one_line(first_text(data, 'status'))} is not a review's")
    count = data.get("findings_count")
    is_given = type(count) is int and 0 < count <= MAX_FINDINGS
    return Report(status, None, one_line(first_text(data, "summary")), count if is_given else None)
