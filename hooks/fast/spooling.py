"""Writes an event's named fields to the spool. On the fast path."""

from __future__ import annotations

import os

from evidence.agents import DEFAULT_AGENT, built_in_type
from evidence.project_files import review_folders
from evidence.transcripts.tail import text_of
from hooks.client.place import checkout_of
from hooks.queue.database_choice import named_databases
from hooks.queue.spool import SPOOL, new_name, waiting
from signals.base.checkout import Checkout, find_checkout
from signals.base.fastjson import as_dict, as_number, as_text
from signals.base.files import list_folder, read_object, write_object
from signals.base.home import home_path, is_ci
from signals.base.session_state import state_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hooks.pipeline.entries import Entry, RunFields

    Payload = dict[str, Any]

FORMAT = 1
EVENTS_WITH_RUNS = ("PostToolUse", "SubagentStop", "Stop", "SessionEnd")
MAX_REPORT_CHARACTERS = 1_000_000
MAX_FIELD_CHARACTERS = 4096
MAX_REVIEW_FILES = 500
BEAD_SETTINGS = ("INTERSYNTH_AUTO_BEAD", "BEADS_DIR", "PATH")
# One worker serves all sessions, so each entry carries the settings of its own.
SESSION_SETTINGS = ("INTERVERSE_SERVER", "INTERVERSE_TOKEN", *BEAD_SETTINGS)


def spool_event(payload: Payload, now: float) -> None:
    event = payload["hook_event_name"]
    if event == "SubagentStop" and payload.get("agent_type") == "":
        return  # compaction
    checkout = checkout_of(payload)
    if event != "Stop" or _has_news(payload, checkout):
        write_object(home_path(SPOOL, new_name()), dict(_entry(payload, checkout, now)))


def _entry(payload: Payload, checkout: Checkout, now: float) -> Entry:
    from canaries.routing.routing_entries import routing_path

    project = checkout.project_key
    excluded = adjusted = None
    if payload["hook_event_name"] in EVENTS_WITH_RUNS:
        excluded, adjusted = _overridden(checkout.root, project)
    databases = named_databases(os.environ)
    return {
        **_run_fields(payload, checkout.root),
        "format": FORMAT,
        "event": payload["hook_event_name"],
        "at": now,
        "session": payload["session_id"],
        "source": "ci" if is_ci() else "local",
        "transcript": _short(payload.get("transcript_path")),
        "root": checkout.root,
        "folder": _short(payload.get("cwd")),
        "project": project,
        "routing_path": routing_path(),
        "review_folders": review_folders(),
        "excluded": excluded,
        "adjusted": adjusted,
        "names_database": bool(databases),
        "databases": databases,
        "env": {name: os.environ[name] for name in SESSION_SETTINGS if name in os.environ},
    }


def _run_fields(payload: Payload, root: str) -> RunFields:
    event = payload["hook_event_name"]
    if event == "PostToolUse":
        return _dispatch(payload, root)
    agent_type = _short(payload.get("agent_type"))
    if event not in ("SubagentStop", "Stop") or (event == "Stop" and not agent_type):
        return {"agent_type": agent_type}
    return {
        "run_id": _short(payload.get("agent_id")),
        "agent_type": agent_type,
        "run_transcript": _short(payload.get("agent_transcript_path")),
        "report": _report(as_text(payload.get("last_assistant_message"))),
    }


def _dispatch(payload: Payload, root: str) -> RunFields:
    """An Agent call, or the call of a skill that forks."""
    asked, response = as_dict(payload.get("tool_input")), as_dict(payload.get("tool_response"))
    if response:
        report = text_of(response.get("content") or response.get("result"))
    else:
        report = text_of(payload.get("tool_response"))
    status = response.get("status", "completed" if report else "")
    fields: RunFields = {
        "tool_use_id": _short(payload.get("tool_use_id")),
        "run_id": _short(response.get("agentId")),
        "agent_type": _short(response.get("agentType")) or _short(asked.get("subagent_type")).strip() or DEFAULT_AGENT,
        "description": _short(asked.get("description")),
        "nickname": _short(response.get("name")) if status == "teammate_spawned" else "",
        "skill": _short(response.get("commandName")),
        "model": _short(response.get("resolvedModel")),
        "seconds": max(as_number(payload.get("duration_ms")) or 0, 0) / 1000,
        "finished": status == "completed" or (status == "forked" and not response.get("background")),
        "is_cut_short": "turnLimit" in response,
        "is_resumed": bool(asked.get("resume")),
        "output_folder": _output_folder(as_text(asked.get("prompt"))),
        "report": _report(report),
    }
    if built_in_type(fields["agent_type"]) and not os.path.exists(_short(payload.get("transcript_path"))):
        _add_assignment(fields, as_text(asked.get("prompt")), root)
    return fields


def _add_assignment(fields: RunFields, prompt: str, root: str) -> None:
    """A run's role comes from its prompt, which is never spooled. With no transcript, only the hook sees it."""
    from evidence.roles import assign
    from hooks.fast.project_settings import ProjectSettings

    roles = ProjectSettings(root).reviewer_roles
    description = f"{fields['nickname']}: {fields['description']}" if fields["nickname"] else fields["description"]
    assigned = assign(fields["agent_type"], description, prompt, skill=fields["skill"], roles=roles)
    fields["job"], fields["reviewer"], fields["workflow"] = assigned.job, assigned.reviewer, assigned.workflow


def _output_folder(prompt: str) -> str:
    """The folder that a prompt names after OUTPUT_DIR. Nothing else of a prompt is kept."""
    words = prompt.partition("OUTPUT_DIR")[2][:500].lstrip(" =:*").split()
    return words[0] if words else ""


def _short(value: object) -> str:
    return as_text(value)[:MAX_FIELD_CHARACTERS]


def _report(text: str) -> str:
    """Counts from part of a report would be wrong, so one that is too long is left out whole."""
    return text if len(text) <= MAX_REPORT_CHARACTERS else ""


def _overridden(root: str, project: str) -> tuple[list[str] | None, list[str] | None]:
    """The agents that are excluded in this checkout, and those that are adjusted; None where it cannot be known."""
    from canaries.routing.routing_entries import UnreadableRouting, entry_action, entry_agent, overrides_in_force
    from signals.base.notices import read_notices

    if not os.path.isdir(root):
        return None, None
    notices = read_notices(project)
    try:
        entries = overrides_in_force(root, notices)
    except UnreadableRouting:
        return None, None
    excluded = [entry_agent(entry) for entry in entries if entry_action(entry) == "exclude"]
    return excluded, [entry_agent(entry) for entry in entries if entry_action(entry) != "exclude"]


def _has_news(payload: Payload, checkout: Checkout) -> bool:
    """Stop comes after every turn, so it is spooled only if the worker may have something to read."""
    session_id, folder = payload["session_id"], as_text(payload.get("cwd"))
    roots = {checkout.root}
    if folder not in ("", checkout.root):
        roots.add(find_checkout(folder).root)
    if _has_new_review_files(roots, session_id) or payload.get("agent_type"):
        return True
    # Findings are followed until their fates are known, and a waiting entry may hold a report.
    return os.path.exists(state_path(session_id, ".fates")) or bool(waiting(SPOOL))


def _has_new_review_files(roots: set[str], session_id: str) -> bool:
    """A subagent can end with no event, and then its files are the only sign of its review."""
    paths = []
    for root in roots:
        for folder in review_folders():
            names = list_folder(os.path.join(root, folder))[:MAX_REVIEW_FILES]
            paths += [os.path.join(root, folder, name) for name in names]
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
