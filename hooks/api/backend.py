"""Where a project's records go and its answers come from: this machine's database, or the team's server."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from canaries.records import REASON_LENGTH, clean_record
from evidence.wire.fields import Record
from evidence.wire.redaction import clean_text
from hooks.api.held_reverts import revert_here
from hooks.queue import outbox
from signals.base.notices import read_notices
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
        self.is_away = False  # a revert had to be held here
        self._has_decided = False
        self._entries_seen: list[Record] = []

    @abstractmethod
    def call(self, operation: str, **arguments: Any) -> Record:
        """One of `hooks.api.operations.OPERATIONS`."""

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        """With `more` to come, canaries wait: they should not decide on half a backlog."""
        return self.call("records", records=records, source=source, more=more)

    def store(self, records: Sequence[Record]) -> Record:
        """Stores what a command found in its checkout, or keeps it in the outbox.

        The routing file is locked meanwhile, so no canary is evaluated: an automatic revert would need that file.
        """
        records = [clean_record(record) for record in records]
        for record in records:
            self._entries_seen += record.get("exclusions", []) + (record.get("adjustments") or [])
        if not self.is_away:  # these must not be stored before a revert that waits in the outbox
            with suppress(Unavailable):
                return self.send(records, more=True)
        waiting = [record | {"is_fresh": False} for record in records]
        outbox.post_from_command(outbox.Parcel(self.project, self.server, waiting))
        return {}

    def decide(self, **decision: Any) -> Record:
        decision["reason"] = clean_text(decision.get("reason", ""), REASON_LENGTH)
        try:
            answer = self.call("decide", **decision)
        except Unavailable as outage:
            answer = self._hold(decision, outage)
        self._has_decided = True
        return answer

    def notices(self) -> Record:
        """Once a decision is made, the last notices will do, so that it still reaches the routing file."""
        if not self.is_away:
            try:
                return self.call("notices")["notices"]
            except Unavailable:
                if not self._has_decided:
                    raise
        return {"reverted": []} | read_notices(self.project)

    def _hold(self, decision: Record, outage: Unavailable) -> Record:
        if decision.get("action") != "revert":
            raise outage
        answer = revert_here(self.project, self.server, self.actor, decision, self._entries_seen)
        if answer is None:
            raise outage
        self.is_away = True
        answer["warnings"] = [f"{str(outage).rstrip('.')}. The revert holds here, and will be stored when it can be."]
        return dict(answer)

    @abstractmethod
    def catch_up(self) -> None:
        """Does what has fallen due: ends silent sessions and canaries' windows, and retries notifications."""


class AbsentBackend(Backend):
    """Stands in for this machine's database where that cannot be opened, so that a revert can be held."""

    def __init__(self, project: str, actor: str, outage: Unavailable) -> None:
        super().__init__(project, actor)
        self._outage = outage

    def call(self, operation: str, **arguments: Any) -> Record:
        raise self._outage

    def catch_up(self) -> None:
        raise self._outage
