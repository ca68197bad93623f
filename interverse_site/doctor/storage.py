"""Where this checkout's records go, and whether that database or server works. No database is created or upgraded."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Max

from canaries.models import Notification
from canaries.notify.notifications import destinations, unusable_destinations
from evidence.db.database import check_it_is_ours, has_database, pending_migrations
from evidence.ingest.projects import projects_of_one_repository
from evidence.models import Project
from hooks.team.client import OlderServer, TokenRefused
from hooks.team.enrolment import Enrolment
from hooks.team.remote import RemoteBackend
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, run
from interverse_site.upkeep import embedded
from signals.base.checkout import Checkout
from signals.base.home import VERSION
from signals.base.notices import read_notices
from signals.base.refusal import Refusal
from signals.base.text import counted

MERGE = "Merge them on the admin's Projects page."


def check_database(servers: Sequence[str]) -> Iterator[Result]:
    if not has_database():
        why = f"this machine reports to {servers[0]}" if servers else "it is created when it is first needed"
        yield Result(OK, f"There is none here: {why}.")
        return
    name = f"{connection.settings_dict['NAME']} ({connection.display_name})"
    try:
        yield _examine(name)
    except Refusal as refusal:
        yield Result(ERROR, str(refusal), "Or name another database in INTERVERSE_DATABASE_URL.")
    except (Error, connection.Database.Error) as error:  # type: ignore[attr-defined]
        connection.close()
        yield Result(ERROR, f"{name} cannot be used: {error}", _remedy(str(error)))


def _examine(name: str) -> Result:
    if connection.vendor == "sqlite" and embedded.is_damaged():
        return Result(ERROR, f"{name} is damaged.", f"{run('restore', 'FILE', '--yes')} with your latest backup.")
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"SET lock_timeout = '{settings.BUSY_SECONDS}s'")
    if pending := pending_migrations():
        check_it_is_ours(set(connection.introspection.table_names()))
        remedy = f"{run('status')}: any command that uses the database applies them."
        return Result(WARNING, f"{name} lacks {counted(len(pending), 'migration')}.", remedy)
    with transaction.atomic():
        projects = list(Project.objects.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    return Result(OK, f"{name} has all its migrations, and holds {counted(len(projects), 'project')}.")


def _remedy(error: str) -> str:
    if "locked" in error or "lock timeout" in error:
        return "End the program that holds a transaction open on it. Events wait in the outbox until then."
    if connection.vendor == "sqlite":
        return "Check that the file and its folder are yours to write, and that the disk has room."
    return "Check that PostgreSQL is running, and the address, login and name in DATABASE_URL."


def check_project(checkout: Checkout, enrolment: Enrolment, *, has_data: bool) -> Iterator[Result]:
    if checkout.git_folder:
        yield _destination(checkout, enrolment)
        yield from _new_origin(checkout, has_data=has_data)
    for twins in projects_of_one_repository() if has_data else []:
        yield Result(WARNING, f"{' and '.join(project.key for project in twins)} are one repository.", MERGE)


def _destination(checkout: Checkout, enrolment: Enrolment) -> Result:
    key = checkout.project_key
    if kept_out := read_notices(key).get("kept_out"):
        return Result(WARNING, kept_out, "Until then nothing is recorded here.")
    if server := enrolment.server_for_command(key):
        return Result(OK, f"{key} reports to {server}.")
    if enrolment.servers() and not enrolment.keeps_out(key):
        team = enrolment.servers()[0]
        remedy = f"{run('install', '--project', checkout.main, '--server', team)}, or with --no-server to keep it so."
        return Result(WARNING, f"{key} is not set up for {team}, so its reviews stay on this machine.", remedy)
    return Result(OK, f"{key} uses this machine's database.")


def _new_origin(checkout: Checkout, *, has_data: bool) -> Iterator[Result]:
    key, origin = checkout.project_key, checkout.origin_key
    if key == origin:
        return
    own = Project.objects.known_as(key) if has_data else None
    other = Project.objects.known_as(origin) if has_data else None
    separate = f"{run('install', '--project', checkout.main, '--separate')} if it is another repository."
    if own and other and own != other:
        yield Result(WARNING, f"This checkout stays in {key}, but its origin is {other.key}.", f"{MERGE} {separate}")
    elif not key.startswith("/"):
        yield Result(NOTE, f"This checkout's origin is now {origin}, and it stays in its project.", separate)


def check_server(server: str, checkout: Checkout | None) -> Iterator[Result]:
    """`checkout` is this one, if it reports to that server."""
    waiting = "Events wait in the outbox until then."
    try:
        answer = RemoteBackend(checkout.project_key if checkout else "", server).call("projects")
    except TokenRefused as refusal:
        again = run("install", "--project", checkout.main if checkout else "DIR", "--server", server)
        yield Result(ERROR, str(refusal), f"{again} with a new token, from `token create NAME` on the server.")
    except OlderServer as refusal:
        yield Result(ERROR, str(refusal), f"Upgrade it to {VERSION} or later. {waiting}")
    except Refusal as refusal:
        yield Result(ERROR, str(refusal), f"Check the address, the network and the server. {waiting}")
    else:
        limit = ", which only sends records" if answer.get("record_only") else ""
        yield Result(OK, f"{server} takes the token {answer['token']}{limit}.")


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
