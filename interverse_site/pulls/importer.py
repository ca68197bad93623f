"""Stores the pull requests that have changed since the last import.

Each one's session keeps a receipt, which says when it had last changed and how far back that import looked. They are
stored oldest first, so a receipt also vouches for all that lie between those two times. An import that was stopped
therefore goes on where it was, on any machine, and a restored database is filled up again.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Self

from pydantic import ValidationError

from evidence.pulls.answers import PullRequest
from evidence.pulls.passes import passes_of, pull_records, session_of
from evidence.pulls.replies import answered, question_about, reading_of
from evidence.reader.questions import Question
from evidence.wire.records import READER, SessionRecord
from hooks.api.backend import Backend
from hooks.reading.asking import Result
from interverse_site.cli.command import SiteCommand
from interverse_site.importing.progress import progress
from interverse_site.importing.sending import ImportTotals, Sender
from interverse_site.pulls.gh import GitHub
from signals.base.text import counted
from signals.base.timestamps import DAY_SECONDS

DEFAULT_DAYS = 90
MOST_READ_AT_ONCE = 500  # they are held in memory
STORED_AT_ONCE = 100  # fetching is slow and rationed, so a kill must not lose more than these


class Receipt(NamedTuple):
    changed_at: int
    reader: int = READER
    looked_back_to: int = 0
    is_unread: int = False  # it has replies that no model has read

    @classmethod
    def parse(cls, text: str) -> Self:
        numbers = text.split(" ")
        return cls(*map(int, numbers)) if len(numbers) == 4 and all(map(str.isdecimal, numbers)) else cls(0)

    def __str__(self) -> str:
        return f"{self.changed_at} {self.reader} {self.looked_back_to} {self.is_unread:d}"

    def is_of(self, pull: PullRequest) -> bool:
        return (self.changed_at, self.reader) == (int(pull.updated_at.timestamp()), READER)


class PullImport:
    def __init__(self, command: SiteCommand, origin: str, backend: Backend, days: int | None) -> None:
        self.command, self.totals = command, ImportTotals()
        self.github = GitHub(origin, command.warn)
        self.sender = Sender(backend, self.totals)
        self.with_replies = 0  # of those that were fetched
        self.since = max(int(time.time()) - (days or DEFAULT_DAYS) * DAY_SECONDS, 0)

    def store_changed(self) -> int:
        """Gives their number. What was fetched is stored even if GitHub then refuses."""
        changed = {pull.id: pull for pull in reversed(self._changed())}
        if not changed:
            return 0
        doing = f"Fetching {counted(len(changed), 'pull request')} of {self.github}"
        try:
            with progress(self.command.console(stderr=True), doing, len(changed)) as advance:
                for done, pull in enumerate(self.github.whole(list(changed)), 1):
                    # As it was listed: had it changed since, its receipt would vouch for others that did meanwhile.
                    self._store(pull, int(changed[pull.id].updated_at.timestamp()))
                    advance(done)
                    if done % STORED_AT_ONCE == 0:
                        self.sender.flush()
        finally:
            self.sender.finish()
        return len(changed)

    def read_replies(
        self, ask: Callable[[list[Question]], list[Result]], *, only_closed: bool = False, most: int = MOST_READ_AT_ONCE
    ) -> int:
        """Has a model read the newest that are unread, and gives the number read. Replies are never stored, so they
        are fetched again."""
        unread = (
            (pull.id, receipt)
            for pull, receipt in self._listed()
            if receipt.is_unread and receipt.is_of(pull) and not (only_closed and pull.state == "OPEN")
        )
        receipts = dict(islice(unread, most))
        questions, asked = [], {}
        for pull in self.github.whole(list(receipts)):
            passes = passes_of(pull)
            if question := question_about(pull, passes):
                questions.append(replace(question, project=self.sender.backend.project))
                asked[question.key] = pull, passes
        read = [result for result in ask(questions) if result.kept]
        for result in read:
            pull, passes = asked[result.question.key]
            self.sender.add([reading_of(pull, passes, result.question.key, result.kept)])
            self._vouch(pull, receipts[pull.id]._replace(is_unread=False))
        self.sender.finish()
        return len(read)

    def _listed(self) -> Iterator[tuple[PullRequest, Receipt]]:
        """The period's, newest first, and bare."""
        for page in self.github.listing():
            receipts = self.sender.receipts([session_of(pull) for pull in page])
            for pull in page:
                if pull.updated_at.timestamp() < self.since:
                    return
                yield pull, Receipt.parse(receipts.get(session_of(pull), ""))

    def _changed(self) -> list[PullRequest]:
        changed, vouched_before = [], 0
        for pull, receipt in self._listed():
            if pull.updated_at.timestamp() < vouched_before:  # those of the same second come in any order
                break
            if not receipt.is_of(pull):
                changed.append(pull)
            elif receipt.looked_back_to <= self.since:
                vouched_before = receipt.changed_at
        return changed

    def _store(self, pull: PullRequest, changed_at: int) -> None:
        passes = passes_of(pull)
        try:
            records = list(pull_records(pull, passes))
        except ValidationError as error:
            self.totals.fail(f"pull request(s) that cannot be stored: {error.errors()[0]['msg']}")
            return
        self.totals.found.update(sessions=1, dispatches=len(passes), verdicts=len(passes))
        self.sender.add(records)
        is_unread = bool(answered(pull, passes)[0])
        self.with_replies += is_unread
        self._vouch(pull, Receipt(changed_at, READER, self.since, is_unread))

    def _vouch(self, pull: PullRequest, receipt: Receipt) -> None:
        session, at = session_of(pull), pull.updated_at.timestamp()
        self.sender.vouch(SessionRecord(session=session, at=at, state="ended", source="pr", receipt=str(receipt)))
