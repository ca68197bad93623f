"""What forbids an override, and what should make a person think twice."""

from __future__ import annotations

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.deciding.spellings import blacklisting_of, overrides_of
from canaries.kinds import EXCLUDE
from canaries.models import Modification
from canaries.refusals import NeedsConfirmation
from evidence.agents import BUILT_IN_AGENTS, CROSS_CUTTING_AGENTS, SYNTHESIS_AGENT, agent_key
from evidence.models import AgentDay, Project
from evidence.quality import AgentQuality, agent_quality
from signals.base.refusal import Refusal


def obstacle(project: Project, agent: str) -> str:
    """Why the agent can have no new override, if it cannot."""
    if blacklisting_of(project, agent).exists():
        return f"{agent} is blacklisted in {project}. `override unblock {agent}` lifts that."
    if live := overrides_of(project, agent).live().first():
        state = (
            f"{agent} is already excluded"
            if live.kind == EXCLUDE.name
            else f"{agent} already has an override: {live.words.state}"
        )
        return f"{state} in {project}. An agent has one override at a time, so revert that one first."
    return ""


def check_excludable(project: Project, agent: str) -> None:
    if why := obstacle(project, agent):
        raise Refusal(why)


def cautions(project: Project, agent: str, kind: str = EXCLUDE.name) -> list[str]:
    key = agent_key(agent)
    found = []
    if not AgentDay.objects.filter(project=project, agent=key).exists():
        found.append(f"{agent} has never been seen in {project}; check its spelling.")
    if key in BUILT_IN_AGENTS:
        found.append(f"{agent} is built into Claude Code, and does much besides reviews.")
    if kind != EXCLUDE.name:
        return found
    if key in CROSS_CUTTING_AGENTS:
        found.append(f"{agent} is cross-cutting: it covers what no other reviewer looks at.")
    excluded = set(Modification.objects.filter(project=project).exclusions().live().values_list("agent", flat=True))
    if _reviewers(agent_quality([project], PROPOSAL_DAYS) or agent_quality([project])) - excluded == {key}:
        found.append(f"{agent} is the last reviewer of {project}.")
    return found


def demand_confirmation(project: Project, agent: str, kind: str = EXCLUDE.name) -> None:
    if found := cautions(project, agent, kind):
        raise NeedsConfirmation(" ".join(found), "exclude it" if kind == EXCLUDE.name else "go on")


def _reviewers(agents: list[AgentQuality]) -> set[str]:
    """Where no agent has shown itself to be a reviewer, any that is not built in may be one."""
    custom = [agent for agent in agents if agent.key not in BUILT_IN_AGENTS and agent.key != SYNTHESIS_AGENT]
    proven = [agent for agent in custom if agent.totals["verdicts"]]
    likely = [agent for agent in custom if agent.key.startswith("fd-") or agent.totals["overrides"]]
    return {agent.key for agent in (proven + likely if proven else custom)}
