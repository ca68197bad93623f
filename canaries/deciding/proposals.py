"""Keeps the open proposals in step with the evidence, and records what people decide on them."""

from datetime import timedelta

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


def refresh_proposals(project: Project, *, announce: bool = True) -> None:
    with project.locked() as project:
        reviewers = {quality.key: quality for quality in agent_quality([project], PROPOSAL_DAYS)}
        cases = _cases(project, list(reviewers.values()))
        for proposal in project.proposal_set.open():
            if _still_holds(proposal, cases.get(proposal.agent)):
                _renew(proposal, cases.pop(proposal.agent, None), reviewers.get(proposal.agent))
            else:
                close_proposal(project, proposal.agent, Proposal.Status.WITHDRAWN, "")
        if not cases:
            return
        for key in sorted(cases.keys() - left_in_peace(project)):
            if not obstacle(project, cases[key].name):
                _open(cases[key], "", announce=announce)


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
        case = _cases(project, agent_quality([project], PROPOSAL_DAYS)).get(agent_key(agent))
        grounds = case if case and case.kind == EXCLUDE.name else None
        if grounds is None and not confirmed:
            raise NeedsConfirmation(
                f"The last {PROPOSAL_DAYS} days give no grounds to propose {agent}; `quality {agent}` has its record.",
                "propose it",
            )
        if reason or grounds is None:
            grounds = Proposal(project=project, road=Proposal.Road.PERSON, reason=reason or f"Proposed by {actor}.")
        grounds.name = agent
        close_proposal(project, agent, Proposal.Status.WITHDRAWN, actor)
        _open(grounds, actor, announce=True)
    return grounds


def adopt_proposal(project: Project, agent: str, reason: str) -> None:
    """A `propose` entry in the routing file, for an agent that has never been proposed here."""
    key = agent_key(agent)
    is_new = not Proposal.objects.filter(project=project, agent=key).exists()
    if is_new and key not in BUILT_IN_AGENTS and not obstacle(project, agent):
        reason = reason or "Proposed in the routing file."
        _open(Proposal(project=project, name=agent, road=Proposal.Road.PERSON, reason=reason), "", announce=False)


def _cases(project: Project, reviewers: list[AgentQuality]) -> dict[str, Proposal]:
    """The proposals that the evidence supports, not yet saved."""
    advice, cases = advise_each(reviewers), {}
    for quality in reviewers:
        if quality.key in BUILT_IN_AGENTS or quality.key == SYNTHESIS_AGENT:
            continue
        case, advised = Proposal(project=project, name=quality.name), advice[project.pk, quality.key]
        if reason := _from_corrections(project, quality):
            case.road, case.reason = Proposal.Road.CORRECTIONS, reason
        elif advised.action in KIND_OF_ADVICE:
            case.road, case.reason = Proposal.Road.VERDICTS, advised.reason
            case.kind, case.change = KIND_OF_ADVICE[advised.action].name, advised.change
        else:
            continue
        if case.kind == GUIDANCE.name and not case.change:
            if not (draft := guidance_from_findings(project, quality.key)):
                continue
            case.change = {"text": draft}
        if not why_futile(project, quality.key, case.kind, case.change):
            cases[quality.key] = case
    return cases


def _from_corrections(project: Project, quality: AgentQuality) -> str:
    """The grounds that they give for excluding it, if any."""
    settings, corrections, wrong = project.confidence, quality.totals["overrides"], quality.totals["agent_wrong"]
    is_mostly_wrong = 100 * wrong >= settings.min_agent_wrong_pct * corrections
    # People mark only what annoys them, so a few marks must not outweigh many fixes.
    if corrections < max(settings.min_events, 1) or not is_mostly_wrong or quality.totals["useful"] > wrong:
        return ""
    rows = Evidence.objects.filter(project=project, agent=quality.key, event=Event.CORRECTION)
    spread = rows.filter(ts__gte=period_start(PROPOSAL_DAYS)).aggregate(
        sessions=Count("session_id", distinct=True), days=Count(Cast("ts", DateField()), distinct=True)
    )
    if spread["sessions"] < settings.min_sessions or spread["days"] < settings.min_diversity:
        return ""
    where = f"{counted(spread['sessions'], 'session')} on {counted(spread['days'], 'day')}"
    return f"{wrong:,} of its {corrections:,} corrections, from {where}, say that it was wrong."


def left_in_peace(project: Project) -> set[str]:
    now, overrides = timezone.now(), Modification.objects.filter(project=project).routing()
    kept = Proposal.objects.filter(project=project, status=Proposal.Status.KEPT, decided_at__gt=now - QUIET_AFTER_KEEP)
    return {
        *overrides.live().values_list("agent", flat=True),
        *overrides.filter(reverted_at__gt=now - QUIET_AFTER_REVERT).values_list("agent", flat=True),
        *BlacklistEntry.objects.filter(project=project).values_list("pattern_key", flat=True),
        *kept.values_list("agent", flat=True),
    }


def _open(proposal: Proposal, actor: str, *, announce: bool) -> None:
    proposal.agent = agent_key(proposal.name)
    proposal.preview = override_preview(proposal.project, proposal.name, proposal.kind, proposal.change)
    proposal.save()
    log_decision(proposal.project, proposal.name, "proposed", actor, proposal.reason)
    if announce:
        announce_proposal(proposal)


def _still_holds(proposal: Proposal, case: Proposal | None) -> bool:
    if obstacle(proposal.project, proposal.name):
        return False
    if proposal.road == Proposal.Road.PERSON:
        return True
    if case is None or case.kind != proposal.kind:
        return False
    return case.change == proposal.change or "text" in case.change.keys() & proposal.change.keys()


def _renew(proposal: Proposal, case: Proposal | None, quality: AgentQuality | None) -> None:
    """A draft follows its findings. A person who approves it sends the text that they have read."""
    current: Record = {"preview": preview_from(proposal.project, quality, proposal.kind, proposal.change)}
    if case and proposal.road != Proposal.Road.PERSON:
        current |= {"road": case.road, "reason": case.reason, "change": case.change}
    if any(getattr(proposal, name) != value for name, value in current.items()):
        Proposal.objects.filter(pk=proposal.pk).update(**current)
