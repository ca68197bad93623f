"""The team's server as a backend."""

import os
import re
import socket
from collections import Counter
from collections.abc import Sequence
from typing import Any

from evidence.confidence import DETAILS, with_settings
from evidence.wire.fields import Record
from evidence.wire.records import digest, without_details
from hooks.api.backend import Backend, Unreachable
from hooks.fast.alerts import end_trouble, note_trouble
from hooks.queue import outbox
from hooks.team.client import LEVEL, NotPermitted, OlderServer, TokenRefused, TooLarge, check_server_url, request
from hooks.team.enrolment import Enrolment
from signals.base.checkout import find_checkout
from signals.base.notices import write_notices
from signals.base.refusal import Refusal

# An older server would answer any other operation without the arguments that it does not know, such as a dry run.
ASKED_OF_ANY_SERVER = ("records", "notices", "sessions", "projects")
# It stores these without their newer fields. Sent again, they fill those in.
GROWN_KINDS = ("run", "verdict", "review", "fates", "settings")
# Every record has passed our own checks, so a complaint about its shape comes from an older server.
_NOT_UNDERSTOOD = re.compile(r"kind must be one of|\w+ record: ")


class RemoteBackend(Backend):
    def __init__(self, project: str, server: str, actor: str = "", folder: str = "") -> None:
        super().__init__(project, actor)
        self.server, self.origin = server, ""
        checkout = find_checkout(folder) if project and folder else None
        if checkout and checkout.origin_key != project and checkout.project_key == project:
            self.origin = checkout.origin_key  # the key that a new clone would get
        self.tokens = Enrolment.load().tokens(server, project)
        self.credentials = digest(sorted(self.tokens))
        self._level = 0  # this and `_details` are as of the server's last answer
        self._details: Record = {}

    def is_older(self) -> bool:
        if not self._level:
            self.call("notices")
        return self._level < LEVEL

    def call(self, operation: str, **arguments: Any) -> Record:
        if operation not in ASKED_OF_ANY_SERVER and self.is_older():
            raise OlderServer(self.server)
        machine = os.environ.get("INTERVERSE_MACHINE") or socket.gethostname()
        envelope = {"project": self.project, "actor": self.actor, "machine": machine, "origin": self.origin}
        answer = self._request(operation, envelope | arguments)
        self._level, self._details = answer.pop("level"), answer.pop("details", self._details)
        notices = answer.get("notices") if operation == "notices" else answer.pop("notices", None)
        if self.project and isinstance(notices, dict):
            write_notices(self.project, notices)
        return answer

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        if source != "hooks" and any(record.get("source") == "pr" for record in records) and self.is_older():
            raise OlderServer(self.server)  # it would take the bots for local reviewers
        records = self._as_allowed(records)
        try:
            answer = super().send(records, source=source, more=more)
        except TooLarge as error:
            if not records:
                raise
            if len(records) == 1:
                return {"added": {}, "attention": [], "corrected": [], "rejected": [{"index": 0, "reason": str(error)}]}
            return self._send_in_halves(records, source, more)
        return self._hold_for_upgrade(records, answer, source) if self.is_older() else answer

    def _as_allowed(self, records: Sequence[Record]) -> Sequence[Record]:
        """The project may have said no to details in another checkout, of which only the server knows."""
        bare = [without_details(record) for record in records]
        if bare != list(records) and not self._level:
            self.call("notices")
        for record in records:
            if record["kind"] == "settings":
                self._details = with_settings(self._details, record["values"])
        return records if self._details.get(DETAILS, True) else bare

    def _hold_for_upgrade(self, records: Sequence[Record], answer: Record, source: str) -> Record:
        """What an older server rejects, or stores in part, is sent again once it has been upgraded."""
        unknown = {item["index"] for item in answer["rejected"] if _NOT_UNDERSTOOD.match(item["reason"])}
        if unknown and source == "command":
            raise OlderServer(self.server)
        kept = [record for index, record in enumerate(records) if index in unknown or record["kind"] in GROWN_KINDS]
        if kept:
            outbox.post(outbox.Parcel(self.project, self.server, kept), outbox.HELD)
        return answer | {"rejected": [item for item in answer["rejected"] if item["index"] not in unknown]}

    def _send_in_halves(self, records: Sequence[Record], source: str, more: bool) -> Record:
        half = len(records) // 2
        first = self.send(records[:half], source=source, more=True)
        second = self.send(records[half:], source=source, more=more)
        for rejection in second["rejected"]:
            rejection["index"] += half
        joined = {key: first[key] + second[key] for key in ("attention", "corrected", "rejected")}
        return joined | {"added": Counter(first["added"]) + Counter(second["added"])}

    def catch_up(self) -> None:
        """The server evaluates and notifies by itself, so a laptop only fetches the notices."""
        if self.project:
            self.notices()

    def _request(self, operation: str, body: Record) -> Record:
        if self.outage:
            raise self.outage
        check_server_url(self.server)
        refusals: list[Refusal] = []
        for token in self.tokens:
            try:
                answer = request(self.server, token, operation, body)
            except NotPermitted as error:
                refusals.insert(0, error)  # a token that works says more than those that do not
            except TokenRefused as error:
                refusals.append(error)
            except Unreachable as error:
                self.outage = error  # so that a command waits for a silent server only once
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
