"""The base of commands that work on one project, wherever its data is."""

from __future__ import annotations

import getpass
import os
from collections.abc import Sequence
from dataclasses import dataclass

from django.core.management.base import CommandParser

from canaries import git
from canaries.ledger import main_routing_file
from canaries.routing_file import RoutingFile
from canaries.survey import survey
from evidence.database import has_database, prepare_database
from evidence.fields import Record
from evidence.project_files import CONFIDENCE_FILE
from evidence.projects import key_of_project_named, project_for
from hooks import outbox
from hooks.backends import Backend, Unavailable, backend_for
from hooks.team.enrolment import Enrolment
from signals.checkout import find_checkout
from signals.command import InterverseCommand
from signals.home import CODE_ROOT
from signals.notices import read_notices
from signals.refusal import Refusal

SURVEY_SECONDS = 2


@dataclass(frozen=True)
class Place:
    backend: Backend
    file: RoutingFile | None  # None for a project given by name, or for all projects


class ProjectCommand(InterverseCommand):
    def add_project_option(self, parser: CommandParser, *, with_all: bool = False) -> None:
        parser.add_argument("--project", metavar="DIR", help="a checkout, or a project's name (default: this folder)")
        if with_all:
            parser.add_argument("--all", action="store_true", help="every project")

    def place(self, given: str | None) -> Place:
        if given and not os.path.isdir(given):
            return _place_by_name(given)
        checkout = find_checkout(given or ".")
        return Place(connect(checkout.project_key, checkout.root), RoutingFile(checkout.root))

    def place_to_report_on(self, given: str | None, *, everything: bool = False) -> Place:
        """Outside any project, and in Interverse's own clone, a report covers all projects."""
        here = find_checkout(".")
        is_nowhere = not here.git_folder or here.root == os.path.realpath(CODE_ROOT)
        if everything or (not given and is_nowhere and not _is_known(here.project_key, RoutingFile(here.root))):
            return Place(backend_for("", Enrolment.load().server_for_command(here.project_key)), None)
        place = self.place(given)
        if records := survey_if_known(place.backend.project, place.file):
            place.backend.store(records)
        return place

    def send_or_keep(
        self, backend: Backend, records: Sequence[Record], root: str = "", bead_env: dict[str, str] | None = None
    ) -> Record | None:
        """None if the records must wait in the outbox. A rejected record is refused."""
        try:
            answer = backend.send(records)
        except Unavailable as error:
            outbox.post(outbox.Parcel(backend.project, backend.server, list(records), root, bead_env))
            self.warn(f"{error}. It is kept, and will be stored when it can be.")
            return None
        if answer["rejected"]:
            raise Refusal(answer["rejected"][0]["reason"])
        return answer


def connect(project: str, folder: str = ".") -> Backend:
    return backend_for(project, Enrolment.load().server_for_command(project), current_user(folder))


def use_own_database(command: str) -> None:
    """For commands that work on this machine's database, which a team's laptop does not have."""
    if (servers := Enrolment.load().servers()) and not has_database():
        raise Refusal(f"This machine reports to {servers[0]} and has no database of its own. Run `{command}` there.")
    prepare_database()


def current_user(folder: str = ".") -> str:
    try:
        return git.user_name(folder) or getpass.getuser()
    except (KeyError, OSError):
        return "the command line"


def survey_if_known(project: str, file: RoutingFile | None) -> list[Record]:
    """Takes in hand edits, without making a project of every folder that a command is run in."""
    if file is None or not _is_known(project, file):
        return []
    try:
        with file.locked(SURVEY_SECONDS):
            return survey(file)
    except OSError:
        return []  # whoever holds the lock reports the file


def _is_known(project: str, file: RoutingFile) -> bool:
    return (
        bool(read_notices(project))
        or os.path.exists(file.path)
        or os.path.exists(os.path.join(file.root, CONFIDENCE_FILE))
    )


def _place_by_name(name: str) -> Place:
    backend = connect(key_of_project_named(name, connect("").call("projects")["projects"]))
    if backend.server:
        return Place(backend, None)
    return Place(backend, main_routing_file(project_for(backend.project)))
