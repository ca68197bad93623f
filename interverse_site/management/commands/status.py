from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.project_command import ProjectCommand
from interverse_site.cli.status_text import status_lines
from signals.base.command import add_json_option


class Command(ProjectCommand):
    help = "Show the canaries with their progress and figures, and what to do next."

    def add_arguments(self, parser: CommandParser) -> None:
        self.add_project_option(parser, with_all=True)
        parser.add_argument("--source", type=str.lower, choices=("local", "ci"), help="only canaries of such sessions")
        add_json_option(parser)

    def handle(self, *args: Any, project: str | None, json: bool, source: str | None = None, **options: Any) -> None:
        backend = self.place_to_report_on(project, everything=options["all"]).backend
        report = backend.call("status")
        if source:
            report["canaries"] = [each for each in report["canaries"] if each["source"] == source]
        for warning in report["warnings"]:
            self.warn(warning)
        if json:
            self.print_json(report)
            return
        self.say_all(status_lines(report, name_projects=bool(project) or not backend.project, source=source))
