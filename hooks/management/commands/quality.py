from typing import Any

from django.core.management.base import CommandParser

from evidence.spreadsheet import to_csv
from hooks.cli.project_command import ProjectCommand
from hooks.cli.quality_text import QUALITY_COLUMNS, print_quality
from signals.base.refusal import Refusal


class Command(ProjectCommand):
    help = "Show each agent's runs, findings, score and cost. For one agent, also its latest findings."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", nargs="?", metavar="AGENT")
        parser.add_argument("--days", type=int, metavar="N", help="only the last N days (default: all history)")
        self.add_project_option(parser, with_all=True)
        formats = parser.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true", help="print JSON")
        formats.add_argument("--csv", action="store_true", help="print CSV")

    def handle(self, *args: Any, agent: str | None, days: int | None, project: str | None, **options: Any) -> None:
        backend = self.place_to_report_on(project, everything=options["all"]).backend
        report = backend.call("quality", agent=agent, days=days)
        if agent and not report["agents"]:
            period = f" in the last {days} days" if days else ""
            raise Refusal(f"No run of {agent} is recorded{period}. `quality` lists the agents.")
        if options["json"]:
            self.print_json(report)
        elif options["csv"]:
            self.stdout.write(to_csv(QUALITY_COLUMNS, report["agents"]), ending="")
        else:
            print_quality(self, report)
