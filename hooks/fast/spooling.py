"""Spools what a transcript cannot tell: that a session changed, and its settings and overrides. On the fast path."""

import os

from evidence.agents import DEFAULT_AGENT, SYNTHESIS_AGENT, agent_key, built_in_type
from evidence.project_files import review_folders, unchecked_settings
from evidence.transcripts.tail import last_words, text_of
from hooks.queue.database_choice import named_databases
from hooks.queue.spool import SPOOL, new_name
from signals.base.checkout import Checkout, checkout_of, find_checkout
from signals.base.fastjson import JsonObject, as_dict, as_number, as_text
from signals.base.files import files_in, list_folder, read_object, write_object
from signals.base.home import home_path, is_job
from signals.base.session_state import FOLLOWED, state_path

FORMAT = 1
EVENTS_WITH_RUNS = ("PostToolUse", "SubagentStop", "Stop", "SessionEnd")
MAX_REPORT_CHARACTERS = 1_000_000
MAX_FIELD_CHARACTERS = 4096
MAX_REVIEW_FILES = 500
BEAD_SETTINGS = ("INTERSYNTH_AUTO_BEAD", "BEADS_DIR", "PATH")
# One worker serves all sessions, so each entry carries the settings of its own.
SESSION_SETTINGS = ("INTERVERSE_SERVER", "INTERVERSE_TOKEN", "GITHUB_HEAD_REF", *BEAD_SETTINGS)


def spool_event(payload: JsonObject, now: float) -> bool:
    """Says whether the worker should read the session now, and not once its turn is over."""
    event = payload["hook_event_name"]
    if event == "SubagentStop" and payload.get("agent_type") == "":
        return False  # compaction
    checkout = checkout_of(payload)
    is_urgent = _is_urgent(payload, checkout)
    if event == "Stop" and not (is_urgent or _may_have_news(payload)):
        return False
    project, databases = checkout.project_key, named_databases(os.environ)
    entry = {
        **_run_fields(payload, checkout.root),
        **_routing_fields(event, checkout.root, project),
        "format": FORMAT,
        "event": event,
        "at": now,
        "session": payload["session_id"],
        "source": "ci" if is_job(os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")) else "local",
        "transcript": _short(payload.get("transcript_path")),
        "root": checkout.root,
        "folder": _short(payload.get("cwd")),
        "project": project,
        "review_folders": review_folders(),
        "names_database": bool(databases),
        "databases": databases,
        "env": {name: os.environ[name] for name in SESSION_SETTINGS if name in os.environ},
        "can_wait": not is_urgent,
    }
    write_object(home_path(SPOOL, new_name()), entry)
    return is_urgent


def _run_fields(payload: JsonObject, root: str) -> JsonObject:
    event = payload["hook_event_name"]
    if event == "PostToolUse":
        return _dispatch(payload, root)
    agent_type = _short(payload.get("agent_type"))
    if event not in ("SubagentStop", "Stop") or (event == "Stop" and not agent_type):
        return {"agent_type": agent_type}
    own, report = _short(payload.get("agent_transcript_path")), as_text(payload.get("last_assistant_message"))
    if report.strip() == last_words(own or _short(payload.get("transcript_path"))):
        report = ""
    run_id = _short(payload.get("agent_id"))
    return {"run_id": run_id, "agent_type": agent_type, "run_transcript": own, "report": _report(report)}


def _dispatch(payload: JsonObject, root: str) -> JsonObject:
    """An Agent call, or the call of a skill that forks."""
    asked, response = as_dict(payload.get("tool_input")), as_dict(payload.get("tool_response"))
    report = text_of((response.get("content") or response.get("result")) if response else payload.get("tool_response"))
    # The folder that a prompt names after OUTPUT_DIR. Nothing else of a prompt is kept.
    output_words = as_text(asked.get("prompt")).partition("OUTPUT_DIR")[2][:500].lstrip(" =:*").split()
    status = response.get("status", "completed" if report else "")
    fields: JsonObject = {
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
        "output_folder": output_words[0] if output_words else "",
        "report": _report(report),
    }
    transcript = _short(payload.get("transcript_path"))
    if not os.path.exists(transcript):
        if built_in_type(fields["agent_type"]):
            _add_assignment(fields, as_text(asked.get("prompt")), root)
    elif os.path.exists(f"{transcript.removesuffix('.jsonl')}/subagents/agent-{fields['run_id']}.jsonl"):
        del fields["description"], fields["report"]
    return fields


def _add_assignment(fields: JsonObject, prompt: str, root: str) -> None:
    """A run's role comes from its prompt, which is never spooled. With no transcript, only the hook sees it."""
    from evidence.roles import assign

    roles = as_dict(unchecked_settings(root).get("reviewer_roles"))
    description = f"{fields['nickname']}: {fields['description']}" if fields["nickname"] else fields["description"]
    assigned = assign(fields["agent_type"], description, prompt, skill=fields["skill"], roles=roles)
    fields["job"], fields["reviewer"], fields["workflow"] = assigned.job, assigned.reviewer, assigned.workflow


def _short(value: object) -> str:
    return as_text(value)[:MAX_FIELD_CHARACTERS]


def _report(text: str) -> str:
    """Counts from part of a report would be wrong, so one that is too long is left out whole."""
    return text if len(text) <= MAX_REPORT_CHARACTERS else ""


def _routing_fields(event: str, root: str, project: str) -> JsonObject:
    """The agents that are excluded in this checkout, and those that are adjusted; None where it cannot be known."""
    from canaries.routing.routing_entries import UnreadableRouting, overrides_in_force, routing_path
    from signals.base.notices import read_notices

    unknown = {"routing_path": routing_path(), "excluded": None, "adjusted": None}
    if event not in EVENTS_WITH_RUNS or not os.path.isdir(root):
        return unknown
    try:
        entries = overrides_in_force(root, read_notices(project))
    except UnreadableRouting:
        return unknown
    excluded = [entry.agent for entry in entries if entry.action == "exclude"]
    adjusted = [entry.agent for entry in entries if entry.action != "exclude"]
    return unknown | {"excluded": excluded, "adjusted": adjusted}


def _is_urgent(payload: JsonObject, checkout: Checkout) -> bool:
    """Review files cannot wait: the next review overwrites them, and a subagent's worktree is soon deleted."""
    event, folder = payload["hook_event_name"], as_text(payload.get("cwd"))
    if event not in ("SubagentStop", "Stop"):
        return event != "PostToolUse"
    roots = {checkout.root if folder in ("", checkout.root) else find_checkout(folder).root}
    if event == "Stop":
        roots.add(checkout.root)
    elif agent_key(as_text(payload.get("agent_type"))) == SYNTHESIS_AGENT:
        return True
    elif checkout.root in roots:
        return False
    return _has_new_review_files(roots, payload["session_id"])


def _may_have_news(payload: JsonObject) -> bool:
    """Stop comes after every turn, so it is spooled only if the worker may have something to read."""
    is_followed = os.path.exists(state_path(payload["session_id"], FOLLOWED))
    return is_followed or bool(payload.get("agent_type") or files_in(SPOOL))


def _has_new_review_files(roots: set[str], session_id: str) -> bool:
    """A subagent can end with no event, and then its files are the only sign of its review."""
    paths = []
    for root in roots:
        for folder in review_folders():
            names = list_folder(os.path.join(root, folder))[:MAX_REVIEW_FILES]
            paths += [os.path.join(root, folder, name) for name in names]
    try:
        newest = max((os.lstat(path).st_mtime for path in paths), default=None)
    except OSError:
        return True
    marker = state_path(session_id, ".swept")
    if newest is None or newest == read_object(marker).get("newest"):
        return False
    write_object(marker, {"newest": newest})
    return True
