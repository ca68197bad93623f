"""The team's server as a backend."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Sequence
from typing import Any

from canaries.records import REASON_LENGTH, clean_record
from canaries.routing.routing_entries import entry_agent, entry_id
from evidence.agents import agent_key
from evidence.wire.fields import Record
from evidence.wire.records import digest
from evidence.wire.redaction import clean_text
from hooks.api.backend import Backend, Unavailable, Unreachable
from hooks.fast.troubles import end_trouble, note_trouble
from hooks.queue import outbox
from hooks.team import versions
from hooks.team.client import NotPermitted, OlderServer, Throttled, TokenRefused, TooLarge, check_server_url, request
from hooks.team.enrolment import Enrolment
from signals.base.fastjson import as_dict, as_list
from signals.base.notices import read_notices, write_notices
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
        self._exclusions: list[Record] = []
        self._outage: Unavailable | None = None  # so that a command waits for a silent server only once
        self._has_reverted_offline = False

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
        first, second = (
            self.send(records[:half], source=source, more=True),
            self.send(records[half:], source=source, more=more),
        )
        second["rejected"] = [item | {"index": item["index"] + half} for item in second["rejected"]]
        added = {
            name: first["added"].get(name, 0) + second["added"].get(name, 0)
            for name in first["added"] | second["added"]
        }
        return {"added": added} | {name: first[name] + second[name] for name in ("attention", "corrected", "rejected")}

    def store(self, records: Sequence[Record]) -> Record:
        """What a checkout holds can wait in the outbox."""
        records = [clean_record(record) for record in records]
        self._exclusions += [entry for record in records for entry in record.get("exclusions", [])]
        try:
            return super().store(records)
        except Unavailable:
            outbox.post(outbox.Parcel(self.project, self.server, records))
            return {}

    def decide(self, **decision: Any) -> Record:
        decision["reason"] = clean_text(decision.get("reason", ""), REASON_LENGTH)
        try:
            return super().decide(**decision)
        except Unavailable as error:
            if decision["action"] != "revert" or not self._revert_offline(decision):
                raise
            self._outage, self._has_reverted_offline = error, True
            return {"changed": True, "warnings": [f"{error} The revert holds here, and will be sent when it can be."]}

    def notices(self) -> Record:
        if self._has_reverted_offline:
            return read_notices(self.project)
        return super().notices()

    def catch_up(self) -> None:
        """The server does that itself; what is left is to hear of it."""
        if self.project:
            self.notices()

    def _revert_offline(self, decision: Record) -> bool:
        """False if neither the checkout nor the last notices know of the override."""
        stored, agent = read_notices(self.project), agent_key(decision["agent"])
        alerts, pending = (list(map(as_dict, as_list(stored.get(name)))) for name in ("alerts", "pending"))
        if agent not in map(entry_agent, [*self._exclusions, *alerts, *pending]):
            return False
        record = clean_record(decision | {"kind": "revert", "at": time.time(), "by": self.actor})
        outbox.post(outbox.Parcel(self.project, self.server, [record]))
        ids = [entry["id"] for entry in self._exclusions if entry_agent(entry) == agent]
        ids += [entry_id(entry) for entry in pending if entry_agent(entry) == agent]
        notices = {
            "alerts": [alert for alert in alerts if entry_agent(alert) != agent],
            "reverted": as_list(stored.get("reverted")) + ids,
            "pending": [entry for entry in pending if entry_agent(entry) != agent],
        }
        write_notices(self.project, notices)
        return True

    def _request(self, operation: str, body: Record) -> Record:
        if self._outage:
            raise self._outage
        check_server_url(self.server)
        refusals: list[Refusal] = []
        for token in self.tokens:
            try:
                answer = _patiently(self.server, token, operation, body)
            except NotPermitted as error:
                refusals.insert(0, error)
            except TokenRefused as error:
                refusals.append(error)
            except Unreachable as error:
                self._outage = error
                raise
            else:
                self.tokens = [token, *(other for other in self.tokens if other != token)]
                end_trouble(self.project)
                return answer
        refusal = next(iter(refusals), TokenRefused(f"There is no token for {self.server}. Set INTERVERSE_TOKEN."))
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
