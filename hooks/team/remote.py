"""The team's server as a backend."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Sequence
from typing import Any

from canaries.records import clean_record
from evidence.agents import agent_key
from evidence.fields import Record
from evidence.records import digest
from evidence.redaction import clean_text
from hooks import outbox
from hooks.backends import Backend, Unavailable
from hooks.team.client import Throttled, TokenRefused, TooLarge, request
from hooks.team.enrolment import Enrolment
from signals.fastjson import as_dict, as_list, as_text
from signals.notices import read_notices, write_notices

THROTTLED_TRIES = 5
LONGEST_WAIT_SECONDS = 5


class RemoteBackend(Backend):
    def __init__(self, project: str, server: str, actor: str = "") -> None:
        super().__init__(project, actor)
        self.server = server
        self.tokens = Enrolment.load().tokens(server, project)
        self.credentials = digest(sorted(self.tokens))
        self._exclusions: list[Record] = []
        self._is_offline = self._has_reverted_offline = False

    def call(self, operation: str, **arguments: Any) -> Record:
        machine = os.environ.get("INTERVERSE_MACHINE") or socket.gethostname()
        answer = self._request(
            operation, {"project": self.project, "actor": self.actor, "machine": machine, **arguments}
        )
        del answer["interverse"]
        notices = answer.get("notices") if operation == "notices" else answer.pop("notices", None)
        if self.project and isinstance(notices, dict):
            write_notices(self.project, notices)
        return answer

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        try:
            return super().send(records, source=source, more=more)
        except TooLarge as error:
            if len(records) <= 1:
                return {"added": {}, "attention": [], "corrected": [], "rejected": [{"index": 0, "reason": str(error)}]}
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
            if not self._is_offline:
                return super().store(records)
        except Unavailable:
            self._is_offline = True
        outbox.post(outbox.Parcel(self.project, self.server, records))
        return {}

    def decide(self, **decision: Any) -> Record:
        decision["reason"] = clean_text(decision.get("reason", ""), 500)
        try:
            return super().decide(**decision)
        except Unavailable as error:
            ids = [
                entry["id"] for entry in self._exclusions if agent_key(entry["agent"]) == agent_key(decision["agent"])
            ]
            if decision["action"] != "revert" or not ids:
                raise
            self._revert_offline(decision, ids)
            return {"changed": True, "warnings": [f"{error}. The revert holds here, and will be sent when it can be."]}

    def notices(self) -> Record:
        if self._has_reverted_offline:
            return {"alerts": [], "reverted": [], "pending": []} | read_notices(self.project)
        return super().notices()

    def catch_up(self) -> None:
        """The server does that itself; what is left is to hear of it."""
        if self.project:
            self.notices()

    def _revert_offline(self, decision: Record, entry_ids: list[str]) -> None:
        record = clean_record(decision | {"kind": "revert", "at": time.time(), "by": self.actor})
        outbox.post(outbox.Parcel(self.project, self.server, [record]))
        notices, agent = read_notices(self.project), agent_key(decision["agent"])
        alerts = [a for a in as_list(notices.get("alerts")) if agent_key(as_text(as_dict(a).get("agent"))) != agent]
        write_notices(
            self.project, notices | {"alerts": alerts, "reverted": as_list(notices.get("reverted")) + entry_ids}
        )
        self._is_offline = self._has_reverted_offline = True

    def _request(self, operation: str, body: Record) -> Record:
        refusals = []
        for token in self.tokens:
            try:
                answer = _patiently(self.server, token, operation, body)
            except TokenRefused as error:
                refusals.append(error)
            else:
                self.tokens = [token]
                return answer
        raise next(iter(refusals), TokenRefused(f"There is no token for {self.server}. Set INTERVERSE_TOKEN."))


def _patiently(server: str, token: str, operation: str, body: Record) -> Record:
    for _ in range(THROTTLED_TRIES - 1):
        try:
            return request(server, token, operation, body)
        except Throttled as error:
            if error.seconds > LONGEST_WAIT_SECONDS:
                raise
            time.sleep(error.seconds)
    return request(server, token, operation, body)
