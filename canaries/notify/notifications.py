"""Tells the team of alerts, outcomes and proposals: stored with the change, sent after it, retried until sent."""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import F
from django.utils import timezone

from canaries.models import Canary, Notification, Proposal
from canaries.watch.outcome import subject_of
from evidence.models import Project
from evidence.wire.records import digest
from evidence.wire.redaction import clean_text
from signals.base.log import log_warning
from signals.base.text import printable

# Also the time for which a sender holds its claim, so it is longer than any send.
FIRST_RETRY = timedelta(minutes=2)
LONGEST_RETRY = timedelta(hours=6)
GIVE_UP_AFTER = timedelta(days=7)
# Chat services act on @everyone and <!channel> even in plain text. A zero-width space leaves them only words.
_MENTION = re.compile(r"(?<!\w)@(?=[\w&!])|<(?=!)")


class NotSent(Exception):
    pass


def announce_outcome(canary: Canary) -> None:
    subject = f"canary for {canary.group_id}: {canary.get_status_display()}"
    body = " ".join([f"This canary watched {subject_of(canary)}.", canary.verdict_reason, *_what_follows(canary)])
    _store(canary.project, f"canary:{canary.pk}:{canary.status}", subject, body, f"/canaries/{canary.pk}/")


def announce_proposal(proposal: Proposal) -> None:
    body = f"{proposal.reason} {proposal.preview['saves']} {proposal.preview['loses']}"
    _store(proposal.project, f"proposal:{proposal.pk}", str(proposal), body, f"/proposals/{proposal.pk}/")


def send_notifications() -> None:
    """Call it outside any transaction. Any number of processes may: each message is claimed by one."""
    failed = set()
    due = Notification.objects.filter(next_attempt_at__lte=timezone.now(), destination__in=list(destinations()))
    for notification in due.order_by("id"):
        if notification.destination not in failed and _claim(notification) and not _send(notification):
            failed.add(notification.destination)


def _what_follows(canary: Canary) -> list[str]:
    if canary.status != Canary.Status.ALERT:
        return []
    if canary.is_observed:
        return ["Interverse did not make this change, and has nothing to revert."]
    if canary.reverts_by_itself:
        return ["The override is reverted automatically."]
    if canary.confidence.canary_auto_revert:
        return ["The override cannot explain the alert, so it is not reverted automatically."]
    return []


def _store(project: Project, topic: str, subject: str, body: str, page: str) -> None:
    message = {
        "subject": printable(f"[Interverse] {project}: {subject}", 300),
        "body": f"{body}\n\n{settings.INTERVERSE_URL}{page}\n",
        "next_attempt_at": timezone.now(),
    }
    rows = [Notification(project=project, topic=topic, destination=name, **message) for name in destinations()]
    Notification.objects.bulk_create(rows, ignore_conflicts=True)


def _claim(notification: Notification) -> bool:
    now = timezone.now()
    pause = min(FIRST_RETRY * 2 ** min(notification.attempts, 10), LONGEST_RETRY)
    retry = now + pause if now - notification.created_at < GIVE_UP_AFTER else None
    unclaimed = Notification.objects.filter(pk=notification.pk, attempts=notification.attempts, sent_at=None)
    return bool(unclaimed.update(attempts=F("attempts") + 1, next_attempt_at=retry))


def _send(notification: Notification) -> bool:
    row = Notification.objects.filter(pk=notification.pk)
    try:
        destinations()[notification.destination](notification.subject, notification.body)
    except Exception as error:  # mail backends and apprise's services raise what they like
        problem = clean_text(f"{type(error).__name__}: {error}", 500)
        row.update(last_error=problem)
        log_warning(f"A notification to {notification.destination} was not sent: {problem}")
        return False
    row.update(sent_at=timezone.now(), next_attempt_at=None, last_error="")
    return True


def destinations() -> dict[str, Callable[[str, str], None]]:
    """By a name that is safe to store and show."""
    return {
        **{f"mail to {address}": partial(_mail, address) for address in settings.INTERVERSE_NOTIFY_EMAILS},
        **{_name_of(url): partial(_post, url) for url in settings.INTERVERSE_NOTIFY_URLS},
    }


def unusable_destinations() -> list[str]:
    """Those that are no address or URL at all. Only sending shows whether the others work."""
    addresses = [f"mail to {address}" for address in settings.INTERVERSE_NOTIFY_EMAILS if "@" not in address[1:-1]]
    return addresses + [_name_of(url) for url in settings.INTERVERSE_NOTIFY_URLS if "://" not in url]


def _name_of(url: str) -> str:
    scheme = re.match(r"(\w{1,20})://", url)
    return f"{scheme[1] if scheme else 'malformed'} URL {digest(url)[:8]}"


def _mail(address: str, subject: str, body: str) -> None:
    EmailMessage(subject, body, to=[address], headers={"Auto-Submitted": "auto-generated"}).send()


def _post(url: str, subject: str, body: str) -> None:
    try:
        import apprise
    except ImportError:
        raise NotSent("apprise is not installed; install Interverse with its `notify` extra") from None
    service = apprise.Apprise()
    if not service.add(url):
        raise NotSent("apprise does not understand this entry of INTERVERSE_NOTIFY_URLS")
    subject, body = (_MENTION.sub("\\g<0>\u200b", text) for text in (subject, body))
    if not service.notify(title=subject, body=body, body_format=apprise.NotifyFormat.TEXT):
        raise NotSent("the service refused the message or could not be reached")
