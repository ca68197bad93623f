"""Reads folders of review output."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evidence.agents import agent_name
from evidence.reports.reading import read_report
from evidence.reports.results import MAX_REPORT_BYTES, Report
from evidence.reports.structured import parse_json, read_synthesis, read_verdict
from signals.fastjson import decode
from signals.files import read_bytes

MAX_FILES = 500
_NOT_AN_AGENT = re.compile(
    r"(?:^|[-_. ])(?:synthesis|summary|readme)(?:$|[-_. ])|[.-](?:partial|tmp|reactions?)$|^_"
    r"|^(?:index|findings|verdict|triage|claude|agents|changelog|prompt|input|context|diff|plan)$",
    re.I,
)

Basis = Literal["report", "findings.json", "verdict file"]


@dataclass(frozen=True)
class AgentResult:
    agent: str
    basis: Basis
    path: Path
    written_at: float
    report: Report


@dataclass(frozen=True)
class FolderReading:
    results: list[AgentResult] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def read_folders(folders: Sequence[Path], *, inside: Path | None = None) -> FolderReading:
    """One result for each agent and file. With `inside`, no link or path is followed out of that folder."""
    reading = FolderReading()
    for folder in {os.path.realpath(folder): folder for folder in folders}.values():
        try:
            paths = _files(folder, inside)
        except (OSError, ValueError) as error:
            reading.skipped.append(_skipped(folder, error))
            continue
        for path in paths:
            try:
                reading.results.extend(_read_file(path, inside))
            except (OSError, ValueError) as error:
                reading.skipped.append(_skipped(path, error))
    return reading


def _skipped(path: Path, error: Exception) -> str:
    return f"{path} was skipped: {getattr(error, 'strerror', None) or error}."


def _confine(path: Path, inside: Path | None) -> None:
    if inside and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(inside)):
        raise ValueError(f"it leads out of {inside}")


def _files(folder: Path, inside: Path | None) -> list[Path]:
    _confine(folder, inside)
    names = [name for name in os.listdir(folder) if name[0] != "." and name.lower().endswith((".md", ".json"))]
    if len(names) > MAX_FILES:
        raise ValueError(f"it holds more than the limit of {MAX_FILES} review files")
    return [folder / name for name in sorted(names)]


def _read_file(path: Path, inside: Path | None) -> list[AgentResult]:
    _confine(path, inside)
    written_at = path.stat().st_mtime
    if path.name.lower() == "findings.json":
        reports = read_synthesis(parse_json(_text(path)))
        return [AgentResult(agent, "findings.json", path, written_at, report) for agent, report in reports.items()]
    if _NOT_AN_AGENT.search(path.stem):
        raise ValueError("it is not one agent's finished report")
    if path.suffix.lower() == ".md":
        return [AgentResult(agent_name(path.stem), "report", path, written_at, read_report(_text(path)))]
    return [AgentResult(agent_name(path.stem), "verdict file", path, written_at, read_verdict(parse_json(_text(path))))]


def _text(path: Path) -> str:
    return decode(read_bytes(str(path), MAX_REPORT_BYTES))
