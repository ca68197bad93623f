"""Where notifications go: mail addresses and apprise URLs from the settings."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.core.mail import EmailMessage

from evidence.wire.records import digest

Sender = Callable[[str, str], None]

# Chat services act on @everyone and <!channel> even in plain text. A zero-width space leaves them only words.
_MENTION = re.compile(r"(?<!\w)@(?=[\w&!])|<(?=!)")


class NotSent(Exception):
    pass


def destinations() -> dict[str, Sender]:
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
