"""Which project this checkout is in, and where it reports to."""

from __future__ import annotations

from collections.abc import Iterator

from evidence.ingest.projects import projects_of_one_repository
from evidence.models import Project
from hooks.team.enrolment import Enrolment
from interverse_site.doctor.results import NOTE, OK, WARNING, Result, run
from signals.base.checkout import Checkout

MERGE = "Merge them on the admin's Projects page."


def check_project(checkout: Checkout, enrolment: Enrolment, *, has_data: bool) -> Iterator[Result]:
    if checkout.git_folder:
        yield _destination(checkout, enrolment)
        yield from _new_origin(checkout, has_data=has_data)
    for twins in projects_of_one_repository() if has_data else []:
        yield Result(WARNING, f"{' and '.join(project.key for project in twins)} are one repository.", MERGE)


def _destination(checkout: Checkout, enrolment: Enrolment) -> Result:
    key = checkout.project_key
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
