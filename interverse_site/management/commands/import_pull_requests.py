from typing import Any

from django.core.management.base import CommandParser

from evidence.reader.questions import Question
from hooks.reading.asking import Asker, Result
from hooks.reading.consent import consent, setup_of_worker
from interverse_site.cli.project_command import ProjectCommand
from interverse_site.pulls.importer import DEFAULT_DAYS, PullImport
from signals.base.checkout import find_checkout
from signals.base.command import add_json_option
from signals.base.refusal import Refusal
from signals.base.text import counted

READ_PER_IMPORT = 20


class Command(ProjectCommand):
    help = "Bring in what review bots said on this repository's pull requests, through GitHub's `gh`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--days", type=int, metavar="N", help=f"the last N days (default: {DEFAULT_DAYS})")
        parser.add_argument("--project", metavar="DIR", help="a checkout (default: this folder)")
        add_json_option(parser)

    def handle(self, *args: Any, days: int | None, project: str | None, json: bool, **options: Any) -> None:
        if days is not None and days < 1:
            raise Refusal("--days must be at least 1.")
        backend = self.place(project, may_be_new=False).backend
        pulls = PullImport(self, find_checkout(project or ".").origin_key, backend, days)
        changed = pulls.store_changed()
        read = pulls.read_replies(self._ask, only_closed=True, most=READ_PER_IMPORT) if consent() else 0
        if json:
            self.print_json({"pull_requests": changed, "read": read} | pulls.totals.as_json())
        else:
            self.say_all(pulls.totals.lines() if changed else ["No pull request has changed."])
            if read:
                self.say(f"A model read the replies on {counted(read, 'pull request')}.")
            elif pulls.with_replies:
                answered = counted(pulls.with_replies, "pull request")
                self.say(f"The replies on {answered} tell more of what was fixed. `read` has a model read them.")
        if pulls.totals.failures:
            raise Refusal("Not everything was stored.")

    def _ask(self, questions: list[Question]) -> list[Result]:
        """As the worker would, within its dollars per day."""
        results = list(Asker(setup_of_worker(), is_worker=True).ask(questions))
        for why in dict.fromkeys(result.why for result in results if result.state == "failed"):
            self.warn(why)
        return results
