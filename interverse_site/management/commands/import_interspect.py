import os

from hooks.wiring.other_plugins import INTERSPECT_DATABASE
from interverse_site.cli.command import JSON, option
from interverse_site.cli.project_command import PROJECT, ProjectCommand
from interverse_site.importing.interspect import InterspectImport, open_tables
from interverse_site.importing.progress import progress
from signals.base.checkout import find_checkout
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Bring the bash plugin's evidence, overrides and canaries into a project. Running it twice changes nothing."
    arguments = [
        option("database", metavar="DB", help=f"usually {INTERSPECT_DATABASE}; it is only read"),
        PROJECT,
        JSON,
    ]

    def run(self) -> None:
        with open_tables(self.options.database) as tables:
            place, importer = self.place(self.options.project), InterspectImport(tables)
            self._warn_if_elsewhere(self.options.database, place.backend.project)
            doing = f"Reading {counted(importer.total, 'row')}"
            with progress(self.console(stderr=True), doing, importer.total) as advance:
                importer.run(place, advance)
        page, mended = list(importer.totals.lines()), +importer.mended
        if repairs := [f"{count:,} {what}" for what, count in mended.items()]:
            page.append(f"Mended: {', '.join(repairs)}.")
        self.show(importer.totals.as_json() | {"mended": mended}, page)

    def _warn_if_elsewhere(self, database: str, project: str) -> None:
        path = os.path.realpath(database)
        owner = find_checkout(os.path.dirname(path))
        if path.endswith(INTERSPECT_DATABASE) and owner.git_folder and owner.project_key != project:
            self.warn(f"{database} is in {owner.project_key}, but goes into {project}. --project chooses another.")
