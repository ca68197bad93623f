"""Reads findings that are given as data: JSON or YAML, as models write them."""

import json
import re
from contextlib import suppress
from itertools import filterfalse
from typing import Any

from evidence.findings import MAX_DETAIL_LENGTH, Finding, Report, Status, locate, one_line, report_of, titled
from evidence.reports.markdown import parse, prose_of
from evidence.reports.tags import NOT_A_FINDING, UNRANKED, id_rank, rank_of, read_headline
from signals.base.text import without_escapes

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
            data = load_json(text[start.end() :], alone=False) if start else _yaml(text)
            if report := read_findings_data(data, review=review):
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
    for value in map(entry.get, keys):
        if type(value) in (str, int, float) and value != "":
            return without_escapes(str(value))
    return ""


def read_findings_data(value: object, *, review: bool = True) -> Report | None:
    """Reads parsed JSON, such as a tool's input. Unless it is known to be a `review`'s, its list must show that."""
    fields: dict[str, Any] = value if isinstance(value, dict) else {"findings": value}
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
    return file or named, first_number(entry, "line", "line_start", "start_line", "lines") or line


def first_number(entry: dict[str, Any], *keys: str) -> int:
    match = re.match(r"\d{1,7}(?!\d)", first_text(entry, *keys))
    return int(match[0]) if match else 0
