"""Whether the team's server takes this laptop's token, and whether notifications get through."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.util import find_spec

from django.conf import settings
from django.db.models import Max

from canaries.models import Notification
from canaries.notify.destinations import destinations, unusable_destinations
from hooks.queue.outbox import HELD
from hooks.queue.spool import waiting
from hooks.team.client import TokenRefused
from hooks.team.enrolment import Enrolment
from hooks.team.remote import RemoteBackend
from interverse_site.doctor.results import ERROR, OK, WARNING, Result, run
from signals.base.checkout import Checkout
from signals.base.refusal import Refusal
from signals.base.text import counted


def check_servers(enrolment: Enrolment, checkout: Checkout) -> Iterator[Result]:
    own = enrolment.server_for_command(checkout.project_key) if checkout.git_folder else ""
    for server in enrolment.servers():
        try:
            backend = RemoteBackend(checkout.project_key if server == own else "", server)
            answer = backend.call("projects")
        except TokenRefused as refusal:
            again = run("install", "--project", checkout.main if server == own else "DIR", "--server", server)
            remedy = f"{again} with a new token, from `token create NAME` on the server."
            yield Result(ERROR, str(refusal), remedy)
        except Refusal as refusal:
            remedy = "Check the address, the network and that the server runs. Events wait in the outbox until then."
            yield Result(ERROR, str(refusal), remedy)
        else:
            limit = ", which only sends records" if answer.get("record_only") else ""
            yield Result(OK, f"{server} takes the token {answer['token']}{limit}.")
            if backend.is_older:
                held = counted(len(waiting(HELD)), "file")
                message = f"{server} runs an older Interverse. What it cannot store is kept here, in {held} so far."
                yield Result(WARNING, message, "Upgrade the server. They are then sent by themselves.")


def check_notifications(*, has_data: bool) -> Iterator[Result]:
    if settings.INTERVERSE_NOTIFY_URLS and find_spec("apprise") is None:
        remedy = "Install Interverse with its `notify` extra."
        yield Result(ERROR, "INTERVERSE_NOTIFY_URLS needs apprise, which is not installed.", remedy)
    for name in unusable_destinations():
        yield Result(ERROR, f"{name} cannot be used.", "Mend it in INTERVERSE_NOTIFY_EMAILS or INTERVERSE_NOTIFY_URLS.")
    if has_data:
        yield from map(_deliveries, destinations())


def _deliveries(destination: str) -> Result:
    """Failures from before the last success are over."""
    own = Notification.objects.filter(destination=destination)
    failed = own.filter(sent_at=None).exclude(last_error="").order_by("id")
    if last_sent := own.aggregate(last=Max("sent_at"))["last"]:
        failed = failed.exclude(next_attempt_at=None, created_at__lt=last_sent)
    if (latest := failed.last()) is None:
        return Result(OK, f"{destination}: {'none has failed' if last_sent else 'nothing sent yet'}.")
    names = "INTERVERSE_EMAIL_URL" if destination.startswith("mail to") else "INTERVERSE_NOTIFY_URLS"
    level, state = WARNING, "still being tried"
    if failed.filter(next_attempt_at=None).exists():
        level, state = ERROR, "given up"
    message = f"{destination}: {counted(failed.count(), 'message')} not sent, and {state}. {latest.last_error}"
    return Result(level, message, f"Check {names}, then restart the server.")
