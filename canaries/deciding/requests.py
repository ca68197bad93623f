"""What a person can ask for, and the one function that carries it out. The API's `decide` has the same fields."""

from itertools import chain, count
from typing import Annotated, Literal, Self

from django.utils import timezone
from pydantic import model_validator

from canaries.deciding import decisions, proposals, safeguards
from canaries.deciding.decisions import close_proposal, deciding, log_decision
from canaries.deciding.proposal_preview import override_preview
from canaries.kinds import EXCLUDE, KINDS, MAX_TEXT_LENGTH, Kind
from canaries.models import Canary, Modification, Proposal
from canaries.records import Reason
from canaries.routing.routing_entries import Entry, new_entry
from canaries.watch.forecast import forecast
from evidence.agents import is_same_agent
from evidence.models import Project
from evidence.wire.fields import Agent, Checked, Flag, Record, between
from evidence.wire.redaction import clean_text, holds_a_secret
from signals.base.refusal import Refusal

# `approve` alone approves an exclusion. Other kinds send their own action, with `approve` as a field.
KIND_OF_ACTION: dict[str, Kind] = {kind.command: kind for kind in KINDS.values()} | {"approve": EXCLUDE}
ACTIONS = (*KIND_OF_ACTION, "propose", "keep", "revert", "acknowledge", "unblock")
RowId = Annotated[int, between(1, 2**62)]


class Request(Checked):
    action: Literal[ACTIONS]  # type: ignore[valid-type]
    agent: Agent
    reason: Reason = ""
    change: Record = {}
    approve: Flag = False  # the agent must have an open proposal of this kind
    confirmed: Flag = False
    blacklist: Flag = False
    override_id: RowId | None = None  # keeps an old page from acting on a newer override
    canary_id: RowId | None = None

    @model_validator(mode="after")
    def _check_change(self) -> Self:
        self.change = KIND_OF_ACTION.get(self.action, EXCLUDE).check(self.change)
        self.approve |= self.action == "approve"
        _refuse_secrets(str(self.change.get("text", "")))
        return self


def _refuse_secrets(text: str) -> None:
    """Guidance is committed, so it can be neither left with a secret nor changed behind its author's back."""
    lines = text.split("\n")
    if holds_a_secret(text, MAX_TEXT_LENGTH):
        number = next(n for n in range(1, len(lines) + 1) if holds_a_secret("\n".join(lines[:n]), MAX_TEXT_LENGTH))
        raise Refusal(
            f"Line {number} of the guidance holds what looks like a secret, and would be committed. "
            f"Take the value out, or reword it: {clean_text(lines[number - 1], 120)}"
        )


def decide(project: Project, actor: str, request: Request) -> Record:
    """The answer's `changed` is false where things were already as asked."""
    agent, reason = request.agent, request.reason
    match request.action:
        case "propose":
            proposal = proposals.propose_agent(project, agent, actor, reason, confirmed=request.confirmed)
            return {"changed": True, "entry": proposal.entry, "preview": proposal.preview}
        case "keep":
            with deciding(project):
                if kept := close_proposal(project, agent, Proposal.Status.KEPT, actor):
                    log_decision(project, kept.name, "kept", actor, reason)
            return {"changed": kept is not None}
        case "unblock":
            return {"changed": decisions.unblock_agent(project, agent, actor, reason)}
        case "acknowledge":
            return _acknowledge(project, actor, request)
        case "revert":
            return _revert(project, actor, request)
    return _apply(project, actor, request)


def _apply(project: Project, actor: str, request: Request) -> Record:
    agent, kind = safeguards.recorded_spelling(project, request.agent), KIND_OF_ACTION[request.action]
    if request.approve:
        proposals.refresh_proposals(project)
    with deciding(project) as locked:
        override = _decide_override(locked, agent, kind, actor, request)
    outlook = forecast(project, agent, kind.name)
    outlook["warnings"] += filter(None, [safeguards.limits_in(project, agent, kind.name), *project.settings_warnings])
    preview = override_preview(project, agent, kind.name, request.change)
    return _answer(True, override) | {"entry": override.entry, "forecast": outlook, "preview": preview}


def _decide_override(project: Project, agent: str, kind: Kind, actor: str, request: Request) -> Modification:
    """The override is pending, and has no canary, until a checkout's routing file is seen to hold it."""
    proposal = Proposal.objects.open_for(project, agent)
    approved = proposal if proposal and proposal.kind == kind.name else None
    if request.approve and proposal is None:
        raise Refusal(f"{agent} has no open proposal in {project}. `override {kind.command}` needs none.")
    if request.approve and proposal and not approved:
        raise Refusal(f"Nothing was changed: the proposal is no {kind.noun}: {proposal.words.order}.")
    if why := safeguards.obstacle(project, agent) or safeguards.why_futile(project, agent, kind.name, request.change):
        raise Refusal(why)
    if not request.confirmed and (found := safeguards.cautions(project, agent, kind.name)):
        raise safeguards.NeedsConfirmation(" ".join(found), "exclude it" if kind is EXCLUDE else "go on")
    close_proposal(project, agent, Proposal.Status.APPROVED if approved else Proposal.Status.WITHDRAWN, actor)
    reason = request.reason or (approved.reason if approved else "")
    entry = _unused_entry(project, agent, kind, request.change, reason)
    if approved:
        entry["approved"] = entry["created"]
    override = decisions.new_override(
        project,
        agent,
        kind=kind.name,
        change=request.change,
        evidence_summary=reason,
        origin=Modification.Origin.DECIDED,
        created_by=actor,
        entry=entry,
        entry_ids=[Entry(entry).id],
    )
    log_decision(project, agent, "approved" if approved else "applied", actor, reason, override)
    return override


def _unused_entry(project: Project, agent: str, kind: Kind, change: Record, reason: str) -> Record:
    """An entry's id comes from the second of its making, so one made in the second of a reverted one needs a later."""
    used = set(chain.from_iterable(project.modification_set.values_list("entry_ids", flat=True)))
    entries = (new_entry(agent, kind.name, reason, moment) | change for moment in count(timezone.now().timestamp()))
    return next(entry for entry in entries if Entry(entry).id not in used)


def _acknowledge(project: Project, actor: str, request: Request) -> Record:
    """Silences the alert and keeps the override."""
    changed = False
    with deciding(project):
        alerts = Canary.objects.filter(project=project).open_alerts().select_related("modification")
        for alert in alerts:
            is_named = request.override_id in (None, alert.modification_id) and request.canary_id in (None, alert.pk)
            if is_named and is_same_agent(alert.group_id, request.agent):
                alerts.filter(pk=alert.pk).update(acknowledged_at=timezone.now(), acknowledged_by=actor)
                log_decision(project, alert.group_id, "acknowledged", actor, request.reason, alert.modification)
                changed = True
    return _answer(changed, safeguards.overrides_of(project, request.agent).live().first())


def _revert(project: Project, actor: str, request: Request) -> Record:
    agent, reason = request.agent, request.reason
    with deciding(project) as project:
        known = safeguards.overrides_of(project, agent)
        named = known.filter(pk=request.override_id) if request.override_id else known
        if not named.exists():
            raise Refusal(f"{agent} has no override in {project}. `override list` shows the agents that have one.")
        live = known.live().first()
        if live and request.override_id not in (None, live.pk):
            problem = f"Nothing was changed: that override has ended, and a newer one stands: {live.words.state}."
            raise decisions.NewerOverride(problem, live.pk)
        was_pending = known.filter(status=Modification.Status.PENDING).exists()
        if live:
            decisions.mark_reverted(project, live, actor, reason)
        if request.blacklist:
            decisions.block_agent(project, agent, actor, reason, live)
    last = live or known.filter(status=Modification.Status.REVERTED).order_by("reverted_at", "id").last()
    return _answer(live is not None, last) | {"was_pending": was_pending}


def _answer(changed: bool, override: Modification | None) -> Record:
    if override is None:
        return {"changed": changed, "kind": ""}
    return {"changed": changed, "override_id": override.pk, "kind": override.kind, "change": override.change}
