"""The base of commands that work on one project: which it is, where its data is, and who is asking."""

import getpass
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from canaries import git
from canaries.ledger import main_routing_file
from canaries.notify.notifications import send_notifications
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import note_base_branch, survey
from evidence.db.database import has_database, prepare_database
from evidence.ingest.projects import key_of_project_named, project_for
from evidence.models import Source
from evidence.project_files import CONFIDENCE_FILE
from evidence.wire.fields import Record
from hooks.api.backend import Backend, Unavailable
from hooks.backends import backend_for
from hooks.queue import outbox
from hooks.team.enrolment import Enrolment
from interverse_site.cli.command import SiteCommand, flag, option
from signals.base.checkout import Checkout, find_checkout, project_name
from signals.base.home import CODE_ROOT, is_ci
from signals.base.notices import read_notices
from signals.base.refusal import Refusal

SURVEY_SECONDS = 2
PROJECT = option("--project", metavar="DIR", help="a checkout, or a project's name (default: this folder)")
ALL = flag("--all", "every project")
DAYS = option("--days", type=int, metavar="N", help="only the last N days (default: all history)")
SOURCE = option("--source", type=str.lower, choices=Source.values, help="only people's sessions, CI's or bots'")


class Place(NamedTuple):
    backend: Backend
    file: RoutingFile | None  # None for a project given by name, or for all projects


class ProjectCommand(SiteCommand):
    def execute(self, *args: Any, **options: Any) -> Any:
        """With no server running, nobody else would send what a command's evaluation has to announce."""
        self._has_used_database = False
        output = super().execute(*args, **options)
        if self._has_used_database:
            self.stdout.flush()
            send_notifications()
        return output

    @cached_property
    def backend(self) -> Backend:
        """Of the projects that --project and --all choose for a report."""
        return self.place_to_report_on(self.options.project, everything=self.options.all).backend

    @property
    def is_elsewhere(self) -> bool:
        """Whether a command that the report suggests must name its project."""
        return bool(self.options.project) or not self.backend.project

    def place(self, given: str | None, *, is_for_report: bool = False, may_be_new: bool = True) -> Place:
        """Without `may_be_new`, a folder that is plainly no project is refused, lest it become one."""
        if given and not os.path.isdir(given):
            backend = self._connect(*project_named(given))
            return Place(backend, None if backend.server else main_routing_file(project_for(backend.project)))
        checkout, enrolment = find_checkout(given or "."), Enrolment.load()
        project, server = checkout.project_key, enrolment.server_for_command(checkout.project_key)
        if not (may_be_new or given or server) and is_nowhere(checkout):
            raise Refusal(f"{checkout.root} is not a project. Run this in one, or name one with --project.")
        if not server and not enrolment.keeps_out(project) and (team := server_in_place_of_database(enrolment)):
            problem = (
                f"{project_name(project)} is not set up for {team}, and this machine has no database of its own. "
                f"`install --project {checkout.root}` with `--server {team}` or `--no-server` chooses between them."
            )
            if is_for_report:
                raise Refusal(problem)
            self.warn(f"{problem} For now, it gets a database here.")
        if not is_for_report:
            checkout.remember()
        return Place(self._connect(project, server, checkout.root), RoutingFile(checkout.root))

    def place_to_report_on(self, given: str | None, *, everything: bool = False) -> Place:
        """Outside any project, and in Interverse's own clone, a report covers all projects."""
        here = find_checkout(".")
        if everything or (not given and is_nowhere(here)):
            enrolment = Enrolment.load()
            server = enrolment.server_for_command(here.project_key) or server_in_place_of_database(enrolment)
            if others := [other for other in enrolment.servers() if other != server]:
                self.warn(f"Projects that report to {', '.join(others)} are left out. Ask in one of their checkouts.")
            return Place(self._connect("", server), None)
        place = self.place(given, is_for_report=True)
        if records := survey_if_known(place.backend.project, place.file):
            place.backend.store(records)
        if kept_out := read_notices(place.backend.project).get("kept_out"):
            self.warn(kept_out)
        return place

    def send_or_keep(
        self, backend: Backend, records: Sequence[Record], root: str = "", bead_env: dict[str, str] | None = None
    ) -> Record | None:
        """None if the records must wait in the outbox. A rejected record is refused."""
        parcel = outbox.Parcel(backend.project, backend.server, list(records), root, bead_env)
        try:
            if backend.server and parcel.lane in outbox.lanes():
                backend.notices()  # to name the cause, if the server is it
                raise Unavailable("The project's earlier records, which this may refer to, are still on their way.")
            answer = backend.send(records)
        except Unavailable as error:
            outbox.post_from_command(parcel)
            self.warn(f"{str(error).rstrip('.')}. It is kept, and will be stored when it can be.")
            return None
        if answer["rejected"]:
            raise Refusal(answer["rejected"][0]["reason"])
        return answer

    def _connect(self, project: str, server: str, folder: str = ".") -> Backend:
        self._has_used_database = not server
        return backend_for(project, server, current_user(folder) if project else "", folder)


def use_own_database(command: str) -> None:
    """For commands that work on this machine's database, which a team's laptop does not have."""
    if server := server_in_place_of_database(Enrolment.load()):
        raise Refusal(f"This machine reports to {server} and has no database of its own. Run `{command}` there.")
    prepare_database()


def current_user(folder: str = ".") -> str:
    try:
        return git.user_name(folder) or getpass.getuser()
    except (KeyError, OSError):
        return "the command line"


def survey_if_known(project: str, file: RoutingFile | None) -> list[Record]:
    """Records of the checkout's files, which may have been edited by hand. Empty for a folder that is no project."""
    if file and is_ci():  # its checkout is often of an unmerged change
        note_base_branch(file)
    if file is None or is_ci() or not _is_known(project, file):
        return []
    try:
        with file.locked(SURVEY_SECONDS):
            return survey(file)
    except OSError:
        return []  # whoever holds the lock reports the file


def is_nowhere(checkout: Checkout) -> bool:
    """Whether it is plainly no project: outside any repository, or Interverse's own clone, and never used."""
    is_unlikely = not checkout.git_folder or checkout.root == os.path.realpath(CODE_ROOT)
    return is_unlikely and not _is_known(checkout.project_key, RoutingFile(checkout.root))


def _is_known(project: str, file: RoutingFile) -> bool:
    return (
        bool(read_notices(project))
        or os.path.exists(file.path)
        or os.path.exists(os.path.join(file.root, CONFIDENCE_FILE))
    )


def server_in_place_of_database(enrolment: Enrolment) -> str:
    """The server of a machine that has no database of its own; empty on any other."""
    return "" if has_database() else next(iter(enrolment.servers()), "")


def project_named(name: str) -> tuple[str, str]:
    """Its key and its server. Each server is asked for its list, so that none hears the name of another's project."""
    enrolment = Enrolment.load()
    sources = enrolment.servers() + ([] if server_in_place_of_database(enrolment) else [""])
    projects: dict[str, Record] = {}
    outages = []
    for server in sources:
        try:
            listed = backend_for("", server).call("projects")["projects"]
        except Unavailable as error:
            outages.append(error)
        else:
            projects = {project["key"]: project | {"server": server} for project in listed} | projects
    try:
        key = key_of_project_named(name, projects.values())
    except Refusal as refusal:
        raise (outages[0] if outages else refusal) from None  # the project may be on the server that is away
    if enrolment.keeps_out(key):
        return key, ""
    return key, enrolment.server_of(key) or projects[key]["server"]
