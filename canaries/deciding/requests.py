"""Each thing that a person can ask of the ledger, as a typed value that knows how it is carried out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import ClassVar

from canaries.answers import Answer
from canaries.deciding import decisions, proposals
from canaries.deciding.limits import limits_of_override
from canaries.deciding.proposal_preview import override_preview
from canaries.deciding.spellings import overrides_of, recorded_spelling
from canaries.kinds import EXCLUDE, KINDS
from canaries.models import Modification, Proposal
from canaries.records import REASON_LENGTH, clean_change
from canaries.watch.forecast import forecast
from evidence.models import Project
from evidence.wire import fields as f
from evidence.wire.fields import Record
from signals.base.fastjson import as_dict
from signals.base.refusal import Refusal

# Version 1 of the API has an action of its own for approving an exclusion. Other kinds send `approve` as a field.
APPROVE_EXCLUSION = "approve"


@dataclass(frozen=True)
class Request(ABC):
    action: ClassVar[str]
    agent: str
    reason: str = ""

    @abstractmethod
    def carry_out(self, project: Project, actor: str) -> Answer: ...

    def as_json(self) -> Record:
        return {"action": self.action, **asdict(self)}


@dataclass(frozen=True)
class Apply(Request):
    """Each kind has an action of its own, so that a server that does not know the kind refuses it."""

    kind: str = EXCLUDE.name
    change: Record = field(default_factory=dict)
    confirmed: bool = False
    approve: bool = False  # the agent must have an open proposal of this kind

    def carry_out(self, project: Project, actor: str) -> Answer:
        kind, agent = KINDS[self.kind], recorded_spelling(project, self.agent)
        change = clean_change(kind, self.change)
        if self.approve:
            self._check_proposed(project)
        override = decisions.decide_override(project, agent, actor, self.reason, kind, change, confirmed=self.confirmed)
        outlook = forecast(project, agent, kind.name)
        outlook["warnings"] += filter(None, [limits_of_override(override), *project.settings_warnings])
        answer = _answer(True, override)
        answer["entry"], answer["forecast"] = override.entry, outlook
        answer["preview"] = dict(override_preview(project, agent, kind.name, change))
        return answer

    def as_json(self) -> Record:
        is_exclusion = self.kind == EXCLUDE.name
        action = APPROVE_EXCLUSION if self.approve and is_exclusion else KINDS[self.kind].command
        return {"action": action, **asdict(self)}

    def _check_proposed(self, project: Project) -> None:
        proposals.refresh_proposals(project)
        proposal = Proposal.objects.open_for(project, self.agent)
        if proposal is None:
            command = KINDS[self.kind].command
            raise Refusal(f"{self.agent} has no open proposal in {project}. `override {command}` needs none.")
        if proposal.kind != self.kind:
            raise Refusal(f"Nothing was changed: the proposal is no {KINDS[self.kind].noun}: {proposal.words.order}.")


@dataclass(frozen=True)
class Propose(Request):
    action = "propose"
    confirmed: bool = False

    def carry_out(self, project: Project, actor: str) -> Answer:
        proposal = proposals.propose_agent(project, self.agent, actor, self.reason, confirmed=self.confirmed)
        return {"changed": True, "entry": proposal.entry, "preview": proposal.preview}


@dataclass(frozen=True)
class Keep(Request):
    action = "keep"

    def carry_out(self, project: Project, actor: str) -> Answer:
        return {"changed": proposals.decide_keep(project, self.agent, actor, self.reason)}


@dataclass(frozen=True)
class Revert(Request):
    action = "revert"
    blacklist: bool = False
    override_id: int | None = None

    def carry_out(self, project: Project, actor: str) -> Answer:
        overrides = overrides_of(project, self.agent)
        was_pending = overrides.filter(status=Modification.Status.PENDING).exists()
        changed = decisions.decide_revert(
            project, self.agent, actor, self.reason, blacklist=self.blacklist, override_id=self.override_id
        )
        reverted = overrides.filter(status=Modification.Status.REVERTED)
        answer = _answer(changed, reverted.order_by("reverted_at", "id").last())
        answer["was_pending"] = was_pending
        return answer


@dataclass(frozen=True)
class Acknowledge(Request):
    action = "acknowledge"
    override_id: int | None = None
    canary_id: int | None = None

    def carry_out(self, project: Project, actor: str) -> Answer:
        changed = decisions.acknowledge_alerts(
            project, self.agent, actor, self.reason, self.override_id, self.canary_id
        )
        answer = _answer(changed, overrides_of(project, self.agent).live().first())
        answer.setdefault("kind", "")  # the alert of a change by other hands has no override
        return answer


@dataclass(frozen=True)
class Unblock(Request):
    action = "unblock"

    def carry_out(self, project: Project, actor: str) -> Answer:
        return {"changed": decisions.unblock_agent(project, self.agent, actor, self.reason)}


_KIND_OF_ACTION = {kind.command: kind.name for kind in KINDS.values()} | {APPROVE_EXCLUSION: EXCLUDE.name}
_REQUESTS: dict[str, type[Request]] = {
    **dict.fromkeys(_KIND_OF_ACTION, Apply),
    **{request.action: request for request in (Propose, Keep, Revert, Acknowledge, Unblock)},
}
DECISION = f.shaped(
    {
        "action": f.one_of(*_REQUESTS),
        "agent": f.agent,
        "reason": f.text(REASON_LENGTH),
        "confirmed": f.flag,
        "approve": f.flag,
        "change": as_dict,  # its kind checks it
        "blacklist": f.flag,
        "override_id": f.optional(f.whole(1, 2**62)),
        "canary_id": f.optional(f.whole(1, 2**62)),
    }
)


def read_request(decision: Mapping[str, object]) -> Request:
    """Raises BadRecord, naming the field."""
    asked = DECISION(decision)
    asked["kind"] = _KIND_OF_ACTION.get(asked["action"])
    asked["approve"] |= asked["action"] == APPROVE_EXCLUSION
    request = _REQUESTS[asked["action"]]
    return request(**{part.name: asked[part.name] for part in fields(request)})


def _answer(changed: bool, override: Modification | None) -> Answer:
    if override is None:
        return {"changed": changed}
    return {"changed": changed, "override_id": override.pk, "kind": override.kind, "change": override.change}
