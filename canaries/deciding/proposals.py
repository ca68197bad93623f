"""Keeps the open proposals in step with the evidence, and records what people decide on them."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, DateField
from django.db.models.functions import Cast
from django.utils import timezone

from canaries.deciding.decisions import close_proposal, deciding, log_decision
from canaries.deciding.drafts import guidance_from_findings
from canaries.deciding.proposal_preview import override_preview, preview_from
from canaries.deciding.safeguards import NeedsConfirmation, obstacle, why_futile
from canaries.kinds import EXCLUDE, GUIDANCE, MODEL
from canaries.models import PROPOSAL_DAYS, BlacklistEntry, Modification, Proposal
from canaries.notify.notifications import announce_proposal
from evidence.advice import Action, advise_each
from evidence.agents import BUILT_IN_AGENTS, SYNTHESIS_AGENT, agent_key
from evidence.models import Event, Evidence, Project
from evidence.quality import AgentQuality, agent_quality, period_start
from evidence.wire.fields import Record
from signals.base.refusal import Refusal
from signals.base.text import counted

# After a person has kept an agent or reverted its override, the same evidence would only propose it again.
QUIET_AFTER_KEEP = timedelta(days=PROPOSAL_DAYS)
QUIET_AFTER_REVERT = timedelta(days=30)
KIND_OF_ADVICE = {Action.EXCLUDE: EXCLUDE, Action.TRY_CHEAPER_MODEL: MODEL, Action.GUIDE: GUIDANCE}


class Case(NamedTuple):
    road: str
    reason: str
    kind: str = EXCLUDE.name
    change: Mapping[str, object] = {}


def refresh_proposals(project: Project, *, announce: bool = True) -> None:
    with transaction.atomic():
        project = Project.objects.lock(project)
        reviewers, cases = _cases(project)
        for proposal in Proposal.objects.open().filter(project=project):
            case = cases.get(proposal.agent)
            if _still_holds(project, proposal, case):
                _renew(project, proposal, case, reviewers.get(proposal.agent))
                cases.pop(proposal.agent, None)
            else:
                close_proposal(project, proposal.agent, Proposal.Status.WITHDRAWN, "")
        if not cases:
            return
        for key in sorted(cases.keys() - left_in_peace(project)):
            if not obstacle(project, reviewers[key].name):
                proposal = _open(project, reviewers[key].name, cases[key], "")
                if announce:
                    announce_proposal(proposal)


def propose_agent(project: Project, agent: str, actor: str, reason: str, *, confirmed: bool) -> Proposal:
    """A person's proposal to exclude it, which takes the place of an open one of another kind."""
    with deciding(project) as project:
        if why := obstacle(project, agent) or why_futile(project, agent, EXCLUDE.name, {}):
            raise Refusal(why)
        if agent_key(agent) in BUILT_IN_AGENTS:
            raise Refusal(f"{agent} is built into Claude Code and is never proposed. `override apply` can exclude it.")
        proposal = Proposal.objects.open_for(project, agent)
        if proposal and proposal.kind == EXCLUDE.name:
            return proposal
        _, cases = _cases(project)
        case = cases.get(agent_key(agent))
        grounds = case if case and case.kind == EXCLUDE.name else None
        if grounds is None and not confirmed:
            raise NeedsConfirmation(
                f"The last {PROPOSAL_DAYS} days give no grounds to propose {agent}; `quality {agent}` has its record.",
                "propose it",
            )
        if reason or grounds is None:
            grounds = Case(Proposal.Road.PERSON, reason or f"Proposed by {actor}.")
        close_proposal(project, agent, Proposal.Status.WITHDRAWN, actor)
        proposal = _open(project, agent, grounds, actor)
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


def _cases(project: Project) -> tuple[dict[str, AgentQuality], dict[str, Case]]:
    """Each reviewer of the period, and the case for an override of those that have one."""
    reviewers = agent_quality([project], PROPOSAL_DAYS)
    advice, cases = advise_each(reviewers), {}
    for quality in reviewers:
        if quality.key in BUILT_IN_AGENTS or quality.key == SYNTHESIS_AGENT:
            continue
        case, advised = _from_corrections(project, quality), advice[project.pk, quality.key]
        if case is None and advised.action in KIND_OF_ADVICE:
            case = Case(Proposal.Road.VERDICTS, advised.reason, KIND_OF_ADVICE[advised.action].name, advised.change)
        if case and case.kind == GUIDANCE.name and not case.change:
            draft = guidance_from_findings(project, quality.key)
            case = case._replace(change={"text": draft}) if draft else None
        if case and not why_futile(project, quality.key, case.kind, case.change):
            cases[quality.key] = case
    return {quality.key: quality for quality in reviewers}, cases


def _from_corrections(project: Project, quality: AgentQuality) -> Case | None:
    settings, corrections, wrong = project.confidence, quality.totals["overrides"], quality.totals["agent_wrong"]
    is_mostly_wrong = 100 * wrong >= settings.min_agent_wrong_pct * corrections
    # People mark only what annoys them, so a few marks must not outweigh many fixes.
    if corrections < max(settings.min_events, 1) or not is_mostly_wrong or quality.totals["useful"] > wrong:
        return None
    rows = Evidence.objects.filter(project=project, agent=quality.key, event=Event.CORRECTION)
    spread = rows.filter(ts__gte=period_start(PROPOSAL_DAYS)).aggregate(
        sessions=Count("session_id", distinct=True), days=Count(Cast("ts", DateField()), distinct=True)
    )
    if spread["sessions"] < settings.min_sessions or spread["days"] < settings.min_diversity:
        return None
    where = f"{counted(spread['sessions'], 'session')} on {counted(spread['days'], 'day')}"
    return Case("corrections", f"{wrong:,} of its {corrections:,} corrections, from {where}, say that it was wrong.")


def left_in_peace(project: Project) -> set[str]:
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
        kind=case.kind,
        change=case.change,
        road=case.road,
        reason=case.reason,
        preview=override_preview(project, agent, case.kind, case.change),
    )


def _still_holds(project: Project, proposal: Proposal, case: Case | None) -> bool:
    if obstacle(project, proposal.name):
        return False
    if proposal.road == Proposal.Road.PERSON:
        return True
    if case is None or case.kind != proposal.kind:
        return False
    return case.change == proposal.change or "text" in case.change.keys() & proposal.change.keys()


def _renew(project: Project, proposal: Proposal, case: Case | None, quality: AgentQuality | None) -> None:
    """A draft follows its findings. A person who approves it sends the text that they have read."""
    quality = quality or AgentQuality(project.pk, proposal.agent, proposal.name, Counter())
    current: Record = {"preview": preview_from(project, quality, proposal.kind, proposal.change)}
    if case and proposal.road != Proposal.Road.PERSON:
        current |= {"road": case.road, "reason": case.reason, "change": case.change}
    if any(getattr(proposal, name) != value for name, value in current.items()):
        Proposal.objects.filter(pk=proposal.pk).update(**current)
