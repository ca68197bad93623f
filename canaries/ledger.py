"""Where a decision is recorded, and which routing file it goes to.

`Ledger` is the database's side of an override. On a team's laptop a stand-in with the same methods asks the server.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, cast

from canaries.answers import Answer, Notices
from canaries.deciding.requests import DECISION, Request, read_request
from canaries.ingest.storing import store_records
from canaries.models import Checkout
from canaries.notify.notices import project_notices, publish_notices
from canaries.routing.git import is_bare
from canaries.routing.routing_file import RoutingFile
from evidence.models import Project
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout

__all__ = ["DECISION", "DatabaseLedger", "Ledger", "Target", "local_target", "main_routing_file"]


class Ledger(Protocol):
    def store(self, records: Sequence[Record]) -> Record: ...

    def decide(self, **decision: Any) -> Record: ...

    def notices(self) -> Record: ...


@dataclass(frozen=True)
class Target:
    ledger: Ledger
    file: RoutingFile | None  # None where this machine has no checkout of the project
    commit: bool = True
    commit_anyway: bool = False  # a person has read the file's `commit_cautions`

    def ask(self, request: Request) -> Answer:
        return cast(Answer, self.ledger.decide(**request.as_json()))

    def notices(self) -> Notices:
        return cast(Notices, self.ledger.notices())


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
        request = read_request(decision)
        self.project.refresh_from_db()
        return dict(request.carry_out(self.project, self.actor))


def local_target(project: Project, actor: str, *, commit: bool = True, commit_anyway: bool = False) -> Target:
    """For the web and for cron, which act on the project's main checkout."""
    return Target(DatabaseLedger(project, actor), main_routing_file(project), commit, commit_anyway)


def main_routing_file(project: Project) -> RoutingFile | None:
    """Only among checkouts seen on this machine: a path that a laptop sent is never opened."""
    keys = project.all_keys()
    for checkout in Checkout.objects.filter(project=project, machine="").order_by("id"):
        if os.path.isdir(checkout.path) and (found := find_checkout(checkout.path)).project_key in keys:
            for root in (found.main, found.root):
                if not is_bare(root):
                    return RoutingFile(root, checkout.routing_path)
    return None
