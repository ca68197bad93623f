"""Where a decision goes: to the project's database, and to a checkout's routing file."""

import os
from dataclasses import dataclass

from canaries.deciding.requests import Request, decide
from canaries.git import is_bare
from canaries.ingest.storing import store_records
from canaries.models import Checkout
from canaries.notify.notices import project_notices, publish_notices
from canaries.routing.routing_file import RoutingFile
from evidence.ingest.projects import project_for
from evidence.models import Project
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout


@dataclass
class Target:
    """It uses this machine's database. A command's target may have to ask a team's server instead."""

    project_key: str
    actor: str
    file: RoutingFile | None  # None where this machine has no checkout of the project
    commit: bool = True
    commit_anyway: bool = False  # a person has read the file's `commit_cautions`

    @property
    def project(self) -> Project:
        return project_for(self.project_key)

    def store(self, records: list[Record]) -> None:
        store_records(self.project, records)
        publish_notices(self.project)

    def decide(self, request: Request) -> Record:
        return decide(self.project, self.actor, request)

    def notices(self) -> Record:
        return project_notices(self.project)


def local_target(project: Project, actor: str, *, commit: bool = True, commit_anyway: bool = False) -> Target:
    """For the web and for cron, which act on the project's main checkout."""
    return Target(project.key, actor, main_routing_file(project), commit, commit_anyway)


def main_routing_file(project: Project) -> RoutingFile | None:
    """Only among checkouts seen on this machine: a path that a laptop sent is never opened."""
    keys = project.all_keys()
    for checkout in Checkout.objects.filter(project=project, machine="").order_by("id"):
        if os.path.isdir(checkout.path) and (found := find_checkout(checkout.path)).project_key in keys:
            for root in (found.main, found.root):
                if not is_bare(root):
                    return RoutingFile(root, checkout.routing_path)
    return None
