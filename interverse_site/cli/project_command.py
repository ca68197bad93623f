"""The base of commands that work on one project, wherever its data is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.management.base import CommandParser

from canaries.ledger import main_routing_file
from canaries.notify.notifications import send_notifications
from canaries.routing.routing_file import RoutingFile
from evidence.ingest.projects import project_for
from evidence.models import Source
from evidence.wire.fields import Record
from hooks.api.backend import Backend, Unavailable
from hooks.backends import backend_for
from hooks.queue import outbox
from hooks.team.enrolment import Enrolment
from interverse_site.cli.lookups import (
    current_user,
    is_nowhere,
    project_named,
    server_in_place_of_database,
    survey_if_known,
)
from signals.base.checkout import find_checkout, project_name
from signals.base.command import InterverseCommand
from signals.base.notices import read_notices
from signals.base.refusal import Refusal


@dataclass(frozen=True)
class Place:
    backend: Backend
    file: RoutingFile | None  # None for a project given by name, or for all projects


def add_period_options(parser: CommandParser) -> None:
    parser.add_argument("--days", type=int, metavar="N", help="only the last N days (default: all history)")
    parser.add_argument("--source", type=str.lower, choices=Source.values, help="only people's sessions, or only CI's")


class ProjectCommand(InterverseCommand):
    def execute(self, *args: Any, **options: Any) -> Any:
        """With no server running, nobody else would send what a command's evaluation has to announce."""
        self._has_used_database = False
        output = super().execute(*args, **options)
        if self._has_used_database:
            self.stdout.flush()
            send_notifications()
        return output

    def add_project_option(self, parser: CommandParser, *, with_all: bool = False) -> None:
        parser.add_argument("--project", metavar="DIR", help="a checkout, or a project's name (default: this folder)")
        if with_all:
            parser.add_argument("--all", action="store_true", help="every project")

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
