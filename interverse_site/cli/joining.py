"""`install --server` and `install --no-server`: which of this laptop's projects report to the team."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from getpass import getpass
from pathlib import Path

from evidence.db.database import has_database, prepare_database
from evidence.ingest.projects import release_origin
from evidence.models import Project
from evidence.project_labels import labels_for
from evidence.transcripts.session import read_start
from hooks.fast.alerts import end_trouble
from hooks.pipeline.worker import LOCK_SECONDS
from hooks.queue import outbox
from hooks.queue.spool import worker_lock
from hooks.team.client import check_server_url, request
from hooks.team.enrolment import EVERY_PROJECT, Enrolment, server_url
from hooks.team.remote import RemoteBackend
from signals.base.checkout import Checkout, find_checkout, project_name, remember_project, remembered_projects
from signals.base.home import client_config_path
from signals.base.notices import write_notices
from signals.base.refusal import Refusal


def join_team(server: str, checkout: Checkout | None, agrees: Callable[[list[str]], bool]) -> list[str]:
    """Checks the connection first, and changes nothing if it fails. Returns the lines to print.

    Before the whole machine is enrolled, `agrees` is given the lines that say what that would send.
    """
    enrolment = Enrolment.load()
    if not (server := server_url(server) or enrolment.server_in_settings):
        raise Refusal("Name the server: `install --project DIR --server https://reviews.example.com`.")
    check_server_url(server)
    project = _key_for_team(checkout, enrolment) if checkout else None
    token = _token(enrolment, server, project)
    answer = request(server, token, "projects", {"project": project or ""})
    bound = answer["token_projects"]
    enrols_everything = not (project or bound or enrolment.enrolled_with(server))
    if enrols_everything and not agrees(_what_would_be_sent(enrolment, server)):
        raise Refusal("Nothing was enrolled, and nothing was changed. To enrol them all unasked, add --yes.")
    with _changing(project) as enrolment:
        for key in [project] if project else _projects_of_machine(enrolment, server, bound):
            enrolment.enrol(key, server, token)
    if project and checkout and checkout.git_folder:
        remember_project(checkout.common_folder, project)
    lines = [f"Connected to {server} with the token {answer['token']}.", _scope(enrolment.enrolled_with(server))]
    if enrolment.server_in_settings not in ("", server):
        lines.append("INTERVERSE_SERVER names another server. Unset it, or sessions that have it will report there.")
    return lines


def leave_team(project: str | None) -> str:
    with _changing(project, is_leaving=True) as enrolment:
        enrolment.withdraw(project)
    if project:
        return f"{project_name(project)} reports to no server, and uses this machine's own database."
    if enrolment.server_in_settings:
        return "This machine is no longer enrolled, but INTERVERSE_SERVER still names a server. Unset it too."
    return "This machine is enrolled with no server, and uses its own database."


def _key_for_team(checkout: Checkout, enrolment: Enrolment) -> str:
    """A checkout that began without an origin is known here by its path, which would mean nothing to the team."""
    key, origin = checkout.project_key, checkout.origin_key
    is_with_a_team = key in enrolment.enrolled and not enrolment.keeps_out(key)
    return origin if key.startswith("/") and not is_with_a_team else key


def separate(checkout: Checkout) -> str:
    """Takes a checkout out of the project that it has been kept in, and into that of its present origin."""
    key, origin = checkout.project_key, checkout.origin_key
    if key == origin:
        return f"{checkout.root} is already in the project of its origin, {origin}."
    if server := Enrolment.load().server_for_command(key):
        RemoteBackend(key, server, folder=checkout.root).call("notices", separate=True)
    elif has_database():
        prepare_database()
        release_origin(key, origin)
        if not Project.objects.known_as(origin):
            write_notices(origin, {})
    remember_project(checkout.common_folder, origin)
    return f"{checkout.root} is now in the project {origin}. Its history so far stays with {key}."


def _what_would_be_sent(enrolment: Enrolment, server: str) -> list[str]:
    projects = [key for key in _projects_here() if key not in enrolment.enrolled and not enrolment.keeps_out(key)]
    lines = [f"This enrols every project on this machine with {server}, private ones too, and any that you open later."]
    if projects:
        lines.append("So far these are:")
        lines += [f"  {key}" for key in projects]
    return [*lines, f"To enrol one alone: install --project DIR --server {server}"]


@contextmanager
def _changing(project: str | None, *, is_leaving: bool = False) -> Iterator[Enrolment]:
    """What still waits for a server follows its project, to the new address or to this machine's database."""
    with worker_lock(LOCK_SECONDS):
        enrolment = Enrolment.load()
        yield enrolment
        enrolment.save()
        for path, parcel in outbox.parcels():
            is_stranded = parcel.project == project if project else parcel.server not in enrolment.servers()
            server = enrolment.server_of(parcel.project)
            if parcel.server not in ("", server) and is_stranded and (server or is_leaving):
                outbox.repost(path, replace(parcel, server=server))
    end_trouble(project)


def _projects_of_machine(enrolment: Enrolment, server: str, bound: list[str]) -> list[str]:
    """A new token does not widen an enrolment that was made project by project."""
    if not bound:
        return enrolment.enrolled_with(server) or [EVERY_PROJECT]
    if EVERY_PROJECT in enrolment.enrolled_with(server):
        del enrolment.enrolled[EVERY_PROJECT]
    return [key for key in bound if not enrolment.keeps_out(key)]


def _scope(projects: list[str]) -> str:
    if EVERY_PROJECT in projects:
        return "Every project on this machine now reports to it. `install --project DIR --no-server` keeps one out."
    labels = labels_for({key: project_name(key) for key in projects})
    names = ", ".join(labels[key] or project_name(key) for key in projects) or "none"
    return f"Only these projects report to it: {names}. `install --project DIR --server URL` adds one."


def _token(enrolment: Enrolment, server: str, project: str | None) -> str:
    """Never from an argument, which other users of the machine could read."""
    token = os.environ.get("INTERVERSE_TOKEN", "").strip()
    if not token and sys.stdin.isatty():
        token = getpass(f"Token for {server}: ").strip()
    if token := token or next(iter(enrolment.tokens(server, project or "")), ""):
        return token
    raise Refusal("There is no token. Set INTERVERSE_TOKEN to one made on the server with `token create NAME`.")


def _projects_here() -> list[str]:
    keys = set(remembered_projects())
    if (current := find_checkout(".")).git_folder:
        keys.add(current.project_key)
    for folder in Path(client_config_path("projects")).glob("*/"):
        for transcript in folder.glob("*.jsonl"):
            if (started_in := read_start(str(transcript)).folder) and started_in.isprintable():
                keys.add(find_checkout(started_in).project_key)
                break  # the transcripts of one folder all start in the same place
    return sorted(keys)
