"""What a person can ask for, and the one function that carries it out. The API's `decide` has the same fields."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from canaries.deciding import decisions, proposals, safeguards
from canaries.deciding.proposal_preview import override_preview
from canaries.kinds import EXCLUDE, KINDS, MAX_TEXT_LENGTH, BadChange, Kind
from canaries.models import Modification, Proposal
from canaries.records import Reason
from canaries.watch.forecast import forecast
from evidence.models import Project
from evidence.wire.fields import Agent, Checked, Flag, Record, between
from evidence.wire.redaction import clean_text
from signals.base.refusal import Refusal
from signals.base.text import printable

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
        _refuse_secrets(str(self.change.get("text", "")))
        return self


def _refuse_secrets(text: str) -> None:
    """Guidance is committed, so it can be neither left with a secret nor changed behind its author's back."""
    lines = text.split("\n")
    if _holds_a_secret(text):
        number = next(n for n in range(1, len(lines) + 1) if _holds_a_secret("\n".join(lines[:n])))
        raise BadChange(
            f"Line {number} of the guidance holds what looks like a secret, and would be committed. "
            f"Take the value out, or reword it: {clean_text(lines[number - 1], 120)}"
        )


def _holds_a_secret(text: str) -> bool:
    return clean_text(text, MAX_TEXT_LENGTH) != printable(text, MAX_TEXT_LENGTH)


def decide(project: Project, actor: str, request: Request) -> Record:
    """The answer's `changed` is false where things were already as asked."""
    agent, reason = request.agent, request.reason
    match request.action:
        case "propose":
            proposal = proposals.propose_agent(project, agent, actor, reason, confirmed=request.confirmed)
            return {"changed": True, "entry": proposal.entry, "preview": proposal.preview}
        case "keep":
            return {"changed": proposals.decide_keep(project, agent, actor, reason)}
        case "unblock":
            return {"changed": decisions.unblock_agent(project, agent, actor, reason)}
        case "acknowledge":
            changed = decisions.acknowledge_alerts(
                project, agent, actor, reason, request.override_id, request.canary_id
            )
            return _answer(changed, safeguards.overrides_of(project, agent).live().first())
        case "revert":
            return _revert(project, actor, request)
    return _apply(project, actor, request)


def _apply(project: Project, actor: str, request: Request) -> Record:
    kind, change = KIND_OF_ACTION[request.action], request.change
    agent = safeguards.recorded_spelling(project, request.agent)
    if request.approve or request.action == "approve":
        proposals.refresh_proposals(project)
        proposal = Proposal.objects.open_for(project, agent)
        if proposal is None:
            raise Refusal(f"{agent} has no open proposal in {project}. `override {kind.command}` needs none.")
        if proposal.kind != kind.name:
            raise Refusal(f"Nothing was changed: the proposal is no {kind.noun}: {proposal.words.order}.")
    override = decisions.decide_override(
        project, agent, actor, request.reason, kind, change, confirmed=request.confirmed
    )
    outlook = forecast(project, agent, kind.name)
    outlook["warnings"] += filter(None, [safeguards.limits_in(project, agent, kind.name), *project.settings_warnings])
    preview = override_preview(project, agent, kind.name, change)
    return _answer(True, override) | {"entry": override.entry, "forecast": outlook, "preview": preview}


def _revert(project: Project, actor: str, request: Request) -> Record:
    overrides = safeguards.overrides_of(project, request.agent)
    was_pending = overrides.filter(status=Modification.Status.PENDING).exists()
    changed = decisions.decide_revert(
        project, request.agent, actor, request.reason, blacklist=request.blacklist, override_id=request.override_id
    )
    reverted = overrides.filter(status=Modification.Status.REVERTED)
    return _answer(changed, reverted.order_by("reverted_at", "id").last()) | {"was_pending": was_pending}


def _answer(changed: bool, override: Modification | None) -> Record:
    if override is None:
        return {"changed": changed, "kind": ""}
    return {"changed": changed, "override_id": override.pk, "kind": override.kind, "change": override.change}
