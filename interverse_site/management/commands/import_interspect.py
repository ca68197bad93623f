import os
from typing import Any

from django.core.management.base import CommandParser

from hooks.wiring.other_plugins import INTERSPECT_DATABASE
from interverse_site.cli.project_command import ProjectCommand
from interverse_site.importing.interspect.importer import InterspectImport
from interverse_site.importing.interspect.tables import open_tables
from interverse_site.importing.progress import progress
from signals.base.checkout import find_checkout
from signals.base.command import add_json_option
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Bring the bash plugin's evidence, overrides and canaries into a project. Running it twice changes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("database", metavar="DB", help=f"usually {INTERSPECT_DATABASE}; it is only read")
        self.add_project_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, database: str, project: str | None, json: bool, **options: Any) -> None:
        with open_tables(database) as tables:
            place = self.place(project)
            self._warn_if_elsewhere(database, place.backend.project)
            importer = InterspectImport(tables, place)
            doing = f"Reading {counted(importer.total, 'row')}"
            with progress(self.console(stderr=True), doing, importer.total) as advance:
                totals = importer.run(advance)
        if json:
            self.print_json(totals.as_json() | {"mended": dict(+importer.mended)})
            return
        self.say_all(totals.lines())
        if mended := [f"{count:,} {what}" for what, count in (+importer.mended).items()]:
            self.say(f"Mended: {', '.join(mended)}.")

    def _warn_if_elsewhere(self, database: str, project: str) -> None:
        path = os.path.realpath(database)
        owner = find_checkout(os.path.dirname(path))
        if path.endswith(INTERSPECT_DATABASE) and owner.git_folder and owner.project_key != project:
            self.warn(f"{database} is in {owner.project_key}, but goes into {project}. --project chooses another.")
