"""Gives a reviewer another model, or added guidance. On the fast path.

An Agent call is rewritten. A forked skill and a workflow's agents make no such call, and get their guidance at
SubagentStart. That event does not say how its agent was started, so the event before it leaves a note.
"""

from __future__ import annotations

import os

from canaries.kinds import GUIDANCE, KINDS
from canaries.routing.routing_entries import entry_agent
from evidence.agents import AGENT_TOOLS, SKILL_PREFIX
from signals.base.fastjson import as_dict, as_text
from signals.base.session_state import LockedState, state_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from canaries.routing.routing_entries import Entry

    Payload = dict[str, Any]

NOTES = ".guided"
MAX_NOTES = 200


def adjust(payload: Payload, adjustment: Entry) -> Payload | None:
    """The answer holds no `permissionDecision`, so the client asks whatever it would have asked."""
    agent, given = entry_agent(adjustment), as_dict(payload.get("tool_input"))
    is_call = payload.get("tool_name") in AGENT_TOOLS
    is_guidance = adjustment["action"] == GUIDANCE.name
    if is_guidance and (is_call or agent.startswith(SKILL_PREFIX)):
        _leave_note(payload, agent)
    if not is_call or not as_text(given.get("prompt")):
        return None
    if is_guidance and GUIDANCE.added_text(adjustment) in given["prompt"]:
        return None
    rewritten = KINDS[adjustment["action"]].rewrite(given, adjustment)
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": rewritten}}


def guide_start(payload: Payload, adjustment: Entry) -> Payload | None:
    if adjustment["action"] != GUIDANCE.name:
        return None
    agent = entry_agent(adjustment)
    if not agent.startswith(SKILL_PREFIX) and _take_note(payload, agent):
        return None  # its prompt has the guidance
    context = {"hookEventName": "SubagentStart", "additionalContext": GUIDANCE.added_text(adjustment)}
    return {"hookSpecificOutput": context}


def expected_skill(payload: Payload) -> str:
    """The guided skill whose fork this generic agent is, or ""."""
    return _take_note(payload, SKILL_PREFIX)


def _leave_note(payload: Payload, agent: str) -> None:
    try:
        with _notes(payload) as state:
            state["agents"] = [*_of_this_turn(state, payload), agent][-MAX_NOTES:]
            state["turn"] = as_text(payload.get("prompt_id"))
    except OSError:
        pass  # at worst the guidance is given twice, or a skill goes without


def _take_note(payload: Payload, wanted: str) -> str:
    """Removes the first note for `wanted` and returns its agent, or "". The prefix `skill:` stands for any skill."""
    if not os.path.exists(_notes(payload).path):
        return ""
    with _notes(payload) as state:
        agents = _of_this_turn(state, payload)
        for agent in agents:
            if agent == wanted or (wanted == SKILL_PREFIX and agent.startswith(wanted)):
                agents.remove(agent)
                state["agents"] = agents
                return agent
    return ""


def _of_this_turn(state: Payload, payload: Payload) -> list[str]:
    """A call that a person refused leaves a note that nothing takes, so notes last for one turn."""
    if state["turn"] != as_text(payload.get("prompt_id")):
        return []
    return [as_text(agent) for agent in state["agents"]]


def _notes(payload: Payload) -> LockedState:
    return LockedState(state_path(as_text(payload.get("session_id")), NOTES), {"turn": "", "agents": []})
