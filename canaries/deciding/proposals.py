"""Keeps the open proposals in step with the evidence, and records what people decide on them."""

from __future__ import annotations

from collections import Counter
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, DateField
from django.db.models.functions import Cast
from django.utils import timezone

from canaries.deciding.decisions import close_proposal, deciding, log_decision
from canaries.deciding.proposal_rules import PROPOSAL_DAYS, Case, case_against, preview
from canaries.deciding.safeguards import check_excludable, obstacle
from canaries.models import BlacklistEntry, Modification, Proposal
from canaries.notify.notifications import announce_proposal
from evidence.agents import BUILT_IN_AGENTS, SYNTHESIS_AGENT, agent_key
from evidence.models import Event, Evidence, Project
from evidence.quality import AgentQuality, agent_quality, period_start
from evidence.wire.fields import Record
from signals.base.refusal import Refusal

# After a person has kept an agent or reverted its override, the same evidence would only propose it again.
QUIET_AFTER_KEEP = timedelta(days=PROPOSAL_DAYS)
QUIET_AFTER_REVERT = timedelta(days=30)


def refresh_proposals(project: Project, *, announce: bool = True) -> None:
    with transaction.atomic():
        project = Project.objects.lock(project)
        agents = {quality.key: quality for quality in agent_quality([project], PROPOSAL_DAYS)}
        cases = {key: case for key, quality in agents.items() if (case := _case(project, quality))}
        for proposal in Proposal.objects.open().filter(project=project):
            _update(proposal, cases.pop(proposal.agent, None), agents.get(proposal.agent))
        for key in sorted(cases.keys() - _left_in_peace(project) if cases else ()):
            proposal = _open(project, agents[key].name, cases[key], "")
            if announce:
                announce_proposal(proposal)


def propose_agent(project: Project, agent: str, actor: str, reason: str, *, confirmed: bool) -> Proposal:
    with deciding(project) as project:
        check_excludable(project, agent)
        if agent_key(agent) in BUILT_IN_AGENTS:
            raise Refusal(f"{agent} is built into Claude Code and is never proposed. `override apply` can exclude it.")
        if proposal := Proposal.objects.open_for(project, agent):
            return proposal
        case = next((_case(project, quality) for quality in agent_quality([project], PROPOSAL_DAYS, agent)), None)
        if case is None and not confirmed:
            raise Refusal(
                f"The last {PROPOSAL_DAYS} days give no grounds to propose {agent}; `quality {agent}` has its record. "
                "Add --yes to propose it all the same."
            )
        grounds = reason or (case.reason if case else f"Proposed by {actor}.")
        proposal = _open(
            project, agent, Case(Proposal.Road.PERSON if reason or not case else case.road, grounds), actor
        )
        announce_proposal(proposal)
    return proposal


def adopt_proposal(project: Project, agent: str, reason: str) -> None:
    """A `propose` entry in the routing file, for an agent that has never been proposed here."""
    key = agent_key(agent)
    is_new = not Proposal.objects.filter(project=project, agent=key).exists()
    if is_new and key not in BUILT_IN_AGENTS and not obstacle(project, agent):
        _open(project, agent, Case(Proposal.Road.PERSON, reason or "Proposed in the routing file."), "")


def decide_keep(project: Project, agent: str, actor: str, reason: str = "") -> bool:
    """False if the agent had no open proposal."""
    with deciding(project) as project:
        if proposal := close_proposal(project, agent, Proposal.Status.KEPT, actor):
            log_decision(project, proposal.name, "kept", actor, reason)
    return proposal is not None


def exclusion_preview(project: Project, agent: str) -> Record:
    return _preview(next(iter(agent_quality([project], PROPOSAL_DAYS, agent)), None))


def _preview(quality: AgentQuality | None) -> Record:
    return preview(quality.totals if quality else Counter())


def _case(project: Project, quality: AgentQuality) -> Case | None:
    if quality.key in BUILT_IN_AGENTS or quality.key == SYNTHESIS_AGENT:
        return None
    settings, corrections = project.confidence, quality.totals["overrides"]
    # Count sessions and days only where they would decide: most agents fail the cheaper tests.
    best = case_against(quality.totals, corrections, corrections, settings)
    if best is None or best.road != Proposal.Road.CORRECTIONS:
        return best
    rows = Evidence.objects.filter(project=project, agent=quality.key, event=Event.CORRECTION)
    spread = rows.filter(ts__gte=period_start(PROPOSAL_DAYS)).aggregate(
        sessions=Count("session_id", distinct=True), days=Count(Cast("ts", DateField()), distinct=True)
    )
    return case_against(quality.totals, spread["sessions"], spread["days"], settings)


def _left_in_peace(project: Project) -> set[str]:
    now, overrides = timezone.now(), Modification.objects.filter(project=project).routing()
    kept = Proposal.objects.filter(project=project, status=Proposal.Status.KEPT, decided_at__gt=now - QUIET_AFTER_KEEP)
    return {
        *overrides.live().values_list("agent", flat=True),
        *overrides.filter(reverted_at__gt=now - QUIET_AFTER_REVERT).values_list("agent", flat=True),
        *BlacklistEntry.objects.filter(project=project).values_list("pattern_key", flat=True),
        *kept.values_list("agent", flat=True),
    }


def _open(project: Project, agent: str, case: Case, actor: str) -> Proposal:
    log_decision(project, agent, "proposed", actor, case.reason)
    return Proposal.objects.create(
        project=project,
        agent=agent_key(agent),
        name=agent,
        road=case.road,
        reason=case.reason,
        preview=exclusion_preview(project, agent),
    )


def _update(proposal: Proposal, case: Case | None, quality: AgentQuality | None) -> None:
    by_person = proposal.road == Proposal.Road.PERSON
    if (case is None and not by_person) or obstacle(proposal.project, proposal.name):
        close_proposal(proposal.project, proposal.agent, Proposal.Status.WITHDRAWN, "")
        return
    current = {"preview": _preview(quality)} | (case._asdict() if case and not by_person else {})
    if any(getattr(proposal, name) != value for name, value in current.items()):
        Proposal.objects.filter(pk=proposal.pk).update(**current)
