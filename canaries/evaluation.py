"""Evaluates canaries, and acts on their outcomes."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from canaries.deciding.decisions import NewerOverride, log_decision
from canaries.deciding.proposals import refresh_proposals
from canaries.ledger import local_target
from canaries.models import Canary
from canaries.notify.notices import publish_notices
from canaries.notify.notifications import announce_outcome
from canaries.overrides import revert_override
from canaries.watch.observed import is_still_in_use, observe_changes
from canaries.watch.watching import refresh_canary
from evidence.models import Project
from evidence.wire.fields import Record

# An observed canary that was decided by a session older than this is history, however it arrived.
NEWS_FOR = timedelta(days=7)


def evaluate_all() -> None:
    """For cron. It evaluates every active canary from its baseline on, due or not."""
    Canary.objects.make_due()
    for project in Project.objects.all():
        evaluate_project(project)


def evaluate_project(project: Project, *, announce: bool = True) -> Record:
    """What follows any change to a project's evidence. Imports don't announce. Returns the project's notices."""
    observe_changes(project)
    evaluate_due(project, announce=announce)
    refresh_proposals(project, announce=announce)
    return publish_notices(project)


def evaluate_due(project: Project | None = None, *, announce: bool = True) -> None:
    """Only canaries with new evidence, or for which a silence or the window has run out."""
    canaries = Canary.objects.all() if project is None else Canary.objects.filter(project=project)
    evaluate_each(canaries.filter(next_check_at__lte=timezone.now()), announce=announce)


def evaluate_each(canaries: QuerySet[Canary], *, announce: bool) -> None:
    oldest_first = canaries.order_by("applied_at", "id")
    for canary in oldest_first.select_related("project").only("project"):  # the rest is read under the lock
        evaluate_canary(canary, announce=announce)


def evaluate_canary(canary: Canary, *, announce: bool = True, now: datetime | None = None) -> Canary:
    """However many evaluators get here at once, one closes the canary. `now` replays an earlier moment."""
    with canary.project.locked() as project:
        canary = Canary.objects.select_related("modification").get(pk=canary.pk)
        canary.project = project
        if canary.status == Canary.Status.ACTIVE:
            _judge(canary, announce, now or timezone.now())
    if canary.status != Canary.Status.ACTIVE and canary.next_check_at:
        _follow_up(canary)
    return canary


def _judge(canary: Canary, announce: bool, now: datetime) -> None:
    baseline = canary.baseline
    canary.status = refresh_canary(canary, now)
    skipped = ["id", "baseline"] if canary.baseline is baseline else ["id"]  # it is by far the largest field
    if canary.status != Canary.Status.ACTIVE:
        _close(canary, announce, now)
    canary.save(update_fields=[field.name for field in Canary._meta.fields if field.name not in skipped])


def _close(canary: Canary, announce: bool, now: datetime) -> None:
    # It stays due until the follow-up is done, so that a crash between the two loses nothing.
    canary.closed_at = canary.next_check_at = now
    if canary.is_observed:
        _close_observed(canary, announce, now)
        if canary.status != Canary.Status.ALERT:
            return
    reason, at = canary.verdict_reason, canary.closed_at
    log_decision(canary.project, canary.group_id, canary.status, "", reason, canary.modification, at)
    if announce and not canary.is_history:
        announce_outcome(canary)


def _close_observed(canary: Canary, announce: bool, now: datetime) -> None:
    """Nobody asked for this canary, so only a fresh alert is news. An old one stays open while its version runs."""
    decided_at = canary.samples.order_by("ts").values_list("ts", flat=True).last() or canary.applied_at
    canary.is_history = not announce or now - decided_at > NEWS_FOR
    if canary.is_history or canary.status != Canary.Status.ALERT:
        canary.reported_status = canary.status
    if canary.is_history:
        canary.closed_at = decided_at
        if canary.is_open_alert and not is_still_in_use(canary):
            canary.acknowledged_at = now


def _follow_up(canary: Canary) -> None:
    if canary.reverts_by_itself:
        target = local_target(canary.project, actor="", commit=False)
        reason = "canary_auto_revert is on, and the canary raised an alert"
        # The blacklist bars every kind, which is too much after a gentler one.
        blacklist = canary.is_exclusion
        with suppress(NewerOverride):
            revert_override(
                target, canary.group_id, reason=reason, blacklist=blacklist, override_id=canary.modification_id
            )
        canary.refresh_from_db()
    publish_notices(canary.project)
    Canary.objects.filter(pk=canary.pk).update(next_check_at=None)
