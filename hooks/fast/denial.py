"""Stops the dispatch of an excluded agent. On the fast path."""

from __future__ import annotations

import os

from canaries.routing.routing_entries import (
    UnreadableRouting,
    entry_agent,
    exclusions_in_force,
    has_scope,
    routing_path,
)
from evidence.agents import DEFAULT_AGENT, agent_key
from evidence.project_files import CONFIDENCE_FILE
from evidence.session_ids import is_session_id
from hooks.client.place import checkout_of
from signals.base.fastjson import as_dict, as_text
from signals.base.files import read_object
from signals.base.home import command_line
from signals.base.notices import read_notices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def deny_if_excluded(payload: dict[str, Any], now: float) -> dict[str, Any] | None:
    checkout = checkout_of(payload)
    if not os.path.exists(os.path.join(checkout.root, routing_path())):
        return None
    agent = agent_key(as_text(as_dict(payload.get("tool_input")).get("subagent_type")) or DEFAULT_AGENT)
    try:
        exclusions = exclusions_in_force(checkout.root, read_notices(checkout.project_key))
    except UnreadableRouting as error:
        from signals.base.log import log_warning

        log_warning(f"No agent is denied: {error}")
        return None
    if not any(entry_agent(entry) == agent and not has_scope(entry) for entry in exclusions):
        return None
    settings = read_object(os.path.join(checkout.root, CONFIDENCE_FILE))
    if any(key.strip().lower() == "enforce_overrides" and value is False for key, value in settings.items()):
        return None
    _ask_for_news(payload, now)
    reason = (
        f"This project's team has chosen to exclude {agent} (see {routing_path()}). It is no fault or error. "
        "Go on without it: do not retry it, and do not run a substitute in its place. "
        f"A person can lift the exclusion with: {command_line('override', 'revert', agent)}"
    )
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": decision}


def _ask_for_news(payload: dict[str, Any], now: float) -> None:
    """The entry may be new to the worker, or a teammate may have reverted it."""
    from hooks.fast.spooling import spool_event

    try:
        if is_session_id(payload.get("session_id")):
            spool_event(payload, now)
    except OSError:
        pass  # the denial stands on a full disk too
