"""Stores the pull requests that have changed since the last import.

Each one's session keeps a receipt, which says when it had last changed and how far back that import looked. They are
stored oldest first, so a receipt also vouches for all that lie between those two times. An import that was stopped
therefore goes on where it was, on any machine, and a restored database is filled up again.
"""

from __future__ import annotations

from collections.abc import Callable

from pydantic import ValidationError

from evidence.pulls.answers import PullRequest
from evidence.pulls.passes import pull_records, session_of
from evidence.wire.records import READER, RunRecord, SessionRecord
from interverse_site.importing.sending import Sender
from interverse_site.pulls.queries import GitHub


def changed_pulls(github: GitHub, sender: Sender, since: float) -> list[PullRequest]:
    """Oldest first, and bare."""
    changed: list[PullRequest] = []
    vouched_before = 0.0
    for page in github.listing():
        receipts = sender.receipts([session_of(pull) for pull in page])
        for pull in page:
            at = pull.updated_at.timestamp()
            if at < max(since, vouched_before):  # those of the same second come in any order
                return changed[::-1]
            seal, _, looked_back_to = receipts.get(session_of(pull), "").rpartition(" ")
            if seal != _seal(pull):
                changed.append(pull)
            elif float(looked_back_to) <= since:
                vouched_before = at
    return changed[::-1]


def store_pulls(
    github: GitHub, sender: Sender, changed: list[PullRequest], since: float, advance: Callable[[int], None]
) -> None:
    """What was fetched is stored even if GitHub then refuses."""
    listed = {pull.id: pull for pull in changed}
    try:
        for done, pull in enumerate(github.whole(list(listed)), 1):
            # As it was listed: had it changed since, its receipt would vouch for others that changed meanwhile.
            _store(sender, pull, f"{_seal(listed[pull.id])} {since:.0f}")
            advance(done)
    finally:
        sender.finish()


def _store(sender: Sender, pull: PullRequest, receipt: str) -> None:
    session = session_of(pull)
    try:
        start = SessionRecord(session=session, at=pull.created_at.timestamp(), state="started", source="pr")
        records = list(pull_records(pull))
    except ValidationError as error:
        sender.totals.fail(f"pull request(s) that cannot be stored: {error.errors()[0]['msg']}")
        return
    sender.totals.found.update(sessions=1, runs=sum(isinstance(record, RunRecord) for record in records))
    sender.add([start, *records])
    sender.vouch(start.model_copy(update={"at": pull.updated_at.timestamp(), "state": "ended", "receipt": receipt}))


def _seal(pull: PullRequest) -> str:
    return f"{pull.updated_at.timestamp():.0f} {READER}"
