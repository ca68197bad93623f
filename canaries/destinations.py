"""Where notifications go: mail addresses and apprise URLs from the settings."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.core.mail import send_mail

from evidence.records import digest

Sender = Callable[[str, str], None]


class NotSent(Exception):
    pass


def destinations() -> dict[str, Sender]:
    """By a name that is safe to store and show."""
    return {
        **{f"mail to {address}": partial(_mail, address) for address in settings.INTERVERSE_NOTIFY_EMAILS},
        **{
            f"{url.partition(':')[0][:20]} URL {digest(url)[:8]}": partial(_post, url)
            for url in settings.INTERVERSE_NOTIFY_URLS
        },
    }


def _mail(address: str, subject: str, body: str) -> None:
    send_mail(subject, body, None, [address])


def _post(url: str, subject: str, body: str) -> None:
    try:
        import apprise
    except ImportError:
        raise NotSent("apprise is not installed; install Interverse with its `notify` extra") from None
    service = apprise.Apprise()
    if not service.add(url):
        raise NotSent("apprise does not understand this entry of INTERVERSE_NOTIFY_URLS")
    if not service.notify(title=subject, body=body, body_format=apprise.NotifyFormat.TEXT):
        raise NotSent("the service refused the message or could not be reached")
