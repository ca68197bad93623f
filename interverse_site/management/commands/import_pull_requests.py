import time
from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.project_command import ProjectCommand
from interverse_site.importing.progress import progress
from interverse_site.importing.sending import ImportTotals, Sender
from interverse_site.pulls.gh import repository_of
from interverse_site.pulls.importer import changed_pulls, store_pulls
from interverse_site.pulls.queries import GitHub
from signals.base.checkout import find_checkout
from signals.base.command import add_json_option
from signals.base.refusal import Refusal
from signals.base.text import counted

DEFAULT_DAYS = 90


class Command(ProjectCommand):
    help = "Bring in what review bots said on this repository's pull requests, through GitHub's `gh`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--days",
            type=int,
            default=DEFAULT_DAYS,
            metavar="N",
            help=f"those that changed in the last N days (default: {DEFAULT_DAYS})",
        )
        parser.add_argument("--project", metavar="DIR", help="a checkout (default: this folder)")
        add_json_option(parser)

    def handle(self, *args: Any, days: int, project: str | None, json: bool, **options: Any) -> None:
        if days < 1:
            raise Refusal("--days takes a number from 1 up.")
        github = GitHub(repository_of(find_checkout(project or ".").origin_key), self.warn)
        totals, since = ImportTotals(), max(time.time() - days * 86400, 0) // 1
        sender = Sender(self.place(project).backend, totals)
        changed = changed_pulls(github, sender, since)
        if changed:
            doing = f"Fetching {counted(len(changed), 'pull request')} of {github.repository}"
            with progress(self.console(stderr=True), doing, len(changed)) as advance:
                store_pulls(github, sender, changed, since, advance)
        if json:
            self.print_json({"pull_requests": len(changed)} | totals.as_json())
        elif changed:
            self.say_all(totals.lines())
        else:
            self.say(f"No pull request of {github.repository} has changed.")
        if totals.failures:
            raise Refusal("Not everything was stored.")
