"""What hooks and laptops need to know of a project's canaries and overrides."""

from __future__ import annotations

from collections.abc import Sequence

from canaries.answers import Notices
from canaries.kinds import EXCLUDE
from canaries.models import BlacklistEntry, Canary, Modification, Proposal
from canaries.routing.routing_entries import entry_id
from canaries.watch.outcome import NOTICE_FIELDS, alert_notice
from evidence.models import Project
from evidence.wire.fields import Record
from signals.base.files import Lock
from signals.base.home import home_path
from signals.base.log import log_failure
from signals.base.notices import write_notices


def project_notices(project: Project) -> Record:
    alerts = Canary.objects.filter(project=project).alerts_to_tell().only(*NOTICE_FIELDS).order_by("id")
    overrides = list(Modification.objects.filter(project=project).routing().order_by("id"))
    live = [override for override in overrides if override.is_live]
    pending = [override for override in live if override.status == Modification.Status.PENDING]
    closed = Proposal.objects.filter(project=project, kind=EXCLUDE.name).exclude(status=Proposal.Status.OPEN)
    blacklisted = set(BlacklistEntry.objects.filter(project=project).values_list("pattern_key", flat=True))
    notices: Notices = {
        "alerts": [alert_notice(canary) for canary in alerts],
        "reverted": sorted(lifted_entries(overrides)),
        "closed_proposals": [entry_id(proposal.entry) for proposal in closed.order_by("id")],
        "pending": [override.entry for override in pending if override.kind == EXCLUDE.name],
        "pending_adjustments": [override.entry for override in pending if override.kind != EXCLUDE.name],
        "live": [{"agent": o.group_id, "kind": o.kind, "change": o.change, "entries": o.entry_ids} for o in live],
        "blacklisted": sorted(blacklisted - {override.agent for override in live}),
        "role_names": Project.objects.values_list("role_names", flat=True).filter(pk=project.pk).first() or {},
    }
    return dict(notices)


def lifted_entries(overrides: Sequence[Modification]) -> set[str]:
    """The ids of the entries that no longer hold, from all of a project's overrides."""
    lifted, standing = set(), set()
    for override in overrides:
        if override.is_live:
            standing.update(override.entry_ids)
        elif override.status == Modification.Status.REVERTED:
            lifted.update(override.entry_ids)
    return lifted - standing


def publish_notices(project: Project) -> Record:
    """Call it after the commit. Reading and writing under one lock keeps older notices from replacing newer ones."""
    try:
        with Lock(home_path("locks", "notices"), 30):
            notices = project_notices(project)
            for key in project.all_keys():
                write_notices(key, notices)
            return notices
    except OSError as error:
        log_failure(f"Writing the notices of {project.name}", error)
        return project_notices(project)
