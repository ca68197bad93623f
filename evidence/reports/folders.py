"""Reads folders of review output, and finds the one that a synthesis says it wrote to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from evidence.agents import MAX_NAME_LENGTH, agent_key, agent_name
from evidence.findings import MAX_FINDINGS, MAX_REPORT_BYTES, Report, one_line, report_of
from evidence.reports.reading import read_report
from evidence.reports.structured import finding_of, first_number, first_text, load_json, status_of
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_dict, decode
from signals.base.files import read_bytes, read_object
from signals.base.text import printable

MAX_FILES = 500
_NOT_AN_AGENT = re.compile(
    r"^(?!fd-).*(?:\b|_)(?:synthesi[sz]e?|summary|readme)(?:\b|_)|[.-](?:partial|tmp|reactions?)$|^_"
    r"|^(?:index|findings|verdict|triage|claude|agents|changelog|prompt|input|context|diff)$",
    re.I,
)
_RUN_ID = re.compile(r"\.[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$", re.I)
_ATTRIBUTION = ("agent", "agents", "convergence_agents", "reviewer", "reviewers", "reported_by", "source_agents")
_NO_NAMES = ("", "all", "multiple", "none")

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
    basis: Literal["report", "findings.json", "verdict file"]
    path: Path
    written_at: float
    report: Report


@dataclass(frozen=True)
class FolderReading:
    results: list[AgentResult] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @contextmanager
    def skipping(self, what: Path | str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self.skipped.append(printable(f"{what} was skipped: {getattr(error, 'strerror', None) or error}.", 1000))


def read_folders(folders: Sequence[Path], *, inside: Path | None = None) -> FolderReading:
    """One result for each agent and file. With `inside`, no link or path is followed out of that folder."""
    reading = FolderReading()
    for folder in {os.path.realpath(folder): folder for folder in folders}.values():
        with reading.skipping(folder):
            for path in _files(_confined(folder, inside)):
                with reading.skipping(path):
                    reading.results.extend(_read_file(_confined(path, inside)))
    # A verdict file may point to its agent's report in a folder that was not read.
    seen = {os.path.realpath(result.path) for result in reading.results}
    for verdict in [result for result in reading.results if result.basis == "verdict file"]:
        with reading.skipping(f"The report that {verdict.path} names"):
            if (detail := _detail_path(verdict.path, inside)) and os.path.realpath(detail) not in seen:
                seen.add(os.path.realpath(detail))
                reading.results.append(_report(verdict.agent, detail))
    return reading


def author_of(path: Path) -> str:
    """A report is named for its agent. Some review plugins add the run's id: `fd-safety.UUID.md`."""
    return _RUN_ID.sub("", path.stem)


def _detail_path(verdict: Path, project: Path | None) -> Path | None:
    if not project:
        folder = verdict.absolute().parent
        project = folder.parent.parent if folder.parent.name == ".clavain" else Path(find_checkout(str(folder)).root)
    path = project / str(read_object(str(verdict)).get("detail_path") or "")
    is_a_report = path.suffix.lower() == ".md" and not _NOT_AN_AGENT.search(path.stem)
    return path if is_a_report and _confined(path, project).exists() else None


def _confined(path: Path, inside: Path | None) -> Path:
    if inside and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(inside)):
        raise ValueError(f"it leads out of {inside}")
    return path


def _files(folder: Path) -> list[Path]:
    names = [name for name in os.listdir(folder) if name[0] != "." and name.lower().endswith((".md", ".json"))]
    if len(names) > MAX_FILES:
        raise ValueError(f"it holds more than the limit of {MAX_FILES} review files")
    return [folder / name for name in sorted(names)]


def _read_file(path: Path) -> list[AgentResult]:
    if path.name.lower() == "findings.json":
        reports, written_at = read_synthesis(load_json(_text(path))), path.stat().st_mtime
        return [AgentResult(agent, "findings.json", path, written_at, report) for agent, report in reports.items()]
    if _NOT_AN_AGENT.search(author_of(path)):
        raise ValueError("it is not one agent's finished report")
    agent = agent_name(author_of(path))
    if path.suffix.lower() != ".md":
        data = as_dict(load_json(_text(path)))
        if not isinstance(data.get("findings"), list):
            return [AgentResult(agent, "verdict file", path, path.stat().st_mtime, _read_verdict(data))]
    return [_report(agent, path)]


def _report(agent: str, path: Path) -> AgentResult:
    status = path.stat()
    report = read_report(_text(path)) if status.st_size <= MAX_REPORT_BYTES else Report(None, None)
    return AgentResult(agent, "report", path, status.st_mtime, report)


def _text(path: Path) -> str:
    return decode(read_bytes(str(path), MAX_REPORT_BYTES))


def _read_verdict(data: dict[str, Any]) -> Report:
    """Raises ValueError for anything but a review's verdict. Its count is 0 unless passed, so 0 says nothing."""
    if "status" not in data:
        raise ValueError("it has no status, so it is not a verdict file")
    if (kind := first_text(data, "type").strip() or "verdict").lower() != "verdict":
        raise ValueError(f"its type is {one_line(kind)}, not a review's verdict")
    if not (status := status_of(first_text(data, "status"))):
        raise ValueError(f"its status {one_line(first_text(data, 'status'))} is not a review's")
    count = data.get("findings_count")
    is_given = type(count) is int and 0 < count <= MAX_FINDINGS
    return Report(status, None, one_line(first_text(data, "summary")), count if is_given else None)


def read_synthesis(data: Any) -> dict[str, Report]:
    """Each agent's share of a `findings.json`. Raises ValueError for anything else."""
    run = data if isinstance(data, dict) else {"findings": data}
    if not isinstance(run.get("findings"), list):
        raise ValueError("it holds no list of findings")
    completed, failed = _names(run.get("agents_completed")), _names(run.get("agents_failed"))
    roster = _roster(completed | _names(run.get("agents_launched")))
    names, shares, is_complete = failed | completed, defaultdict(list), True
    for entry in run["findings"]:
        if finding := finding_of(entry):
            spelt = _names([as_dict(entry).get(key) for key in _ATTRIBUTION])
            agents = _names([roster.get(key, name) for key, name in spelt.items()])
            convergence = max(first_number(as_dict(entry), "convergence"), len(agents), 1)
            # Silence proves nothing unless every finding names all its agents, by the names that they ran under.
            is_complete &= len(agents) == convergence and agents.keys() <= completed.keys()
            names |= agents
            for key in agents:
                shares[key].append(replace(finding, convergence=convergence))
    if not names:
        raise ValueError("it names no agent")
    reports = dict.fromkeys(completed, report_of([])) if is_complete else {}
    reports |= dict.fromkeys(failed, Report("ERROR", None))
    reports |= {key: report_of(findings) for key, findings in shares.items()}
    return {names[key]: report for key, report in reports.items()}


def _roster(agents: dict[str, str]) -> dict[str, str]:
    """The agents that ran, by their names and by what is short for only one of them: `safety` for `fd-safety`."""
    meanings = defaultdict(set)
    for key, name in agents.items():
        for short in (*key.split("-"), key.removeprefix("fd-")):
            meanings[short].add(name)
    return {short: names.pop() for short, names in meanings.items() if len(names) == 1} | agents


def _names(value: Any, depth: int = 2) -> dict[str, str]:
    """By their keys. A remark may follow a name: "oracle (timed out)"."""
    names: dict[str, str] = {}
    if isinstance(value, dict):
        value = first_text(value, "agent", "name")
    if isinstance(value, str):
        for name in map(str.strip, re.split(r"[,+;]", re.sub(r"\([^()]*\)", "", value))):
            if len(name) <= MAX_NAME_LENGTH and name.isprintable() and name.lower() not in _NO_NAMES:
                names[agent_key(name)] = agent_name(name)
    elif isinstance(value, list) and depth:
        for member in value:
            names |= _names(member, depth - 1)
    return names


def named_folders(text: str, project: Path) -> list[Path]:
    """Existing folders inside the project, the most explicit first."""
    root, folders = Path(os.path.realpath(project)), []
    for name in list(dict.fromkeys(_folder_names(text)))[:MAX_CANDIDATES]:
        with suppress(OSError, ValueError):
            folder = Path(os.path.realpath(root / _PROJECT_VARIABLE.sub("", name)))
            if root in folder.parents and folder.is_dir() and folder not in folders:
                folders.append(folder)
    return folders


def _folder_names(text: str) -> Iterator[str]:
    for match in chain(_EXPLICIT.finditer(text), _LABELLED.finditer(text)):
        # An unquoted path with spaces runs to the end of its line.
        start = match.start(match.lastindex or 0)
        yield text[start : start + 500].partition("\n")[0].strip()
        yield _path(match)
    for line in text.splitlines():
        if any(name in line.lower() for name in _OUTPUT_FILES):
            paths = map(_path, _ANY_PATH.finditer(line))
            yield from (os.path.dirname(path) for path in paths if path.lower().endswith(_OUTPUT_FILES))
    # In a sentence, only a slash tells a folder from a word.
    yield from (path for path in map(_path, _DESCRIBED.finditer(text)) if "/" in path)


def _path(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].strip().rstrip(".:")
