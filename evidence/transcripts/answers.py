"""Finds a run's report among all that it said, sent and wrote."""

from __future__ import annotations

import json
import ntpath
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from evidence.agents import agent_key, built_in_type
from evidence.findings import report_of
from evidence.reports import Report, read_final_message, read_findings_data, read_report
from evidence.reports.folders import author_of
from evidence.transcripts.runs import Answer, Run, Said


def written_answers(run: Run, reviewer: str) -> tuple[str, list[Answer]]:
    """The reviewer, and the files that it named for itself.

    Review plugins also run their fd-* agents under a generic type, and only the file's name may say which.
    """
    answers = []
    for path, (at, content) in run.written.items():
        stem = author_of(Path(path))
        is_its_own = agent_key(stem) in (reviewer.lower(), reviewer.lower().rpartition(":")[2])
        stands_in = bool(built_in_type(run.agent_type)) and stem.lower().startswith("fd-") and "/agents/" not in path
        if not is_its_own and not stands_in:
            continue
        report = read_report(content)
        if is_its_own or report.findings is not None:
            reviewer = reviewer if is_its_own else stem
            answers.append(Answer(at, report, content, path))
    return reviewer, answers


def spoken_answer(run: Run, *, is_review: bool) -> Answer | None:
    """Where the request does not say that it is a review, only an answer that is plainly one counts."""
    for at, data in reversed(run.data):
        if (report := read_findings_data(data)) is not None:
            return Answer(at, report, json.dumps(data))
    read = read_report if is_review else read_final_message
    answers = _sent_answer(run, read)
    # A second pass repeats the list, and a restarted agent's "nothing more" does not take it back.
    for ending in reversed(run.endings):
        if not _with_findings(answers):
            answers += _read_each([ending], read)
    if found := _with_findings(answers):
        return found[0]

    clean = [answer for answer in answers if answer.report.findings is not None]
    if aside := _report_in_aside(run, ends_clean=bool(clean)):
        return aside
    if clean:
        return clean[0]
    if is_review:
        # "Done." is no report, but one that cannot be read is.
        answers = _read_each(run.endings[-1:], read_final_message)
    return answers[0] if answers else None


def with_relative_files(report: Report, folders: list[str]) -> Report:
    """Agents often give absolute paths, which name a person's home and differ between checkouts."""
    if not report.findings:
        return report
    # A finding's file has forward slashes and no drive.
    prefixes = [ntpath.splitdrive(folder)[1].replace("\\", "/") + "/" for folder in folders if folder]
    findings = []
    for finding in report.findings:
        prefix = next(filter(finding.file.startswith, prefixes), "")
        findings.append(replace(finding, file=finding.file.removeprefix(prefix)))
    return replace(report, findings=tuple(findings))


def _sent_answer(run: Run, read: Callable[[str], Report | None]) -> list[Answer]:
    """A teammate reports in any number of messages. Where some are plainly reports, the others are talk."""
    answers = _read_each(run.messages, read_final_message) if len(run.messages) > 1 else []
    if not _with_findings(answers):
        answers = _read_each(run.messages, read)
    with_findings = _with_findings(answers)
    if len(with_findings) < 2:
        return with_findings or answers
    # One report may be sent to several others.
    findings = dict.fromkeys(finding for answer in with_findings for finding in answer.report.findings or ())
    text = "\n\n".join(dict.fromkeys(answer.text for answer in with_findings))
    return [Answer(with_findings[0].at, report_of(list(findings)), text)]


def _report_in_aside(run: Run, *, ends_clean: bool) -> Answer | None:
    """A report, a last tool call and "All done" is common. So are notes along the way that the report then drops."""
    if run.aside is None:
        return None
    is_far_longer = all(len(run.aside[1]) > 2 * len(text) for _, text in run.endings)
    if ends_clean and not is_far_longer:
        return None
    found = _with_findings(_read_each([run.aside], read_final_message))
    return found[0] if found else None


def _with_findings(answers: list[Answer]) -> list[Answer]:
    return [answer for answer in answers if answer.report.findings]


def _read_each(texts: Iterable[Said], read: Callable[[str], Report | None]) -> list[Answer]:
    answers = []
    for at, text in texts:
        if (report := read(text)) is not None:
            answers.append(Answer(at, report, text))
    return answers
