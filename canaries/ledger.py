"""Where a decision is recorded, and which routing file it goes to.

`Ledger` is the database's side of an override. On a team's laptop a stand-in with the same methods asks the server.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from canaries.deciding import decisions, proposals
from canaries.ingest.storing import store_records
from canaries.models import Checkout, Proposal
from canaries.notify.notices import project_notices, publish_notices
from canaries.records import REASON_LENGTH
from canaries.routing.routing_file import RoutingFile
from canaries.watch.forecast import forecast
from evidence.models import Project
from evidence.wire import fields as f
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.refusal import Refusal

DECISION = f.shaped(
    {
        "action": f.one_of("apply", "approve", "propose", "keep", "revert", "acknowledge", "unblock"),
        "agent": f.agent,
        "reason": f.text(REASON_LENGTH),
        "confirmed": f.flag,
        "blacklist": f.flag,
        "override_id": f.optional(f.whole(1, 2**62)),
    }
)


class Ledger(Protocol):
    def store(self, records: Sequence[Record]) -> Record: ...

    def decide(self, **decision: Any) -> Record: ...

    def notices(self) -> Record: ...


@dataclass(frozen=True)
class Target:
    ledger: Ledger
    file: RoutingFile | None  # None where this machine has no checkout of the project
    commit: bool = True


@dataclass(frozen=True)
class DatabaseLedger:
    project: Project
    actor: str

    def store(self, records: Sequence[Record]) -> Record:
        answer = store_records(self.project, records)
        publish_notices(self.project)
        return answer

    def notices(self) -> Record:
        return project_notices(self.project)

    def decide(self, **decision: Any) -> Record:
        """The answer's `changed` is false where things were already as asked."""
        asked = DECISION(decision)
        self.project.refresh_from_db()
        arguments = (self.project, asked["agent"], self.actor, asked["reason"])
        match asked["action"]:
            case "apply" | "approve":
                return self._exclude(asked)
            case "propose":
                proposal = proposals.propose_agent(*arguments, confirmed=asked["confirmed"])
                return {"changed": True, "entry": proposal.entry, "preview": proposal.preview}
            case "revert":
                changed = decisions.decide_revert(
                    *arguments, blacklist=asked["blacklist"], override_id=asked["override_id"]
                )
            case "keep":
                changed = proposals.decide_keep(*arguments)
            case "acknowledge":
                changed = decisions.acknowledge_alerts(*arguments, override_id=asked["override_id"])
            case _:
                changed = decisions.unblock_agent(*arguments)
        return {"changed": changed}

    def _exclude(self, asked: Record) -> Record:
        project, agent = self.project, asked["agent"]
        if asked["action"] == "approve":
            proposals.refresh_proposals(project)
            if not Proposal.objects.open_for(project, agent):
                raise Refusal(f"{agent} has no open proposal in {project.name}. `override apply` excludes any agent.")
        decisions.decide_exclusion(project, agent, self.actor, asked["reason"], confirmed=asked["confirmed"])
        outlook = forecast(project, agent)
        outlook["warnings"] += project.settings_warnings
        return {"changed": True, "preview": proposals.exclusion_preview(project, agent), "forecast": outlook}


def local_target(project: Project, actor: str, *, commit: bool = True) -> Target:
    """For the web and for cron, which act on the project's main checkout."""
    return Target(DatabaseLedger(project, actor), main_routing_file(project), commit)


def main_routing_file(project: Project) -> RoutingFile | None:
    """Only among checkouts seen on this machine: a path that a laptop sent is never opened."""
    keys = project.all_keys()
    for checkout in Checkout.objects.filter(project=project, machine="").order_by("id"):
        if os.path.isdir(checkout.path) and (found := find_checkout(checkout.path)).project_key in keys:
            return RoutingFile(found.main, checkout.routing_path)
    return None
