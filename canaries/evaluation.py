"""Evaluates canaries, and acts on their outcomes."""

from __future__ import annotations

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from canaries.deciding.decisions import log_decision
from canaries.deciding.proposals import refresh_proposals
from canaries.ledger import local_target
from canaries.models import Canary
from canaries.notify.notices import publish_notices
from canaries.notify.notifications import announce_outcome
from canaries.overrides import revert_override
from canaries.watch.watching import refresh_canary
from evidence.models import Project


def evaluate_all() -> None:
    """For cron. It takes no canary's word for being up to date."""
    Canary.objects.make_due()
    for project in Project.objects.all():
        evaluate_project(project)


def evaluate_project(project: Project, *, announce: bool = True) -> None:
    """What follows any change to a project's evidence. Imports don't announce."""
    evaluate_due(project, announce=announce)
    refresh_proposals(project, announce=announce)
    publish_notices(project)


def evaluate_due(project: Project | None = None, *, announce: bool = True) -> None:
    """Only canaries with new evidence, or for which a silence or the window has run out."""
    canaries = Canary.objects.all() if project is None else Canary.objects.filter(project=project)
    for canary in canaries.filter(next_check_at__lte=timezone.now()).for_lists().reverse():
        evaluate_canary(canary, announce=announce)


def evaluate_canary(canary: Canary, *, announce: bool = True, now: datetime | None = None) -> Canary:
    """However many evaluators get here at once, one closes the canary. `now` replays an earlier moment."""
    with transaction.atomic():
        project = Project.objects.lock(canary.project)
        canary = Canary.objects.select_related("modification").get(pk=canary.pk)
        canary.project = project
        if canary.status == Canary.Status.ACTIVE:
            _judge(canary, announce, now or timezone.now())
    if canary.status != Canary.Status.ACTIVE and canary.next_check_at:
        _follow_up(canary)
    return canary


def _judge(canary: Canary, announce: bool, now: datetime) -> None:
    unchanged = ["baseline"] if canary.baseline_is_current else []  # by far its largest field
    canary.status = refresh_canary(canary, now)
    if canary.status != Canary.Status.ACTIVE:
        # It stays due until the follow-up is done, so that a crash between the two loses nothing.
        canary.closed_at = canary.next_check_at = now
        log_decision(
            canary.project, canary.group_id, canary.status, "", canary.verdict_reason, canary.modification, now
        )
        if announce:
            announce_outcome(canary)
    canary.save(update_fields=[field.name for field in Canary._meta.fields[1:] if field.name not in unchanged])


def _follow_up(canary: Canary) -> None:
    if canary.is_open_alert and canary.confidence.canary_auto_revert and canary.modification:
        target = local_target(canary.project, actor="", commit=False)
        reason = "canary_auto_revert is on, and the canary raised an alert"
        revert_override(target, canary.group_id, reason=reason, blacklist=True, override_id=canary.modification.pk)
        canary.refresh_from_db()
    publish_notices(canary.project)
    Canary.objects.filter(pk=canary.pk).update(next_check_at=None)
