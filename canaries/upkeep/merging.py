"""Merges one project into another: a repository that moved, or a worktree whose repository was not found."""

from __future__ import annotations

from django.db import transaction
from django.utils import timezone

from canaries.deciding.decisions import deciding, log_decision
from canaries.deciding.renames import follow_renames
from canaries.evaluation import evaluate_project
from canaries.models import OBSERVED, BlacklistEntry, Canary, Checkout, Decision, Modification, Notification, Proposal
from canaries.upkeep.deleting import no_to_details
from canaries.upkeep.merging_overrides import drop_twin_canaries, reconcile_overrides
from canaries.watch.watching import note_changed_uses
from evidence.confidence import with_settings
from evidence.ingest.rebuilding import move_evidence
from evidence.models import Project, ProjectAlias
from evidence.project_labels import refresh_labels
from signals.base.refusal import Refusal


def merge_projects(source: Project, into: Project, actor: str) -> list[str]:
    """All that `source` has moves to `into`, which from then on also receives its events.

    Returns a sentence for each override or place on the blacklist that had to give way.
    """
    if source.pk == into.pk:
        raise Refusal("A project cannot be merged into itself.")
    with transaction.atomic():
        source = _lock_both(source, into)
        with deciding(into) as into:
            said = reconcile_overrides(source, into, actor)
            drop_twin_canaries(*(Canary.objects.filter(project=one, kind=OBSERVED) for one in (into, source)))
            move_evidence(source, into)
            _move_decisions(source, into)
            _take_place_of(source, into)
            follow_renames(into)
            log_decision(into, "", "merged", actor, f"Took in {source.key}")
            note_changed_uses(into)
            refresh_labels()
    evaluate_project(into)
    return said


def _lock_both(source: Project, into: Project) -> Project:
    """Always in one order, so that two merges cannot wait for each other. Returns `source` as it is now."""
    try:
        in_order = sorted((source, into), key=lambda project: project.pk)
        locked = {project.pk: Project.objects.lock(project) for project in in_order}
    except Project.DoesNotExist:
        raise Refusal(f"{source.name} or {into.name} has been merged into another project meanwhile.") from None
    return locked[source.pk]


def _move_decisions(source: Project, into: Project) -> None:
    blocked = BlacklistEntry.objects.filter(project=into).values("pattern_key")
    BlacklistEntry.objects.filter(project=source, pattern_key__in=blocked).delete()
    proposed = Proposal.objects.open().filter(project=into).values("agent")
    twice = Proposal.objects.open().filter(project=source, agent__in=proposed)
    twice.update(status=Proposal.Status.WITHDRAWN, decided_at=timezone.now())
    latest: dict[tuple[str, str], int] = {}
    checkouts = Checkout.objects.filter(project__in=[source, into])
    for checkout in checkouts.order_by("seen_at", "id"):
        latest[checkout.machine, checkout.path] = checkout.pk
    checkouts.exclude(pk__in=latest.values()).delete()
    for model in (BlacklistEntry, Proposal, Checkout, Modification, Canary, Decision, Notification):
        model._default_manager.filter(project=source).update(project=into)


def _take_place_of(source: Project, into: Project) -> None:
    into.last_event_at = max(filter(None, (into.last_event_at, source.last_event_at)), default=None)
    if into.settings_at is None:
        into.settings, into.settings_warnings = source.settings, source.settings_warnings
        into.settings_at = source.settings_at
    for record in no_to_details(source):
        into.settings = with_settings(into.settings, record.values)
    into.save()
    source.aliases.update(project=into)
    source.delete()
    ProjectAlias.objects.create(key=source.key, project=into)
