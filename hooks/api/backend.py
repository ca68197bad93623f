"""Where a project's records go and its answers come from: this machine's database, or the team's server."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from evidence.wire.fields import Record
from signals.base.refusal import Refusal


class Unavailable(Refusal):
    """It may work later, so whatever was to be stored should be kept."""


class Unreachable(Unavailable):
    """The server gave no answer at all."""


class Backend(ABC):
    """It is also the `canaries.ledger.Ledger` of a command."""

    server = ""
    credentials = ""  # changes when the token does

    def __init__(self, project: str, actor: str = "") -> None:
        self.project, self.actor = project, actor

    @abstractmethod
    def call(self, operation: str, **arguments: Any) -> Record:
        """One of `hooks.api.operations.OPERATIONS`."""

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        """With `more` to come, canaries wait: they should not decide on half a backlog."""
        return self.call("records", records=records, source=source, more=more)

    def store(self, records: Sequence[Record]) -> Record:
        """An override's look at its checkout. The file is locked, so nothing that could revert is evaluated."""
        return self.send(records, more=True)

    def decide(self, **decision: Any) -> Record:
        return self.call("decide", **decision)

    def notices(self) -> Record:
        return self.call("notices")["notices"]

    @abstractmethod
    def catch_up(self) -> None:
        """What time alone brings about: silences and windows that have run out, and notifications to try again."""
