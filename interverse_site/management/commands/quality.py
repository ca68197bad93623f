from evidence.quality import SPLITS
from interverse_site.cli.command import JSON, MARKDOWN, flag, one_of, option
from interverse_site.cli.project_command import ALL, DAYS, PROJECT, SOURCE, ProjectCommand
from interverse_site.cli.quality_csv import quality_csv
from interverse_site.cli.quality_text import quality_page
from signals.base.refusal import Refusal


def _split_named(given: str) -> str:
    name = given.strip().lower().replace("-", "_")
    return "prompt_version" if name in ("prompt", "version") else name


class Command(ProjectCommand):
    help = "Show each reviewer's fixes, cost, score and advice. For one reviewer, also its latest findings."
    arguments = [
        option("agent", nargs="?", metavar="AGENT"),
        DAYS,
        SOURCE,
        option(
            "--by",
            action="append",
            choices=SPLITS,
            type=_split_named,
            help="a row for each model, or each version of a reviewer's prompt; may be given twice",
        ),
        flag("--pool", "one row for each reviewer, over all projects"),
        PROJECT,
        ALL,
        one_of(JSON, MARKDOWN, flag("--csv", "print CSV")),
    ]

    def run(self) -> None:
        agent, days, pool = self.options.agent, self.options.days, self.options.pool
        if pool and self.options.project:
            raise Refusal("--pool covers every project, so it takes no --project.")
        self.options.all |= pool
        splits = [name for name in SPLITS if name in (self.options.by or ())]
        report = self.backend.call("quality", agent=agent, days=days, source=self.options.source, by=splits, pool=pool)
        if agent and not report["agents"]:
            period = f" in the last {days} days" if days else ""
            raise Refusal(f"No run of {agent} is recorded{period} as a review. `quality` lists the reviewers.")
        if self.options.csv:
            self.stdout.write(quality_csv(report["agents"], splits), ending="")
        else:
            self.show(report, quality_page(report, is_of_one_project=bool(self.backend.project)))
