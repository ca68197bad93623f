"""What hooks and laptops need to know of a project's canaries and overrides."""

from __future__ import annotations

from canaries.models import LIVE, Canary, Modification, Proposal
from canaries.routing.routing_entries import entry_id
from evidence.models import Project
from evidence.wire.fields import Record
from signals.base.files import Lock
from signals.base.home import home_path
from signals.base.log import log_failure
from signals.base.notices import write_notices


def project_notices(project: Project) -> Record:
    alerts = Canary.objects.filter(project=project).open_alerts().order_by("id")
    rows = Modification.objects.filter(project=project).routing().order_by("id")
    overrides = list(rows.values_list("status", "entry_ids", "entry"))
    lifted = {name for status, ids, _ in overrides if status == Modification.Status.REVERTED for name in ids}
    live = {name for status, ids, _ in overrides if status in LIVE for name in ids}
    closed = Proposal.objects.filter(project=project).exclude(status=Proposal.Status.OPEN).order_by("id")
    return {
        "alerts": [
            {"canary_id": pk, "agent": agent, "reason": reason}
            for pk, agent, reason in alerts.values_list("pk", "group_id", "verdict_reason")
        ],
        "reverted": sorted(lifted - live),
        "closed_proposals": [entry_id(proposal.entry) for proposal in closed],
        "pending": [entry for status, _, entry in overrides if status == Modification.Status.PENDING],
    }


def publish_notices(project: Project) -> None:
    """Call it after the commit. Reading and writing under one lock keeps older notices from replacing newer ones."""
    try:
        with Lock(home_path("locks", "notices"), 30):
            notices = project_notices(project)
            for key in project.all_keys():
                write_notices(key, notices)
    except OSError as error:
        log_failure(f"Writing the notices of {project.name}", error)
