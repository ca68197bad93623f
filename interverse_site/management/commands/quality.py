from typing import Any

from django.core.management.base import CommandParser

from evidence.quality import SPLITS
from evidence.spreadsheet import quality_csv
from interverse_site.cli.pages import add_format_options, print_page
from interverse_site.cli.project_command import ProjectCommand, add_period_options
from interverse_site.cli.quality_text import quality_page
from signals.base.refusal import Refusal


class Command(ProjectCommand):
    help = "Show each reviewer's fixes, cost, score and advice. For one reviewer, also its latest findings."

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
        parser.add_argument("--pool", action="store_true", help="one row for each reviewer, over all projects")
        self.add_project_option(parser, with_all=True)
        add_format_options(parser, with_csv=True)

    def handle(self, *args: Any, agent: str | None, days: int | None, project: str | None, **options: Any) -> None:
        if options["pool"] and project:
            raise Refusal("--pool covers every project, so it takes no --project.")
        backend = self.place_to_report_on(project, everything=options["all"] or options["pool"]).backend
        splits = [name for name in SPLITS if name in (options["by"] or ())]
        report = backend.call(
            "quality", agent=agent, days=days, source=options["source"], by=splits, pool=options["pool"]
        )
        if agent and not report["agents"]:
            period = f" in the last {days} days" if days else ""
            raise Refusal(f"No run of {agent} is recorded{period} as a review. `quality` lists the reviewers.")
        if options["json"]:
            self.print_json(report)
        elif options["csv"]:
            self.stdout.write(quality_csv(report["agents"], splits), ending="")
        else:
            print_page(
                self, quality_page(report, is_of_one_project=bool(backend.project)), markdown=options["markdown"]
            )


def _split_named(given: str) -> str:
    name = given.strip().lower().replace("-", "_")
    return "prompt_version" if name in ("prompt", "version") else name
