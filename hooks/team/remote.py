"""The team's server as a backend."""

from __future__ import annotations

import os
import socket
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from evidence.wire.fields import Record
from evidence.wire.records import digest
from hooks.api.backend import Backend, Unavailable, Unreachable
from hooks.fast.troubles import end_trouble, note_trouble
from hooks.queue import outbox
from hooks.team import versions
from hooks.team.client import NotPermitted, OlderServer, Throttled, TokenRefused, TooLarge, check_server_url, request
from hooks.team.enrolment import Enrolment
from signals.base.notices import write_notices
from signals.base.refusal import Refusal

THROTTLED_TRIES = 5
LONGEST_WAIT_SECONDS = 5


class RemoteBackend(Backend):
    def __init__(self, project: str, server: str, actor: str = "", origin: str = "") -> None:
        """`origin` is the key that a new clone would get, where that is not `project`."""
        super().__init__(project, actor)
        self.server, self.origin = server, origin
        self.is_older = False  # as of its last answer
        self.tokens = Enrolment.load().tokens(server, project)
        self.credentials = digest(sorted(self.tokens))
        self._outage: Unavailable | None = None  # so that a command waits for a silent server only once

    def call(self, operation: str, **arguments: Any) -> Record:
        machine = os.environ.get("INTERVERSE_MACHINE") or socket.gethostname()
        envelope = {"project": self.project, "actor": self.actor, "machine": machine, "level": versions.LEVEL}
        if self.origin:
            envelope["origin"] = self.origin
        answer = self._request(operation, envelope | arguments)
        del answer["interverse"]
        self.is_older = answer.pop("level", 1) < versions.LEVEL
        notices = answer.get("notices") if operation == "notices" else answer.pop("notices", None)
        if self.project and isinstance(notices, dict):
            write_notices(self.project, notices)
        if self.is_older and (ignored := versions.ignored_arguments(operation, arguments)):
            raise OlderServer(self.server, f"`{operation}` with `{ignored[0]}`")
        return answer

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        try:
            answer = super().send(records, source=source, more=more)
        except TooLarge as error:
            if not records:
                raise
            if len(records) == 1:
                return {"added": {}, "attention": [], "corrected": [], "rejected": [{"index": 0, "reason": str(error)}]}
            return self._send_in_halves(records, source, more)
        return self._hold_for_upgrade(records, answer, source) if self.is_older else answer

    def _hold_for_upgrade(self, records: Sequence[Record], answer: Record, source: str) -> Record:
        """What an older server rejects, or stores in part, is sent again once it has been upgraded."""
        rejected = [rejection for rejection in answer["rejected"] if not versions.is_not_understood(rejection)]
        if source == "command" and rejected != answer["rejected"]:
            raise Unavailable(f"{self.server} runs an older Interverse, and must be upgraded to store this.")
        if kept := versions.worth_sending_again(records, answer["rejected"]):
            outbox.post(outbox.Parcel(self.project, self.server, kept), outbox.HELD)
        return answer | {"rejected": rejected}

    def _send_in_halves(self, records: Sequence[Record], source: str, more: bool) -> Record:
        half = len(records) // 2
        first = self.send(records[:half], source=source, more=True)
        second = self.send(records[half:], source=source, more=more)
        added: Counter[str] = Counter(first["added"])
        added.update(second["added"])
        rejected_later = [rejection | {"index": rejection["index"] + half} for rejection in second["rejected"]]
        return {
            "added": dict(added),
            "attention": first["attention"] + second["attention"],
            "corrected": first["corrected"] + second["corrected"],
            "rejected": first["rejected"] + rejected_later,
        }

    def catch_up(self) -> None:
        """The server evaluates and notifies by itself, so a laptop only fetches the notices."""
        if self.project:
            self.notices()

    def _request(self, operation: str, body: Record) -> Record:
        if self._outage:
            raise self._outage
        check_server_url(self.server)
        refusals: list[Refusal] = []
        for token in self.tokens:
            try:
                answer = _patiently(self.server, token, operation, body)
            except NotPermitted as error:
                refusals.insert(0, error)  # a token that works says more than those that do not
            except TokenRefused as error:
                refusals.append(error)
            except Unreachable as error:
                self._outage = error
                raise
            else:
                self.tokens = [token, *(other for other in self.tokens if other != token)]
                end_trouble(self.project)
                return answer
        no_token = TokenRefused(f"There is no token for {self.server}. Set INTERVERSE_TOKEN.")
        refusal = refusals[0] if refusals else no_token
        if self.project and isinstance(refusal, TokenRefused):
            note_trouble(self.project, f"this project's reviews are kept here, and not sent to the team. {refusal}")
        raise refusal


def _patiently(server: str, token: str, operation: str, body: Record) -> Record:
    for _ in range(THROTTLED_TRIES - 1):
        try:
            return request(server, token, operation, body)
        except Throttled as error:
            if error.seconds > LONGEST_WAIT_SECONDS:
                raise
            time.sleep(error.seconds)
    return request(server, token, operation, body)
