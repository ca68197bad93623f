"""Reads a session: every run in it, with who it was and what it reported. Hooks, imports and CI all come this way."""

from __future__ import annotations

from collections.abc import Mapping

from evidence.agents import DEFAULT_AGENT, built_in_type
from evidence.roles import OTHER, REVIEW, Assignment, assign
from evidence.roles.limits import MAIN_THREAD, WORKFLOW
from evidence.transcripts.answers import spoken_answer, written_answers
from evidence.transcripts.runs import Run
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
    for run in [] if transcript.main_agent else transcript.turns.reviews(transcript.runs):
        run.job, run.workflow, run.saw_prompt = REVIEW, run.skill, True
        run.answers = list(filter(None, [spoken_answer(run, is_review=True)]))
        transcript.runs.append(run)
    return transcript


def _read(run: Run, asked: Assignment) -> None:
    """What a run was asked decides its job. Where that tells nothing, its answer does."""
    run.job, run.reviewer, run.workflow = _job(run, asked), asked.reviewer, _workflow(run, asked)
    if run.job in (REVIEW, None) and run.ended is not None and not run.is_synthesis:
        run.reviewer, run.answers = written_answers(run, run.reviewer)
        spoken = None if run.unfinished else spoken_answer(run, is_review=run.job == REVIEW)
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


def _workflow(run: Run, asked: Assignment) -> str:
    """These two say how a run can be stopped, so they come before the name of a skill or a plugin."""
    if run.is_main_thread:
        return MAIN_THREAD
    return WORKFLOW if run.is_in_workflow else asked.workflow
