"""What one subagent's files say of its runs."""

from __future__ import annotations

import os

from evidence.agents import DEFAULT_AGENT
from evidence.transcripts.lines import Line, LineReader
from evidence.transcripts.runs import Run
from evidence.transcripts.turns import TurnReader
from signals.base.fastjson import as_text
from signals.base.files import read_object


def read_turns(path: str, reader: LineReader, run_id: str = "") -> list[Run]:
    """The first run, and one for each time that the agent was resumed. `/clear` leaves meta files with none."""
    stem = path.removesuffix(".jsonl")
    meta = read_object(f"{stem}.meta.json")
    turns = TurnReader(as_text(meta.get("toolUseId")))
    for raw in reader.lines(path):
        turns.take_raw(raw, reader)
    runs = turns.finish()
    for run in runs:
        run.run_id = run_id or agent_id_of(path)
        run.is_in_workflow = "/subagents/workflows/" in path
        _describe(run, meta)
        if not run.skill and not meta.get("toolUseId"):
            run.skill = as_text(read_object(f"{stem}.forked-skill.json").get("skillName"))
    return runs


def agent_id_of(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl").removeprefix("agent-")


def _describe(run: Run, meta: Line) -> None:
    """For a teammate, the meta file's `agentType` is its nickname."""
    run.agent_type = as_text(meta.get("agentType"))
    run.description = as_text(meta.get("description"))
    run.phase = as_text(meta.get("workflowPhase"))
    run.nickname = as_text(meta.get("name")) or run.nickname
    if not run.is_resumed:
        run.tool_use_id = as_text(meta.get("toolUseId"))
    if meta.get("taskKind") == "in_process_teammate" or meta.get("teamName"):
        run.is_teammate = True
        run.nickname = run.nickname or run.agent_type
        run.agent_type = as_text(meta.get("customAgentType")) or DEFAULT_AGENT
    elif run.is_teammate and not run.tool_use_id:
        run.nickname, run.agent_type = run.nickname or run.agent_type, ""  # only its call tells its definition
