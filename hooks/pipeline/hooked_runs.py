"""The runs that one hook event tells of, filled in from their transcripts."""

from __future__ import annotations

import os
from dataclasses import replace

from evidence.agents import DEFAULT_AGENT, is_same_agent
from evidence.reports import read_report
from evidence.roles import Assignment
from evidence.transcripts.joining import is_repeated, joined
from evidence.transcripts.lines import LineReader
from evidence.transcripts.runs import Run
from evidence.transcripts.session import main_thread_runs, read_session, read_start, run_transcript
from evidence.transcripts.subagents import read_turns
from evidence.wire.records import digest
from hooks.pipeline.entries import Entry, RunFields
from hooks.pipeline.launches import launch_of, main_agent_of, remember_launch
from hooks.pipeline.run_records import RunRecords


def add_dispatched_run(runs: RunRecords, entry: Entry) -> None:
    """The call has returned: with the report, or at once if the run goes on in the background."""
    call = _call_of(entry, entry)
    call.started = entry["at"] - entry["seconds"]
    if not call.tool_use_id and not call.run_id:
        call.tool_use_id = digest(entry["at"], entry["description"])
    turns = read_turns(run_transcript(entry["transcript"], entry["run_id"]), LineReader())
    if not entry["finished"]:
        remember_launch(entry)
        if turns:
            first = turns[0]
            call.prompt, call.skill, call.branch = first.prompt, first.skill or call.skill, first.branch
            if not entry["is_resumed"]:
                call.started = first.started
    elif len(turns) > 1 and entry["is_resumed"]:
        call = joined(turns[-1], call)
    elif turns and not entry["is_resumed"]:
        call = joined(turns[0], call)
    _add(runs, call, entry, maybe_copied=False)


def add_stopped_runs(runs: RunRecords, entry: Entry) -> None:
    """A subagent has stopped. Its transcript holds one run, and one more for each time that it was resumed."""
    path = entry["run_transcript"] or run_transcript(entry["transcript"], entry["run_id"])
    turns, launch = read_turns(os.path.expanduser(path), LineReader()), launch_of(entry)
    call = _call_of(entry, launch)
    call.agent_type = launch["agent_type"] or entry["agent_type"]
    if not turns:
        if launch["agent_type"] or (entry["agent_type"] and not _is_main_agent(entry)):
            call.run_id = call.run_id or digest(entry["report"])
            # Nothing here says when the run began, so this gives only its verdict.
            _add(runs, call, launch, maybe_copied=True)
        return
    for run in _with_their_calls(turns, entry):
        if run.is_resumed and not run.tool_use_id:
            continue  # its call may not be written yet, and the session's end will tell
        if run.started == turns[-1].started:
            run = _with_hooks_copy(run, call, turns)
        if not run.is_resumed:
            run.run_id = entry["run_id"] or run.run_id
        if run.agent_type:
            _add(runs, run, launch, maybe_copied=True)


def add_main_thread_runs(runs: RunRecords, entry: Entry) -> None:
    """Under `--agent`, the main thread may be the reviewer."""
    if not entry["agent_type"] or read_report(entry["report"]).findings is None:
        return
    if os.path.isfile(entry["transcript"]):
        turns = main_thread_runs(replace(read_start(entry["transcript"]), main_agent=entry["agent_type"]))
    else:
        run_id = f"main-{digest(entry['session'], entry['report'])}"
        turns = [replace(_call_of(entry, entry), run_id=run_id, started=entry["at"], is_main_thread=True)]
    for run in turns:
        if not run.unfinished:  # the session's end tells of those
            runs.add(run)


def _call_of(entry: Entry, told: RunFields) -> Run:
    """The run as hooks alone saw it."""
    call = Run(
        run_id=entry["run_id"],
        tool_use_id=told.get("tool_use_id", ""),
        agent_type=told["agent_type"],
        description=told.get("description", ""),
        nickname=told.get("nickname", ""),
        is_teammate=bool(told.get("nickname")),
        skill=told.get("skill", ""),
        model=entry["model"],
        folder=entry["folder"],
        unfinished=entry["is_cut_short"],
    )
    if entry["finished"] or entry["event"] != "PostToolUse":
        call.ended = entry["at"]
        if entry["report"] and not entry["is_cut_short"]:
            call.endings = [(entry["at"], entry["report"])]
    return call


def _with_their_calls(turns: list[Run], entry: Entry) -> list[Run]:
    """Only the main transcript says which call resumed an agent."""
    if len(turns) == 1:
        return turns
    return list(read_session(entry["transcript"], LineReader()).pairing().runs_of_agent(turns))


def _with_hooks_copy(run: Run, call: Run, turns: list[Run]) -> Run:
    """The hook's copy of the final message counts where the transcript does not have it yet."""
    unseen = [said for said in call.endings if not any(is_repeated(said[1], turn) for turn in turns)]
    run = joined(run, replace(call, endings=[]))
    if unseen:
        return replace(run, endings=[*run.endings, *unseen], ended=call.ended, unfinished=False)
    return run


def _is_main_agent(entry: Entry) -> bool:
    """The client's own side requests, such as a compaction, stop under the name that `--agent` gave."""
    name = main_agent_of(entry) or read_start(entry["transcript"]).main_agent
    return bool(name) and is_same_agent(name, entry["agent_type"])


def _add(runs: RunRecords, run: Run, told: RunFields, *, maybe_copied: bool) -> None:
    assignment = None
    if told.get("reviewer"):
        assignment = Assignment(told.get("job"), told["reviewer"], told.get("workflow", ""), is_sure=False)
    run = replace(run, agent_type=run.agent_type or DEFAULT_AGENT, output_folder=told["output_folder"])
    runs.add(run, maybe_copied=maybe_copied, told=assignment)
