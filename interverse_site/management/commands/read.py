import os
import time
from itertools import chain, groupby
from operator import itemgetter
from tempfile import TemporaryDirectory

from evidence.chunks import chunks
from evidence.reader.questions import Question
from hooks.backends import backend_for
from hooks.queue import outbox
from hooks.reading.sessions import SessionToRead
from hooks.team.client import NotPermitted
from interverse_site.cli.command import JSON, flag, one_of, option
from interverse_site.management.commands import import_transcripts
from interverse_site.pulls.gh import can_ask
from interverse_site.pulls.importer import PullImport
from interverse_site.reading import Asking, switch_reading
from signals.base.checkout import find_checkout
from signals.base.home import client_config_path, is_ci
from signals.base.refusal import Refusal
from signals.base.text import counted
from signals.base.timestamps import DAY_SECONDS

QUIET_SECONDS = 1800


class Command(import_transcripts.Command):
    help = "Import sessions, and have a model read each review that it has not read: its findings, and their fates."
    arguments = [
        option("path", nargs="?", metavar="PATH", help="as for import_transcripts"),
        option("--days", type=int, metavar="N", help="only reviews of the last N days"),
        option("--limit", type=int, metavar="N", help="at most N, newest first"),
        flag("--yes", "do not ask before spending"),
        one_of(flag("--on", "let the worker read each review once it has settled"), flag("--off", "stop that")),
        JSON,
    ]

    def run(self) -> None:
        path, days, limit = self.options.path, self.options.days, self.options.limit
        if self.options.on or self.options.off:
            if path or days or limit or self.options.json:
                raise Refusal("--on and --off take nothing else: they hold for the whole machine.")
            switch_reading(self, is_on=self.options.on)
            return
        if any(number is not None and number < 1 for number in (days, limit)):
            raise Refusal("--days and --limit must be at least 1.")
        asking = Asking(self, yes=self.options.yes, limit=limit)
        self.stored: set[str] = set()  # the runs that a stored reading covers
        self.problem = ""
        with TemporaryDirectory() as scratch:
            sessions = self._import(path, scratch, since=time.time() - days * DAY_SECONDS if days else 0)
            questions, unsettled = self._unread(sessions, are_over=bool(path) or is_ci())
        read = asking.ask(questions, "review")
        follow_ups = {q.key: q for session in sessions for q in session.follow_ups(asking.asker.setup.env)}
        followed = asking.ask(list(follow_ups.values()), "follow-up with later commits")
        self._store(sessions)
        replies = 0 if path else self._read_pull_requests(asking, days)

        fixed = sum(len(result.kept["answer"]["fates"]) for result in followed if result.kept)
        counts = {"read": sum(result.state == "answered" for result in read) + replies, "fixed_by_commits": fixed}
        lines = [f"Read {counted(counts['read'], 'review')}." if asking.results else "There is no review to read."]
        if followed:
            lines.append(f"Later commits fixed {counted(fixed, 'serious finding')}.")
        if unsettled:
            lines.append(f"{unsettled:,} left for later: the session is still going on.")
        self.show(counts | {"unsettled": unsettled} | asking.summary(), lines + asking.lines())
        asking.finish()
        if self.problem and is_ci():  # nobody reads the log of a step that passed
            raise Refusal(self.problem)
        if self.problem:
            self.warn(self.problem)

    def _import(self, path: str | None, scratch: str, since: float) -> list[SessionToRead]:
        """The sessions that have runs, in the import's order, which puts a fork after its origin."""
        if not path and not os.path.isdir(client_config_path("projects")):
            return []  # there may still be pull requests
        importer, sessions = self.bring_in(path, None, scratch), []
        if importer.totals.failures or (is_ci() and not importer.totals.found):
            self.problem = "Not every session could be imported. `import_transcripts` says why."
        for destination, tasks in importer.met.items():
            backend = backend_for(destination.project, destination.server, folder=destination.folder)
            read: dict[str, list[str]] = {}
            for ids in chunks([task.place.session for task in tasks]):
                read |= backend.call("sessions", sessions=ids).get("read", {})
            for task in tasks:
                parcel = outbox.Parcel(destination.project, destination.server, [], task.place.settings_root)
                session = SessionToRead(task.file.path, parcel, with_details=task.place.stores_details, since=since)
                if session.runs:
                    sessions.append(session)
                    self.stored |= session.keys_of(read.get(task.place.session, ()))
        return sessions

    def _unread(self, sessions: list[SessionToRead], *, are_over: bool) -> tuple[list[Question], int]:
        """The questions, newest first, and the number of reviews that have not settled."""
        found: dict[str, tuple[float, Question]] = {}
        unsettled = 0
        for session in sessions:
            for question, is_settled in session.unread(self.stored):
                if is_settled or are_over or session.is_over(QUIET_SECONDS):
                    found.setdefault(question.key, (session.transcript.started or 0, question))
                else:
                    unsettled += 1
        return [question for _, question in sorted(found.values(), key=itemgetter(0))][::-1], unsettled

    def _read_pull_requests(self, asking: Asking, days: int | None) -> int:
        """GitHub is asked only where this checkout's pull requests have been imported."""
        checkout = find_checkout(".")
        if not can_ask(checkout.origin_key):
            return 0
        backend = self.place_to_report_on(None).backend
        try:
            if not backend.project or not backend.call("runs", source="pr", limit=1)["runs"]:
                return 0
            pulls = PullImport(self, checkout.origin_key, backend, days)
            pulls.store_changed()
            return pulls.read_replies(lambda questions: asking.ask(questions, "pull request"))
        except NotPermitted:  # a job's token reads no list; `import_pull_requests` has them read there
            return 0
        except Refusal as refusal:
            self.problem = f"Pull requests were not read. {refusal}"
            return 0

    def _store(self, sessions: list[SessionToRead]) -> None:
        """Also what was answered earlier and never arrived."""
        for (project, server), theirs in groupby(sessions, lambda one: (one.parcel.project, one.parcel.server)):
            records = [record for session in theirs for record in session.records(self.stored).values()]
            for batch in outbox.batches(outbox.cleaned(chain.from_iterable(records), project)):
                if self.send_or_keep(backend_for(project, server), batch) is None:
                    self.problem = "Not every reading is stored yet."
