from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from hooks.wiring.installer import existing_folder
from interverse_site.cli.project_command import ProjectCommand
from interverse_site.doctor.examination import examine
from interverse_site.doctor.results import ERROR, WARNING
from signals.base.command import add_json_option
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Check the installation, and give a remedy for each problem. Exits 1 if something is not working."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", type=Path, metavar="DIR", help="the checkout to check (default: this folder)")
        add_json_option(parser)

    def handle(self, *args: Any, project: Path | None, json: bool, **options: Any) -> None:
        folder = str(existing_folder(project)) if project else None
        place = cache(lambda: self.place_to_report_on(folder))
        results = examine(folder or ".", lambda operation: place().backend.call(operation))
        levels = Counter(result.level for _, result in results)
        if json:
            checks = [{"check": name, **result._asdict()} for name, result in results]
            self.print_json({"ok": not levels[ERROR], "checks": checks})
        else:
            for name, (level, message, remedy) in results:
                self.say(f"[{level.upper() if level == ERROR else level}] {name}: {message}")
                self.say_all([f"    {remedy}"] if remedy else [])
            self.say_all(["", f"{counted(levels[ERROR], 'error')}, {counted(levels[WARNING], 'warning')}."])
        if levels[ERROR]:
            raise SystemExit(1)
