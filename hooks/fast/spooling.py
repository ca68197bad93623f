"""Writes an event's named fields to the spool. On the fast path."""

from __future__ import annotations

import os

from canaries.routing.routing_entries import UnreadableRouting, entry_agent, exclusions_in_force, routing_path
from evidence.agents import DEFAULT_AGENT
from evidence.project_files import review_folders
from hooks.client.place import checkout_of
from hooks.client.tail import text_of
from hooks.queue.database_choice import DATABASE_VARIABLES
from hooks.queue.spool import SPOOL, new_name
from signals.base.fastjson import as_dict, as_number, as_text
from signals.base.files import list_folder, read_object, write_object
from signals.base.home import home_path
from signals.base.notices import read_notices
from signals.base.session_state import state_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from signals.base.checkout import Checkout

    Payload = dict[str, Any]

FORMAT = 1
MAX_REPORT_CHARACTERS = 1_000_000
MAX_FIELD_CHARACTERS = 4096
BEAD_SETTINGS = ("INTERSYNTH_AUTO_BEAD", "BEADS_DIR", "PATH")
# One worker serves all sessions, so each entry carries the settings of its own.
SESSION_SETTINGS = ("INTERVERSE_SERVER", "INTERVERSE_TOKEN", *BEAD_SETTINGS)


def spool_event(payload: Payload, now: float) -> None:
    event = payload["hook_event_name"]
    if event == "SubagentStop" and payload.get("agent_type") == "":
        return  # compaction
    checkout = checkout_of(payload)
    if event != "Stop" or _has_new_review_files(checkout.root, payload["session_id"]):
        write_object(home_path(SPOOL, new_name()), _entry(payload, checkout, now))


def _entry(payload: Payload, checkout: Checkout, now: float) -> Payload:
    event, project = payload["hook_event_name"], checkout.project_key
    entry = {
        "format": FORMAT,
        "event": event,
        "at": now,
        "session": payload["session_id"],
        "transcript": _short(payload.get("transcript_path")),
        "root": checkout.root,
        "project": project,
        "routing_path": routing_path(),
        "review_folders": review_folders(),
        "excluded": _excluded(checkout.root, project),
        "names_database": any(name in os.environ for name in DATABASE_VARIABLES),
        "env": {name: os.environ[name] for name in SESSION_SETTINGS if name in os.environ},
    }
    if event == "PostToolUse":
        return entry | _dispatch(payload)
    return entry | _finish(payload) if event == "SubagentStop" else entry


def _dispatch(payload: Payload) -> Payload:
    asked, response = as_dict(payload.get("tool_input")), as_dict(payload.get("tool_response"))
    report = text_of(response.get("content") if response else payload.get("tool_response"))
    return {
        "tool_use_id": _short(payload.get("tool_use_id")),
        "run_id": _short(response.get("agentId")),
        "agent_type": _short(asked.get("subagent_type")).strip() or _short(response.get("agentType")) or DEFAULT_AGENT,
        "description": _short(asked.get("description")),
        "model": _short(response.get("resolvedModel")),
        "seconds": max(as_number(payload.get("duration_ms")) or 0, 0) / 1000,
        "finished": response.get("status", "completed" if report else "") == "completed",
        "output_folder": _output_folder(as_text(asked.get("prompt"))),
        "report": _report(report),
    }


def _finish(payload: Payload) -> Payload:
    return {
        "run_id": _short(payload.get("agent_id")),
        "agent_type": _short(payload.get("agent_type")),
        "run_transcript": _short(payload.get("agent_transcript_path")),
        "report": _report(as_text(payload.get("last_assistant_message"))),
    }


def _output_folder(prompt: str) -> str:
    """The one word of a prompt that is kept."""
    words = prompt.partition("OUTPUT_DIR")[2][:500].lstrip(" =:*").split()
    return words[0] if words else ""


def _short(value: object) -> str:
    return as_text(value)[:MAX_FIELD_CHARACTERS]


def _report(text: str) -> str:
    """Counts from part of a report would be wrong, so one that is too long is left out whole."""
    return text if len(text) <= MAX_REPORT_CHARACTERS else ""


def _excluded(root: str, project: str) -> list[str] | None:
    try:
        agents = [entry_agent(entry) for entry in exclusions_in_force(root, read_notices(project))]
    except UnreadableRouting:
        return None
    return agents if os.path.isdir(root) else None


def _has_new_review_files(root: str, session_id: str) -> bool:
    """A subagent can end with no event. Stop comes after every turn, so it is spooled only if there are new files."""
    folders = [os.path.join(root, folder) for folder in review_folders()]
    paths = [os.path.join(folder, name) for folder in folders for name in list_folder(folder)[:500]]
    if not paths:
        return False
    try:
        newest = max(os.lstat(path).st_mtime for path in paths)
    except OSError:
        return True
    marker = state_path(session_id, ".swept")
    if read_object(marker).get("newest") == newest:
        return False
    write_object(marker, {"newest": newest})
    return True
