"""The records that one run gives: the run itself, its verdict, and what a synthesis left in folders."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from evidence.agents import DEFAULT_AGENT, SYNTHESIS_AGENT, agent_key, built_in_type
from evidence.fates import Check
from evidence.reports import named_folders
from evidence.roles import CHECK, OTHER, REVIEW, Assignment, assign
from evidence.roles.limits import MAIN_THREAD, WORKFLOW
from evidence.transcripts.runs import Run
from evidence.transcripts.usage import model_id, tokens_of
from evidence.wire.kinds import EvidenceRecord, ReviewRecord, RunRecord, VerdictRecord
from evidence.wire.records import READER
from hooks.pipeline.answers import Answer, final_text, spoken_answer, with_relative_files, written_answers
from hooks.pipeline.definitions import version_on_disk
from hooks.pipeline.place import SessionPlace
from hooks.pipeline.review_folders import review_records, worktree_of


@dataclass(frozen=True)
class Reading:
    """Who a run was, and what it reported."""

    job: str | None
    reviewer: str
    workflow: str
    saw_prompt: bool
    answers: Sequence[Answer] = ()


class RunRecords:
    """Gathers what some runs of one session give."""

    def __init__(self, place: SessionPlace) -> None:
        self.place = place
        self.checks: list[Check] = []
        self._runs: list[RunRecord] = []
        self._verdicts: list[VerdictRecord] = []
        self._reviews: list[ReviewRecord] = []

    def add(self, run: Run, *, maybe_copied: bool = True, told: Assignment | None = None) -> None:
        """`told` is what a hook made of a prompt that no transcript holds.

        A run is `maybe_copied` unless a hook saw its dispatch: a forked session's transcript repeats its origin's runs.
        """
        reading = _read(self.place, run, told)
        if run.is_main_thread and not reading.answers and (run.is_resumed or reading.job != REVIEW):
            return  # talk with a person, or work of the session itself
        if run.started is not None:
            self._runs.append(_run_record(self.place, run, reading, maybe_copied))
        self._verdicts += _verdict_records(self.place, run, reading)
        if run.ended is not None and _is_synthesis(run):
            self._reviews += _synthesis_records(self.place, run, run.ended)
        if reading.job == CHECK and run.ended and not run.unfinished and (answer := final_text(run)):
            self.checks.append(Check(run.ended, run.follow_up or run.prompt, answer))

    def in_order(self) -> list[EvidenceRecord]:
        """A verdict needs its run to be stored, and a folder of reports their verdicts."""
        return [
            *self._runs,
            *sorted(self._verdicts, key=itemgetter("at")),
            *sorted(self._reviews, key=itemgetter("at")),
        ]


def _read(place: SessionPlace, run: Run, told: Assignment | None) -> Reading:
    """What a run was asked decides its job. Where that tells nothing, its answer does."""
    asked = told if told and not run.prompt else _assignment(place, run)
    job, reviewer, answers = _job(run, asked), asked.reviewer, list[Answer]()
    if job in (REVIEW, None) and run.ended is not None and not _is_synthesis(run):
        reviewer, answers = written_answers(run, reviewer)
        spoken = None if run.unfinished else spoken_answer(run, is_review=job == REVIEW)
        if spoken and not (run.is_main_thread and spoken.report.findings is None):
            answers.append(spoken)
    if answers:
        job = REVIEW
    elif job in (OTHER, None):
        reviewer = built_in_type(run.agent_type) or run.agent_type
    return Reading(job, reviewer, _workflow(run, asked), saw_prompt=bool(run.prompt or told), answers=answers)


def _job(run: Run, asked: Assignment) -> str | None:
    if asked.job in (OTHER, None) and run.phase and run.data:
        # Its workflow asked for data, in a phase such as "Review".
        return assign(DEFAULT_AGENT, run.phase).job or asked.job
    if run.is_resumed and assign(DEFAULT_AGENT, "", run.follow_up).job == OTHER:
        return OTHER  # a reviewer that is told to mend what it found
    if run.is_resumed and run.is_main_thread and asked.job == REVIEW:
        return None  # a person's next prompt may be only talk
    return asked.job


def _is_synthesis(run: Run) -> bool:
    return agent_key(run.agent_type) == SYNTHESIS_AGENT


def _workflow(run: Run, asked: Assignment) -> str:
    """These two say how a run can be stopped, so they come before the name of a skill or a plugin."""
    if run.is_main_thread:
        return MAIN_THREAD
    return WORKFLOW if run.is_in_workflow else asked.workflow


def _assignment(place: SessionPlace, run: Run) -> Assignment:
    description = run.description
    if run.is_teammate and built_in_type(run.agent_type):
        description = f"{run.nickname}: {description}"
    return assign(run.agent_type, description, run.prompt, skill=run.skill, roles=place.roles)


def _run_record(place: SessionPlace, run: Run, reading: Reading, maybe_copied: bool) -> RunRecord:
    started = run.started or 0.0
    return {
        "kind": "run",
        "session": place.session,
        "at": started,
        "ended_at": run.ended or (started if run.unfinished else None),
        "tool_use_id": run.tool_use_id,
        "run_id": run.run_id,
        "agent": reading.reviewer,
        "job": reading.job,
        "workflow": reading.workflow,
        "saw_prompt": reading.saw_prompt,
        "subagent_type": run.agent_type,
        "description": run.description,
        "model": model_id(run.model),
        "prompt_version": _prompt_version(place, run),
        "tokens": run.tokens if run.usage is None else tokens_of(run.usage),
        "usage": run.usage,
        "unfinished": run.unfinished and not reading.answers,
        "branch": run.branch,
        "folder": run.folder,
        "excluded": place.excluded,
        "adjusted": place.adjusted,
        "maybe_copied": maybe_copied,
        "reader": READER,
    }


def _prompt_version(place: SessionPlace, run: Run) -> str:
    """A built-in type's prompt is the client's, and says nothing of the reviewer that runs under it."""
    if built_in_type(run.agent_type) or run.tokens is None:
        return ""
    return run.prompt_version or version_on_disk(str(place.root), run.agent_type, run.started or 0)


def _synthesis_records(place: SessionPlace, run: Run, ended: float) -> list[ReviewRecord]:
    """A synthesis finds nothing itself, but names the folder that holds the reviewers' reports."""
    place = worktree_of(place, run.folder)
    request = run.prompt or f"OUTPUT_DIR={run.output_folder}"
    text = "\n".join([request, *(message for _, message in run.endings)])
    return review_records(place, ended, run.run_id or run.tool_use_id, named_folders(text, place.root))


def _verdict_records(place: SessionPlace, run: Run, reading: Reading) -> list[VerdictRecord]:
    records = []
    for answer in reading.answers:
        report = with_relative_files(answer.report, [str(worktree_of(place, run.folder).root), run.folder])
        basis, path = ("report", Path(answer.path)) if answer.path else ("final message", None)
        verdict: VerdictRecord = {
            **place.result(reading.reviewer, basis, answer.at, report, path),
            "kind": "verdict",
            "session": place.session,
            "at": run.started or answer.at,
            "run_id": run.run_id or f"run:{run.tool_use_id}",
            "tool_use_id": run.tool_use_id,
        }
        records.append(verdict)
    return records
