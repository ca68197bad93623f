"""Reads a session: every run in it, with who it was and what it reported. Hooks, imports and CI all come this way."""

import json
import ntpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from evidence.agents import DEFAULT_AGENT, agent_key, built_in_type
from evidence.findings import report_of
from evidence.reports import Report, read_final_message, read_findings_data, read_report
from evidence.reports.folders import author_of
from evidence.roles import OTHER, REVIEW, Assignment, assign
from evidence.roles.limits import MAIN_THREAD, WORKFLOW
from evidence.transcripts.runs import Answer, Run, Said
from evidence.transcripts.session import StandIns, Transcript, read_runs


def read_session(path: str, roles: Mapping[str, str] | None = None, stand_ins: StandIns | None = None) -> Transcript:
    """`roles` is the project's `reviewer_roles`."""
    stand_ins = stand_ins or StandIns()
    transcript = Transcript(path, stand_ins, main_agent=stand_ins.main_agent)
    for run in read_runs(transcript):
        told = None if run.prompt else stand_ins.roles.get(run.tool_use_id)
        run.saw_prompt = bool(run.prompt or told)
        _read(run, told or _assignment(run, roles))
        is_talk = run.is_main_thread and not run.answers and (run.is_resumed or run.job != REVIEW)
        if not is_talk:
            transcript.runs.append(run)
    if transcript.main_agent:
        return transcript  # its turns are that agent's runs
    for run in transcript.turns.reviews(transcript.runs):
        run.job, run.workflow, run.saw_prompt = REVIEW, run.skill, True
        if answer := _spoken_answer(run, is_review=True):
            run.answers.append(answer)
        transcript.runs.append(run)
    return transcript


def _read(run: Run, asked: Assignment) -> None:
    """What a run was asked decides its job. Where that tells nothing, its answer does."""
    run.job, run.reviewer, run.workflow = _job(run, asked), asked.reviewer, asked.workflow
    if run.is_main_thread or run.is_in_workflow:  # these say how a run can be stopped, which a skill's name does not
        run.workflow = MAIN_THREAD if run.is_main_thread else WORKFLOW
    if run.job in (REVIEW, None) and run.ended is not None and not run.is_synthesis:
        _read_written(run)
        spoken = None if run.unfinished else _spoken_answer(run, is_review=run.job == REVIEW)
        if spoken and not (run.is_main_thread and spoken.report.findings is None):
            run.answers.append(spoken)
    if run.answers:
        run.job, run.unfinished = REVIEW, False
    elif run.job in (OTHER, None):
        run.reviewer = built_in_type(run.agent_type) or run.agent_type


def _assignment(run: Run, roles: Mapping[str, str] | None) -> Assignment:
    description = run.description
    if run.is_teammate and built_in_type(run.agent_type):
        description = f"{run.nickname}: {description}"
    return assign(run.agent_type, description, run.prompt, skill=run.skill, roles=roles)


def _job(run: Run, asked: Assignment) -> str | None:
    if asked.job in (OTHER, None) and run.phase and run.data:
        # Its workflow asked for data, in a phase such as "Review".
        return assign(DEFAULT_AGENT, run.phase).job or asked.job
    if run.is_resumed and assign(DEFAULT_AGENT, "", run.follow_up).job == OTHER:
        return OTHER  # a reviewer that is told to mend what it found
    if run.is_resumed and run.is_main_thread and asked.job == REVIEW:
        return None  # a person's next prompt may be only talk
    return asked.job


def _read_written(run: Run) -> None:
    """Review plugins also run their fd-* agents under a generic type, and only a file's name may say which."""
    for path, (at, content) in run.written.items():
        stem, reviewer = author_of(Path(path)), run.reviewer.lower()
        stands_in = built_in_type(run.agent_type) and stem.lower().startswith("fd-") and "/agents/" not in path
        if agent_key(stem) in (reviewer, reviewer.rpartition(":")[2]):
            run.answers.append(Answer(at, read_report(content), content, path))
        elif stands_in and (report := read_report(content)).findings is not None:
            run.reviewer = stem
            run.answers.append(Answer(at, report, content, path))


def _spoken_answer(run: Run, *, is_review: bool) -> Answer | None:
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
    if is_review:  # "Done." is no report, but one that cannot be read is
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
