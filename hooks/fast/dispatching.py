"""Answers the events that start an agent: a call, a typed skill, or the start itself. On the fast path."""

from __future__ import annotations

import os

from canaries.routing.routing_entries import (
    UnreadableRouting,
    adjustments_in_force,
    entry_agent,
    exclusions_in_force,
    has_scope,
    routing_path,
)
from evidence.agents import AGENT_TOOLS, ROLE_PREFIX, built_in_type, is_same_agent
from hooks.client.place import checkout_of
from hooks.fast.project_settings import ProjectSettings
from signals.base.fastjson import as_dict, as_text
from signals.base.notices import read_notices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from canaries.routing.routing_entries import Entry

    Payload = dict[str, Any]


class Overrides:
    """The entries of a checkout's routing file that hooks enforce. `roles` is its `reviewer_roles`, with renames."""

    def __init__(self, root: str, exclusions: list[Entry], adjustments: list[Entry], roles: dict[str, str]) -> None:
        self.root = root
        self.exclusions = exclusions
        self.adjustments = adjustments
        self.roles = roles

    def exclusion_of(self, reviewers: list[str]) -> Entry | None:
        return self._entry_for(reviewers, self.exclusions)

    def adjustment_of(self, reviewers: list[str]) -> Entry | None:
        return self._entry_for(reviewers, self.adjustments)

    def _entry_for(self, reviewers: list[str], entries: list[Entry]) -> Entry | None:
        for entry in entries:
            agent = entry_agent(entry)
            if self.roles and agent.startswith(ROLE_PREFIX):
                from evidence.roles import renamed

                agent = renamed(agent, self.roles)  # a renamed role's entry keeps its old name
            if any(is_same_agent(reviewer, agent) for reviewer in reviewers):
                return entry
        return None


def answer_dispatch(payload: Payload, now: float) -> Payload | None:
    """A denial, a rewritten call, guidance for an agent that is starting, or None."""
    overrides = _enforced(payload)
    if overrides is None:
        return None
    if payload["hook_event_name"] == "SubagentStart":
        return _on_start(payload, overrides) if overrides.adjustments else None

    reviewers = _reviewers_started(payload, overrides)
    if exclusion := overrides.exclusion_of(reviewers):
        from hooks.fast.denial import deny

        return deny(payload, entry_agent(exclusion), now)
    if adjustment := overrides.adjustment_of(reviewers):
        from hooks.fast.rewriting import adjust

        return adjust(payload, adjustment)
    return None


def _enforced(payload: Payload) -> Overrides | None:
    checkout = checkout_of(payload)
    if not os.path.exists(os.path.join(checkout.root, routing_path())):
        return None
    notices = read_notices(checkout.project_key)
    try:
        exclusions = [entry for entry in exclusions_in_force(checkout.root, notices) if not has_scope(entry)]
        adjustments = adjustments_in_force(checkout.root, notices)
    except UnreadableRouting as error:
        from signals.base.log import log_warning

        log_warning(f"No agent is denied: {error}")
        return None
    if not exclusions and not adjustments:
        return None
    settings = ProjectSettings(checkout.root)
    if not settings.enforce_overrides:
        return None
    roles = settings.reviewer_roles
    if role_names := as_dict(notices.get("role_names")):
        from evidence.roles import with_renames

        roles = with_renames(roles, role_names)
    return Overrides(checkout.root, exclusions, adjustments, roles)


def _reviewers_started(payload: Payload, overrides: Overrides) -> list[str]:
    """The reviewers that this call surely starts. One that is in doubt is left out, and so runs as it is."""
    tool, given = payload.get("tool_name"), as_dict(payload.get("tool_input"))
    if tool in AGENT_TOOLS:
        return _reviewers_called(given, overrides.roles)
    if tool == "Workflow":
        from hooks.fast.dispatch_workflows import workflow_reviewers

        return workflow_reviewers(given, overrides.root, as_text(payload.get("cwd")), overrides.roles)
    if tool == "Skill" or payload["hook_event_name"] == "UserPromptExpansion":
        from hooks.fast.dispatch_skills import skill_reviewers

        return skill_reviewers(as_text(given.get("skill") or payload.get("command_name")), overrides.root)
    return []


def _reviewers_called(given: Payload, roles: dict[str, str]) -> list[str]:
    subagent_type = as_text(given.get("subagent_type"))
    generic = built_in_type(subagent_type)
    if not generic:
        return [subagent_type]
    from evidence.roles import OTHER, assign

    description = as_text(given.get("description"))
    if given.get("team_name") and (nickname := as_text(given.get("name"))):
        description = f"{nickname}: {description}"
    assigned = assign(subagent_type, description, as_text(given.get("prompt")), roles=roles)
    if assigned.reviewer == generic:  # it has no role
        return [] if assigned.job == OTHER else [generic]
    return [assigned.reviewer] if assigned.is_sure else []


def _on_start(payload: Payload, overrides: Overrides) -> Payload | None:
    from hooks.fast.rewriting import expected_skill, guide_start

    agent_type = as_text(payload.get("agent_type"))
    reviewer = expected_skill(payload) if built_in_type(agent_type) else agent_type
    adjustment = overrides.adjustment_of([reviewer])
    return guide_start(payload, adjustment) if adjustment else None
