from typing import Any

from django.core.management.base import CommandParser

from evidence.quality_columns import QUALITY_COLUMNS, SPLITS
from evidence.spreadsheet import to_csv
from interverse_site.cli.pages import add_format_options, print_page
from interverse_site.cli.project_command import ProjectCommand, add_period_options
from interverse_site.cli.quality_text import quality_page
from signals.base.refusal import Refusal


class Command(ProjectCommand):
    help = "Show each reviewer's runs, findings, score, cost and advice. For one reviewer, also its latest findings."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", nargs="?", metavar="AGENT")
        add_period_options(parser)
        parser.add_argument(
            "--by",
            action="append",
            choices=SPLITS,
            type=_split_named,
            help="a row for each model, or each version of a reviewer's prompt; may be given twice",
        )
        self.add_project_option(parser, with_all=True)
        add_format_options(parser, with_csv=True)

    def handle(self, *args: Any, agent: str | None, days: int | None, project: str | None, **options: Any) -> None:
        backend = self.place_to_report_on(project, everything=options["all"]).backend
        splits = [name for name in SPLITS if name in (options["by"] or ())]
        report = backend.call("quality", agent=agent, days=days, source=options["source"], by=splits)
        if agent and not report["agents"]:
            period = f" in the last {days} days" if days else ""
            raise Refusal(f"No run of {agent} is recorded{period} as a review. `quality` lists the reviewers.")
        if options["json"]:
            self.print_json(report)
        elif options["csv"]:
            rows = [dict.fromkeys(QUALITY_COLUMNS) | row for row in report["agents"]]
            self.stdout.write(to_csv((*QUALITY_COLUMNS, *splits), rows), ending="")
        else:
            print_page(
                self, quality_page(report, is_of_one_project=bool(backend.project)), markdown=options["markdown"]
            )


def _split_named(given: str) -> str:
    name = given.strip().lower().replace("-", "_")
    return "prompt_version" if name in ("prompt", "version") else name
