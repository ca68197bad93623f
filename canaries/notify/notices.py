"""What hooks and laptops need to know of a project's canaries and overrides."""

from collections.abc import Sequence

from canaries.kinds import EXCLUDE, GUIDANCE
from canaries.models import BlacklistEntry, Canary, Modification, Proposal
from canaries.routing.routing_entries import Entry
from canaries.watch.outcome import subject_of
from evidence.models import Project, Run
from evidence.roles import REVIEW
from evidence.wire.fields import Record
from signals.base.files import Lock
from signals.base.home import home_path
from signals.base.log import log_failure
from signals.base.notices import write_notices


def project_notices(project: Project) -> Record:
    alerts = Canary.objects.filter(project=project, is_history=False).open_alerts().defer("baseline", "series")
    overrides = list(Modification.objects.filter(project=project).routing().order_by("id"))
    live = [override for override in overrides if override.is_live]
    pending = [override for override in live if override.status == Modification.Status.PENDING]
    closed = Proposal.objects.filter(project=project, kind=EXCLUDE.name).exclude(status=Proposal.Status.OPEN)
    blacklisted = set(BlacklistEntry.objects.filter(project=project).values_list("pattern_key", flat=True))
    enforced = [override for override in live if override not in pending and not override.is_scoped]
    settings = project.confidence
    return {
        "alerts": [_alert(canary) for canary in alerts.order_by("id")],  # those that nobody has dealt with
        "reverted": sorted(lifted_entries(overrides)),
        "closed_proposals": [Entry(proposal.entry).id for proposal in closed.order_by("id")],
        "pending": [override.entry for override in pending if override.kind == EXCLUDE.name],
        "pending_adjustments": [override.entry for override in pending if override.kind != EXCLUDE.name],
        # So that a revert can name their entries while the database is away.
        "live": [{"agent": o.group_id, "kind": o.kind, "change": o.change, "entries": o.entry_ids} for o in live],
        "blacklisted": sorted(blacklisted - {override.agent for override in live}),
        "role_names": Project.objects.values_list("role_names", flat=True).filter(pk=project.pk).first() or {},
        "guided_reviewers": [o.agent for o in live if o.kind == GUIDANCE.name and _is_of_a_reviewer(o)],
        # For a CI job whose clone lacks the base branch.
        "base": {
            "entries": [each.entry or {"agent": each.group_id, "action": each.kind} for each in enforced],
            "enforce_overrides": settings.enforce_overrides,
            "reviewer_roles": settings.reviewer_roles,
        },
    }


def _alert(canary: Canary) -> Record:
    return {
        "canary_id": canary.pk,
        "agent": canary.group_id,
        "reason": canary.verdict_reason,
        "kind": canary.kind,
        "cause": canary.cause or None,
        "subject": subject_of(canary),
        **canary.effect.as_json(),
    }


def _is_of_a_reviewer(override: Modification) -> bool:
    reviews = Run.objects.filter(project=override.project_id, agent=override.agent, job=REVIEW)
    return override.origin == Modification.Origin.DECIDED or reviews.exists()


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
