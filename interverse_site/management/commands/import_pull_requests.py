from evidence.reader.questions import Question
from hooks.reading.asking import Asker, Result
from hooks.reading.consent import consent, setup_of_worker
from interverse_site.cli.command import JSON, option
from interverse_site.cli.project_command import ProjectCommand
from interverse_site.pulls.importer import DEFAULT_DAYS, PullImport
from signals.base.checkout import find_checkout
from signals.base.refusal import Refusal
from signals.base.text import counted

READ_PER_IMPORT = 20


class Command(ProjectCommand):
    help = "Bring in what review bots said on this repository's pull requests, through GitHub's `gh`."
    arguments = [
        option("--days", type=int, metavar="N", help=f"the last N days (default: {DEFAULT_DAYS})"),
        option("--project", metavar="DIR", help="a checkout (default: this folder)"),
        JSON,
    ]

    def run(self) -> None:
        days, project = self.options.days, self.options.project
        if days is not None and days < 1:
            raise Refusal("--days must be at least 1.")
        backend = self.place(project, may_be_new=False).backend
        pulls = PullImport(self, find_checkout(project or ".").origin_key, backend, days)
        changed = pulls.store_changed()
        read = pulls.read_replies(self._ask, only_closed=True, most=READ_PER_IMPORT) if consent() else 0
        lines = list(pulls.totals.lines()) if changed else ["No pull request has changed."]
        if read:
            lines.append(f"A model read the replies on {counted(read, 'pull request')}.")
        elif pulls.with_replies:
            answered = counted(pulls.with_replies, "pull request")
            lines.append(f"The replies on {answered} tell more of what was fixed. `read` has a model read them.")
        self.show({"pull_requests": changed, "read": read} | pulls.totals.as_json(), lines)
        if pulls.totals.failures:
            raise Refusal("Not everything was stored.")

    def _ask(self, questions: list[Question]) -> list[Result]:
        """As the worker would, within its dollars per day."""
        results = list(Asker(setup_of_worker(), is_worker=True).ask(questions))
        for why in dict.fromkeys(result.why for result in results if result.state == "failed"):
            self.warn(why)
        return results
