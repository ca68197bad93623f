from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.pages import add_format_options, print_page
from interverse_site.cli.project_command import ProjectCommand, add_period_options
from interverse_site.cli.quality_text import report_page


class Command(ProjectCommand):
    help = "One page: what reviews cost and got fixed, what is unresolved, and the change most worth making."

    def add_arguments(self, parser: CommandParser) -> None:
        add_period_options(parser)
        self.add_project_option(parser, with_all=True)
        add_format_options(parser)

    def handle(self, *args: Any, project: str | None, markdown: bool, **options: Any) -> None:
        backend = self.place_to_report_on(project, everything=options["all"]).backend
        report = backend.call("report", days=options["days"], source=options["source"])
        if options["json"]:
            self.print_json(report)
        else:
            print_page(self, report_page(report, is_of_one_project=bool(backend.project)), markdown=markdown)
