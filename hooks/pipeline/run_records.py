"""The records that one subagent's run gives: its dispatch, its own verdict, and what a synthesis left in folders."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evidence.agents import BUILT_IN_AGENTS, SYNTHESIS_AGENT, agent_key, agent_name
from evidence.project_files import review_folders
from evidence.reports import author_of, named_folders, read_final_message, read_folders, read_report
from evidence.wire.fields import Record
from evidence.wire.records import result_fields
from evidence.wire.review_records import review_results, shown_path
from hooks.transcripts.run import Run

# A file may be stamped a moment after the event that tells of it.
WRITE_SLACK_SECONDS = 2


@dataclass(frozen=True)
class SessionPlace:
    """The session that a run belongs to."""

    session: str
    root: Path
    excluded: list[str] | None = None
    review_folders: Sequence[str] = field(default_factory=review_folders)


def dispatch_record(place: SessionPlace, run: Run, *, maybe_copied: bool) -> Record:
    return {
        "kind": "run",
        "session": place.session,
        "at": run.started,
        "agent": run.agent_type,
        "subagent_type": run.agent_type,
        "ended_at": run.ended,
        "excluded": place.excluded,
        "maybe_copied": maybe_copied,
        **{name: getattr(run, name) for name in ("description", "tool_use_id", "run_id", "model", "tokens")},
    }


def result_records(place: SessionPlace, run: Run) -> list[Record]:
    if run.ended is None:
        return []
    if agent_key(run.agent_type) == SYNTHESIS_AGENT:
        text = "\n".join([run.prompt, *(message for _, message in run.endings)])
        return review_records(place, run.ended, run.run_id or run.tool_use_id, named_folders(text, place.root))
    run_id = run.run_id or f"run:{run.tool_use_id}"
    common = {"kind": "verdict", "session": place.session, "at": run.started or run.ended, "run_id": run_id}
    return [common | result | {"tool_use_id": run.tool_use_id} for result in _own_results(place, run)]


def review_records(place: SessionPlace, at: float, synthesis_id: str, named: Sequence[Path] = ()) -> list[Record]:
    """With no synthesis, this is a sweep of the usual folders for runs that ended without an event."""
    usual = [place.root / folder for folder in place.review_folders]
    records = []
    # A synthesis that names a folder of reports still writes its verdict files to the usual one.
    for folders, is_named in ((named[:1], True), (usual[:1] if named else usual, False)):
        existing = [folder for folder in folders if os.path.isdir(folder) and (is_named or folder not in named[:1])]
        results = [
            r for r in read_folders(existing, inside=place.root).results if r.written_at <= at + WRITE_SLACK_SECONDS
        ]
        if results:
            record = {"kind": "review", "session": place.session, "at": at, "id": synthesis_id, "named": is_named}
            found_by = "synthesis" if synthesis_id else "sweep"
            records.append(record | {"found_by": found_by, "results": review_results(results, place.root)})
    return records[::-1]  # verdict files first: their summaries are written for people


def _own_results(place: SessionPlace, run: Run) -> Iterator[Record]:
    agent = agent_name(run.agent_type)
    for path, (at, content) in run.written.items():
        stem = author_of(Path(path))
        # Review plugins also run their fd-* agents as general-purpose subagents, which name their report for the role.
        stands_in = agent.lower() in BUILT_IN_AGENTS and stem.lower().startswith("fd-") and "/agents/" not in path
        if stands_in or agent_key(stem) in (agent.lower(), agent.lower().rpartition(":")[2]):
            report = read_report(content)
            if not stands_in or report.findings is not None:
                agent = stem if stands_in else agent
                yield result_fields(agent, "report", at, report, shown_path(Path(path), place.root))
    for at, message in run.endings:
        if ending := read_final_message(message):
            yield result_fields(agent, "final message", at, ending)
