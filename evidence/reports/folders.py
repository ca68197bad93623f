"""Reads folders of review output, and finds the one that a synthesis says it wrote to."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

from evidence.agents import agent_name
from evidence.findings import MAX_REPORT_BYTES, Report
from evidence.reports.reading import read_report
from evidence.reports.structured import load_json, read_synthesis, read_verdict
from signals.base.checkout import find_checkout
from signals.base.fastjson import decode
from signals.base.files import read_bytes, read_object
from signals.base.text import printable

MAX_FILES = 500
_NOT_AN_AGENT = re.compile(
    r"^(?!fd-).*(?:\b|_)(?:synthesi[sz]e?|summary|readme)(?:\b|_)|[.-](?:partial|tmp|reactions?)$|^_"
    r"|^(?:index|findings|verdict|triage|claude|agents|changelog|prompt|input|context|diff)$",
    re.I,
)
_RUN_ID = re.compile(r"\.[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$", re.I)

Basis = Literal["report", "findings.json", "verdict file"]

MAX_CANDIDATES = 200
_PATH = r"""(?:`([^`\n]{1,500})`|"([^"\n]{1,500})"|(?<!\w)'([^'\n]{1,500})'|([^\s`"'*,;=<>()\[\]]{1,500}))"""
_ANY_PATH = re.compile(_PATH)
_LABELS = (
    r"""\boutput[ _-]?(?:dir|directory|folder|path)\b[*`"'}]{0,3} {0,3}(?:[=:|]|is\b)?""",
    r"""\b(?:reports?|results?|verdicts?)[ _-]?(?:dir|directory|folder)\b[*`"'}]{0,3} {0,3}(?:[=:|]|is\b)""",
    r"\b(?:outputs|reports|(?:output|report|verdict) files|synthesis) (?:\w+ ){0,2}(?:in|under|from|to):?",
)
_EXPLICIT, _LABELLED, _DESCRIBED = (re.compile(rf"{label}[*\s]{{0,8}}{_PATH}", re.I) for label in _LABELS)
_OUTPUT_FILES = ("/synthesis.md", "/findings.json", "/synthesis.json")
_PROJECT_VARIABLE = re.compile(r"^\$?\{?(?:CLAUDE_PROJECT_DIR|PROJECT_ROOT|PWD)\}?/")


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
    for path in _review_files(folders, inside, reading.skipped):
        try:
            reading.results.extend(_read_file(path, inside))
        except (OSError, ValueError) as error:
            reading.skipped.append(_skipped(path, error))
    _add_detail_reports(reading, inside)
    return reading


def author_of(path: Path) -> str:
    """A report is named for its agent. Some review plugins add the run's id: `fd-safety.UUID.md`."""
    return _RUN_ID.sub("", path.stem)


def _review_files(folders: Sequence[Path], inside: Path | None, skipped: list[str]) -> Iterator[Path]:
    for folder in {os.path.realpath(folder): folder for folder in folders}.values():
        try:
            yield from _files(folder, inside)
        except (OSError, ValueError) as error:
            skipped.append(_skipped(folder, error))


def _add_detail_reports(reading: FolderReading, inside: Path | None) -> None:
    """A verdict file may point to its agent's report in a folder that was not read."""
    seen = {os.path.realpath(result.path) for result in reading.results}
    for verdict in [result for result in reading.results if result.basis == "verdict file"]:
        try:
            path = _detail_path(verdict.path, inside or _project_of(verdict.path))
            if path and os.path.realpath(path) not in seen:
                seen.add(os.path.realpath(path))
                reading.results.append(_report(verdict.agent, path))
        except (OSError, ValueError) as error:
            reading.skipped.append(_skipped(f"The report that {verdict.path} names", error))


def _project_of(verdict: Path) -> Path:
    folder = verdict.absolute().parent
    return folder.parent.parent if folder.parent.name == ".clavain" else Path(find_checkout(str(folder)).root)


def _detail_path(verdict: Path, project: Path) -> Path | None:
    path = project / str(read_object(str(verdict)).get("detail_path") or "")
    if path.suffix.lower() != ".md" or _NOT_AN_AGENT.search(path.stem):
        return None
    _confine(path, project)
    return path if path.exists() else None


def _skipped(path: Path | str, error: Exception) -> str:
    return printable(f"{path} was skipped: {getattr(error, 'strerror', None) or error}.", 1000)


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
    if path.name.lower() == "findings.json":
        reports, written_at = read_synthesis(load_json(_text(path))), path.stat().st_mtime
        return [AgentResult(agent, "findings.json", path, written_at, report) for agent, report in reports.items()]
    if _NOT_AN_AGENT.search(author_of(path)):
        raise ValueError("it is not one agent's finished report")
    agent = agent_name(author_of(path))
    if path.suffix.lower() == ".md" or _lists_findings(data := load_json(_text(path))):
        return [_report(agent, path)]
    return [AgentResult(agent, "verdict file", path, path.stat().st_mtime, read_verdict(data))]


def _lists_findings(data: object) -> bool:
    return isinstance(data, dict) and isinstance(data.get("findings"), list)


def _report(agent: str, path: Path) -> AgentResult:
    status = path.stat()
    report = read_report(_text(path)) if status.st_size <= MAX_REPORT_BYTES else Report(None, None)
    return AgentResult(agent, "report", path, status.st_mtime, report)


def _text(path: Path) -> str:
    return decode(read_bytes(str(path), MAX_REPORT_BYTES))


def named_folders(text: str, project: Path) -> list[Path]:
    """Existing folders inside the project, the most explicit first."""
    root = Path(os.path.realpath(project))
    names = chain(_after(_EXPLICIT, text), _after(_LABELLED, text), _parents_of_output(text), _described(text))
    folders = (_existing_folder(name, root) for name in list(dict.fromkeys(names))[:MAX_CANDIDATES])
    return list(dict.fromkeys(filter(None, folders)))


def _path(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].strip().rstrip(".:")


def _after(label: re.Pattern[str], text: str) -> Iterator[str]:
    for match in label.finditer(text):
        # An unquoted path with spaces runs to the end of its line.
        start = match.start(match.lastindex or 0)
        yield text[start : start + 500].partition("\n")[0].strip()
        yield _path(match)


def _parents_of_output(text: str) -> Iterator[str]:
    for line in text.splitlines():
        if any(name in line.lower() for name in _OUTPUT_FILES):
            paths = map(_path, _ANY_PATH.finditer(line))
            yield from (os.path.dirname(path) for path in paths if path.lower().endswith(_OUTPUT_FILES))


def _described(text: str) -> Iterator[str]:
    """In a sentence, only a slash tells a folder from a word."""
    return (path for path in map(_path, _DESCRIBED.finditer(text)) if "/" in path)


def _existing_folder(name: str, root: Path) -> Path | None:
    try:
        folder = Path(os.path.realpath(root / _PROJECT_VARIABLE.sub("", name)))
        return folder if root in folder.parents and folder.is_dir() else None
    except (OSError, ValueError):
        return None
