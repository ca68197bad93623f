"""Where a project's records go and its answers come from: this machine's database, or the team's server."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from canaries.records import clean_record
from evidence.wire.fields import Record
from hooks.queue import outbox
from signals.base.refusal import Refusal

if TYPE_CHECKING:
    from canaries.deciding.requests import Request


class Unavailable(Refusal):
    """It may work later, so whatever was to be stored should be kept."""


class Unreachable(Unavailable):
    """The server gave no answer at all."""


class Backend:
    """As it is, it stands for a database that cannot be opened, and only keeps records for later."""

    server = ""
    credentials = ""  # changes when the token does

    def __init__(self, project: str, actor: str = "", outage: Unavailable | None = None) -> None:
        self.project, self.actor = project, actor
        self.outage = outage  # once it is set, records go to the outbox

    def call(self, operation: str, **arguments: Any) -> Record:
        """One of `hooks.api.operations.OPERATIONS`."""
        raise self.outage or NotImplementedError

    def decide(self, request: "Request") -> Record:
        return self.call("decide", **request.model_dump())

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        """With `more` to come, canaries wait: they should not decide on half a backlog."""
        return self.call("records", records=records, source=source, more=more)

    def store(self, records: Sequence[Record]) -> None:
        """Stores what a command found in its checkout, or keeps it in the outbox.

        The routing file is locked meanwhile, so no canary is evaluated: an automatic revert would need that file.
        """
        records = [clean_record(record) for record in records]
        if not self.outage:
            with suppress(Unavailable):
                self.send(records, more=True)
                return
        waiting = [record | {"is_fresh": False} for record in records]
        outbox.post_from_command(outbox.Parcel(self.project, self.server, waiting))

    def notices(self) -> Record:
        if self.outage:
            raise self.outage
        return self.call("notices")["notices"]

    def catch_up(self) -> None:
        """Does what has fallen due: ends silent sessions and canaries' windows, and retries notifications."""
