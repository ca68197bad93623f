"""What stands for an agent already, what forbids an override of it, and what should make a person think twice."""

import os
from collections.abc import Iterable, Mapping

from django.db.models import QuerySet, Sum

from canaries.kinds import EXCLUDE, MODEL
from canaries.models import PROPOSAL_DAYS, BlacklistEntry, Modification
from canaries.models.override import ModificationQuerySet
from evidence.agents import (
    BUILT_IN_AGENTS,
    CROSS_CUTTING_AGENTS,
    ROLE_PREFIX,
    SKILL_PREFIX,
    SYNTHESIS_AGENT,
    agent_key,
    is_same_agent,
    known_spelling,
)
from evidence.costs.rates import family_of
from evidence.models import AgentDay, Project, Run
from evidence.quality import period_start
from evidence.roles import renamed
from evidence.roles.limits import MAIN_THREAD, WORKFLOW, limits_of
from signals.base.client_settings import is_switched_on, managed_settings, own_settings
from signals.base.fastjson import as_dict
from signals.base.refusal import Refusal

# So many of a reviewer's last runs tell which model it is on.
TELLING_RUNS = 5
FORCE = "CLAUDE_CODE_SUBAGENT_MODEL_FORCE"
_BEYOND_HOOKS = {
    "main:": "is the session's own thread, which no hook can stop or change. Change the command that asks for it.",
    "bot:": "reviews on pull requests, where no hook runs. Change that in the bot's own settings.",
}


class NeedsConfirmation(Refusal):
    """It can be done once a person has read the message. Whoever asked knows how that person says yes."""

    def __init__(self, message: str, deed: str = "do it") -> None:
        super().__init__(message)
        self.deed = deed


def overrides_of(project: Project, agent: str) -> ModificationQuerySet:
    """Under every spelling that the client takes and every former name. Oldest first."""
    overrides = Modification.objects.filter(project=project).routing()
    return overrides.filter(agent__in=_same(project, agent, overrides.values_list("agent", flat=True))).order_by("id")


def blacklisting_of(project: Project, agent: str) -> QuerySet[BlacklistEntry]:
    entries = BlacklistEntry.objects.filter(project=project)
    return entries.filter(pattern_key__in=_same(project, agent, entries.values_list("pattern_key", flat=True)))


def recorded_spelling(project: Project, agent: str) -> str:
    """The name under which its runs are stored, since that is where its canary will look for them."""
    agent = project.renamed(agent)
    days = AgentDay.objects.filter(project=project)
    if days.filter(agent=agent_key(agent)).exists():
        return agent
    return known_spelling(agent, days.order_by().values_list("name", flat=True).distinct())


def _same(project: Project, agent: str, names: Iterable[str]) -> list[str]:
    roles = project.roles  # it checks all the project's settings, so it is asked once
    return [name for name in set(names) if is_same_agent(renamed(name, roles), renamed(agent, roles))]


def obstacle(project: Project, agent: str) -> str:
    """Why the agent can have no new override of any kind, if it cannot."""
    if blacklisting_of(project, agent).exists():
        return f"{agent} is blacklisted in {project}. `override unblock {agent}` lifts that."
    live = overrides_of(project, agent).live().first()
    if live is None:
        return why_never(agent, EXCLUDE.name)
    state = "is already excluded" if live.kind == EXCLUDE.name else f"already has an override: {live.words.state}"
    return f"{agent} {state} in {project}. An agent has one override at a time, so revert that one first."


def why_never(agent: str, kind: str) -> str:
    """Why its very name says that this kind of override cannot work, if it does."""
    key = agent_key(agent)
    for prefix, why in _BEYOND_HOOKS.items():
        if key.startswith(prefix):
            return f"{agent} {why}"
    return limits_of(agent, kind) if kind == MODEL.name and key.startswith(SKILL_PREFIX) else ""


def why_futile(project: Project, agent: str, kind: str, change: Mapping[str, object]) -> str:
    """Why this override would change nothing, if it would not."""
    if why := why_never(agent, kind):
        return why
    if kind != EXCLUDE.name and not project.confidence.enforce_overrides:
        return f"enforce_overrides is off in {project}, so no hook would change the runs of {agent}."
    ways = _ways(project, agent)
    if ways and not any(_is_within_reach(agent, kind, *way) for way in ways):
        return f"This would reach none of its runs of the last {PROPOSAL_DAYS} days. {limits_in(project, agent, kind)}"
    if kind == MODEL.name and {family_of(model) for model in own_models(project, agent)} == {change["model"]}:
        return f"{agent} already runs on {change['model']}, so this would change nothing."
    return ""


def limits_in(project: Project, agent: str, kind: str) -> str:
    """Sentences about the runs that an override cannot reach. Empty where it reaches all."""
    ways = _ways(project, agent)
    return limits_of(agent, kind, {workflow for workflow, _ in ways}, {agent_type for _, agent_type in ways})


def own_models(project: Project, agent: str) -> list[str]:
    """The models of its last runs, leaving out those that an override chose. Newest first."""
    runs = _recent_runs(project, agent).exclude(model="")
    for _, start, end in overrides_of(project, agent).filter(kind=MODEL.name).periods():
        runs = runs.exclude(started_at__gte=start, **({"started_at__lte": end} if end else {}))
    return list(dict.fromkeys(runs.order_by("-started_at").values_list("model", flat=True)[:TELLING_RUNS]))


def _recent_runs(project: Project, agent: str) -> QuerySet[Run]:
    return Run.objects.filter(project=project, agent=agent_key(agent), started_at__gte=period_start(PROPOSAL_DAYS))


def _ways(project: Project, agent: str) -> set[tuple[str, str]]:
    """The workflows and agent types of its last runs."""
    return set(_recent_runs(project, agent).order_by("-started_at").values_list("workflow", "subagent_type")[:500])


def _is_within_reach(agent: str, kind: str, workflow: str, agent_type: str) -> bool:
    if workflow == MAIN_THREAD:
        return False
    if kind == MODEL.name:
        return workflow != WORKFLOW and agent_type != "fork"
    return kind == EXCLUDE.name or workflow != WORKFLOW or not agent_key(agent).startswith(ROLE_PREFIX)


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
    if _reviewers(project) - excluded == {key}:
        found.append(f"{agent} is the last reviewer of {project}.")
    return found


def _reviewers(project: Project) -> set[str]:
    """Those with a report, a correction or an `fd-` name. Where none has a report, all that are not built in."""
    days = AgentDay.objects.filter(project=project).exclude(agent__in=[*BUILT_IN_AGENTS, SYNTHESIS_AGENT])
    recent = days.filter(day__gte=period_start(PROPOSAL_DAYS).date())
    sums = (recent if recent.exists() else days).values_list("agent").annotate(Sum("verdicts"), Sum("overrides"))
    if not any(reports for _, reports, _ in sums):
        return {agent for agent, _, _ in sums}
    return {agent for agent, reports, corrections in sums if reports or corrections or agent.startswith("fd-")}


def why_overruled(root: str, change: Mapping[str, object]) -> str:
    """The setting under which the client would ignore the change's model, if there is one."""
    if not (model := str(change.get("model", ""))):
        return ""
    place, forced, lists = "this environment", os.environ.get(FORCE), {}
    for path, settings in (own_settings(root) | managed_settings()).items():
        if FORCE in as_dict(settings.get("env")):
            place, forced = path, settings["env"][FORCE]
        if "availableModels" in settings:
            lists[path] = settings["availableModels"]
    if is_switched_on(forced):
        return f"{FORCE} is set in {place}, so Claude Code would ignore a move to {model}."
    if lists and model not in str(list(lists.values())).lower():
        return f"availableModels in {', '.join(lists)} leaves out {model}, so Claude Code would ignore a move to it."
    return ""
