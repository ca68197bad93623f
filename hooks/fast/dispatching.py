"""Answers the events that start an agent: a call, a typed skill, or the start itself. On the fast path.

An Agent call is denied or rewritten. A forked skill and a workflow's agents make no such call, and get their guidance
at SubagentStart. That event does not say how its agent was started, so the event before it leaves a note.
"""

import os

from canaries.kinds import EXCLUDE, GUIDANCE, KINDS
from canaries.routing.routing_entries import Entry, UnreadableRouting, base_branch, overrides_in_force, routing_path
from evidence.agents import AGENT_TOOLS, ROLE_PREFIX, SKILL_PREFIX, built_in_type, is_same_agent
from evidence.project_files import unchecked_settings
from evidence.session_ids import is_session_id
from signals.base.checkout import checkout_of
from signals.base.fastjson import JsonObject, as_dict, as_list, as_text
from signals.base.home import command_line, is_ci
from signals.base.log import Attempt
from signals.base.notices import read_notices
from signals.base.session_state import LockedState, state_path

MAX_NOTES = 200
GO_ON = "Go on without it: do not retry it, and do not run a substitute in its place."
GO_ON_WITH_WORKFLOW = (
    "This workflow names it, so nothing was started. Take it out of the script and run the rest, "
    "with no substitute in its place."
)


def answer_dispatch(payload: JsonObject, now: float) -> JsonObject | None:
    """A denial, a rewritten call, guidance for an agent that is starting, or None."""
    checkout = checkout_of(payload)
    if not is_ci() and not os.path.exists(os.path.join(checkout.root, routing_path())):
        return None
    try:
        dispatch = Dispatch(payload, checkout.root, read_notices(checkout.project_key))
    except UnreadableRouting:
        return _with_news(payload, {})
    if not dispatch.entries:
        return None
    if payload["hook_event_name"] == "SubagentStart":
        return dispatch.guide_start()
    if (entry := dispatch.entry_for(dispatch.reviewers())) is None:
        return None
    if entry.action == EXCLUDE.name:
        return _deny(payload, entry.agent, now)
    if entry.action == GUIDANCE.name:
        return _with_news(payload, dispatch.guide_call(entry), entry)
    return dispatch.rewritten(entry) or None


class Dispatch:
    """An event, and the entries that hooks enforce in its checkout. `roles` is `reviewer_roles`, with renames."""

    def __init__(self, payload: JsonObject, root: str, notices: JsonObject) -> None:
        self.payload, self.root, self.notices = payload, root, notices
        self.tool, self.given = payload.get("tool_name"), as_dict(payload.get("tool_input"))
        self.agent_type = as_text(self.given.get("subagent_type"))
        self.prompt, self.description = as_text(self.given.get("prompt")), as_text(self.given.get("description"))
        if self.given.get("team_name") and (nickname := as_text(self.given.get("name"))):
            self.description = f"{nickname}: {self.description}"
        self.entries = [entry for entry in overrides_in_force(root, notices) if not entry.is_scoped]
        settings, base = unchecked_settings(root), base_branch(root, notices)
        # In CI the checkout is the change under review, which must not be able to switch anything off.
        if (base if is_ci() else settings).get("enforce_overrides") is False:
            self.entries = []
        self.roles = as_dict((settings | base).get("reviewer_roles"))
        if self.entries and (role_names := as_dict(notices.get("role_names"))):
            from evidence.roles import with_renames

            self.roles = with_renames(self.roles, role_names)

    def entry_for(self, reviewers: list[str]) -> Entry | None:
        """An exclusion of any of them comes first."""
        for entry in sorted(self.entries, key=lambda entry: entry.action != EXCLUDE.name):
            agent = entry.agent
            if self.roles and agent.startswith(ROLE_PREFIX):
                from evidence.roles import renamed

                agent = renamed(agent, self.roles)  # a renamed role's entry keeps its old name
            if any(is_same_agent(reviewer, agent) for reviewer in reviewers):
                return entry
        return None

    def reviewers(self) -> list[str]:
        """Those that this call surely starts. One that is in doubt is left out, and so runs as it is."""
        if self.tool in ("Skill", "Workflow") or self.payload["hook_event_name"] == "UserPromptExpansion":
            from hooks.fast.skills_and_workflows import reviewers_started

            return reviewers_started(self.payload, self.root, self.roles)
        if self.tool not in AGENT_TOOLS:
            return []
        if not (generic := built_in_type(self.agent_type)):
            return [self.agent_type]
        from evidence.roles import OTHER, assign

        assigned = assign(self.agent_type, self.description, self.prompt, roles=self.roles)
        if assigned.reviewer == generic:  # it has no role
            return [] if assigned.job == OTHER else [generic]
        return [assigned.reviewer] if assigned.is_sure else []

    def rewritten(self, entry: Entry) -> JsonObject:
        """The answer holds no `permissionDecision`, so the client asks whatever it would have asked."""
        if self.tool not in AGENT_TOOLS or not self.prompt:
            return {}
        call = KINDS[entry.action].rewrite(self.given, entry.change)
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": call}}

    def guide_call(self, entry: Entry) -> JsonObject:
        if self.tool not in AGENT_TOOLS:
            if entry.agent.startswith(SKILL_PREFIX):
                self._notes(leave=entry.agent)
            return {}
        is_new = GUIDANCE.added_text(entry.change) not in self.prompt
        is_due = is_new and self._is_a_review(entry.agent, self.agent_type)
        if is_due and not built_in_type(self.agent_type) and _rival_hooks(self.root):
            return {}  # it gets its guidance as it starts, where no other hook's answer is in the way
        self._notes(leave=entry.agent)
        return self.rewritten(entry) if is_due else {}

    def guide_start(self) -> JsonObject | None:
        agent_type = as_text(self.payload.get("agent_type"))
        if not any(entry.action == GUIDANCE.name for entry in self.entries):
            return None
        entry = self.entry_for([self._notes(take=SKILL_PREFIX) if built_in_type(agent_type) else agent_type])
        if entry is None or entry.action != GUIDANCE.name:
            return None
        was_called = not entry.agent.startswith(SKILL_PREFIX) and self._notes(take=entry.agent)
        if was_called or not self._is_a_review(entry.agent, agent_type):
            return None
        context = {"hookEventName": "SubagentStart", "additionalContext": GUIDANCE.added_text(entry.change)}
        return _with_news(self.payload, {"hookSpecificOutput": context}, entry)

    def _is_a_review(self, agent: str, agent_type: str) -> bool:
        """A reviewer that the project knows is taken to review unless it is asked for other work, whatever its name."""
        from evidence.roles import OTHER, assign

        skill = agent.removeprefix(SKILL_PREFIX) if agent.startswith(SKILL_PREFIX) else ""
        known = map(as_text, as_list(self.notices.get("guided_reviewers")))
        if (skill or not built_in_type(agent_type)) and any(is_same_agent(agent, name) for name in known):
            agent_type, skill = "reviewer", ""
        return assign(agent_type, self.description, self.prompt, skill=skill, roles=self.roles).job not in (None, OTHER)

    def _notes(self, *, leave: str = "", take: str = "") -> str:
        """Leaves a note of an agent, or takes the first for one and returns its name. `skill:` stands for any skill.

        A call that a person refused leaves a note that nothing takes, so notes last for one turn.
        """
        session, turn = as_text(self.payload.get("session_id")), as_text(self.payload.get("prompt_id"))
        try:
            with LockedState(state_path(session, ".guided"), {"turn": "", "agents": []}) as state:
                agents = list(map(as_text, state["agents"])) if state["turn"] == turn else []
                fitting = [name for name in agents if name == take or (take == SKILL_PREFIX and name.startswith(take))]
                taken = agents.pop(agents.index(fitting[0])) if fitting else ""
                state.update(turn=turn, agents=[*agents, leave][-MAX_NOTES:] if leave else agents)
        except OSError:
            return ""  # at worst the guidance is given twice, or a skill goes without
        return taken


def rival_warning(root: str, agent: str, kind: str) -> str:
    """For a person who applies an override that rewrites calls. Empty if no other hook could be in its way."""
    is_given_at_start = kind == GUIDANCE.name and not agent.startswith(ROLE_PREFIX) and not built_in_type(agent)
    if kind == EXCLUDE.name or is_given_at_start or not (files := _rival_hooks(root)):
        return ""
    return (
        f"Another PreToolUse hook in {', '.join(files)} answers Agent calls. If it rewrites those to {agent}, Claude "
        "Code keeps only one of the two rewrites. A run that goes without the override is no sample of its canary."
    )


def _rival_hooks(root: str) -> list[str]:
    """The settings files in which another hook answers Agent calls."""
    from hooks.wiring.entries import all_hooks, our_line
    from signals.base.client_settings import managed_settings, own_settings

    found = {}
    for path, settings in (own_settings(root) | managed_settings()).items():
        for event, matcher, hook in all_hooks(settings):
            is_asked = matcher in ("*", ".*") or any(tool in matcher for tool in AGENT_TOOLS)
            if event == "PreToolUse" and is_asked and not our_line(hook, "hook"):
                found[path] = True
    return list(found)


def _deny(payload: JsonObject, agent: str, now: float) -> JsonObject:
    from hooks.fast.spooling import spool_event
    from hooks.queue import spool

    with Attempt("Spooling a denial"):  # the denial stands on a full disk too
        if is_session_id(payload.get("session_id")):  # the exclusion may be new to the worker, or reverted by now
            spool_event(payload, now)
            spool.wake_worker()
    chosen = f"This project's team has chosen to exclude {agent} (see {routing_path()})."
    lifting = f"A person can lift the exclusion with: {command_line('override', 'revert', agent)}"
    if payload["hook_event_name"] == "UserPromptExpansion":
        return {"decision": "block", "reason": f"{chosen} {lifting}"}
    advice = GO_ON_WITH_WORKFLOW if payload.get("tool_name") == "Workflow" else GO_ON
    reason = f"{chosen} It is no fault or error. {advice} {lifting}"
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": decision}


def _with_news(payload: JsonObject, answer: JsonObject, used: Entry | None = None) -> JsonObject | None:
    """The file may have changed since the session began, as by a pull or a switch of branches."""
    from hooks.fast.alerts import routing_news

    news = routing_news(payload, used)
    return (answer | {"systemMessage": "\n".join(news)} if news else answer) or None
