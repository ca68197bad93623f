"""Finds a reviewer's findings where they are JSON or YAML inside its report."""

import re
from collections.abc import Iterator
from typing import Any

from evidence.reports.loose_json import load_json
from evidence.reports.results import Report
from evidence.reports.structured import report_in

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.S)
_JSON_START = re.compile(r'\n {0,8}+(?=\{\s*"|\[\s*[{"]|\[\]\s*$|\{\s*//)', re.M)
_YAML_LINE = re.compile(r"( *)(- +)?(?:(\w+):(?: +|$))?(.*)")
_FLOW_PAIR = re.compile(r"""\b(\w+): *("[^"]*"|'[^']*'|[^,}]*)""")


def split_front_matter(text: str) -> tuple[str, str]:
    match = _FRONT_MATTER.match(text)
    return (match[1], text[match.end() :]) if match and re.match(r"\w+:", match[1]) else ("", text)


def embedded_reports(texts: list[str], *, review: bool) -> Iterator[Report]:
    """The reports that the texts hold as data. With `review`, the texts are known to be a review's."""
    for text in texts:
        data = _json_in(text)
        if report := report_in(_yaml(text) if data is None else data, review=review):
            yield report


def _json_in(text: str) -> object:
    """The first list or object that starts a line. Words may come before and after it."""
    start = _JSON_START.search(f"\n{text}")
    try:
        return load_json(text[start.end() - 1 :], alone=False) if start else None
    except ValueError:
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
            data[key].append(_yaml_item(name, value))
        elif name and not dash and item_indent >= 0 and isinstance(data[key][-1], dict):
            data[key][-1].setdefault(name, _scalar(value))
    return data


def _yaml_item(name: str, value: str) -> Any:
    if name.islower():
        return {name: _scalar(value)}
    if value.startswith("{"):
        return {key: _scalar(member) for key, member in _FLOW_PAIR.findall(value)}
    return f"{name}: {value}" if name else _scalar(value)


def _scalar(value: str) -> str:
    value = value.strip()
    return value[1:-1].replace('\\"', '"') if value[:1] in "\"'" and value[:1] == value[-1:] else value.lstrip("|>-")
