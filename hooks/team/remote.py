"""The team's server as a backend."""

import os
import socket
from collections import Counter
from collections.abc import Sequence
from typing import Any

from evidence.confidence import DETAILS, with_settings
from evidence.wire.fields import Record
from evidence.wire.records import digest, without_details
from hooks.api.backend import Backend, Unreachable
from hooks.fast.alerts import end_trouble, note_trouble
from hooks.team.client import NotPermitted, OlderServer, TokenRefused, TooLarge, check_server_url, request
from hooks.team.enrolment import Enrolment
from signals.base.checkout import find_checkout
from signals.base.notices import write_notices
from signals.base.refusal import Refusal


class RemoteBackend(Backend):
    def __init__(self, project: str, server: str, actor: str = "", folder: str = "") -> None:
        super().__init__(project, actor)
        self.server, self.origin = server, ""
        checkout = find_checkout(folder) if project and folder else None
        if checkout and checkout.origin_key != project and checkout.project_key == project:
            self.origin = checkout.origin_key  # the key that a new clone would get
        self.tokens = Enrolment.load().tokens(server, project)
        self.credentials = digest(sorted(self.tokens))
        self._details: Record | None = None  # the project's word on them, as of the server's last answer

    def call(self, operation: str, **arguments: Any) -> Record:
        if operation not in ("notices", "projects"):
            self._greet()
        machine = os.environ.get("INTERVERSE_MACHINE") or socket.gethostname()
        envelope = {"project": self.project, "actor": self.actor, "machine": machine, "origin": self.origin}
        answer = self._request(operation, envelope | arguments)
        self._details = answer.pop("details", {})
        notices = answer.get("notices") if operation == "notices" else answer.pop("notices", None)
        if self.project and isinstance(notices, dict):
            write_notices(self.project, notices)
        return answer

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        details = self._greet()  # the project may have said no in another checkout, of which only the server knows
        for record in records:
            if record["kind"] == "settings":
                details = with_settings(details, record["values"])
        if not details.get(DETAILS, True):
            records = list(map(without_details, records))
        try:
            return super().send(records, source=source, more=more)
        except TooLarge as error:
            if not records:
                raise
            if len(records) == 1:
                return {"added": {}, "attention": [], "corrected": [], "rejected": [{"index": 0, "reason": str(error)}]}
            return self._send_in_halves(records, source, more)

    def _greet(self) -> Record:
        """Comes first: an older server would act on a request without the parts that it lacks, such as a dry run."""
        if self._details is None:
            self.call("notices")
        return self._details or {}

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
            except (TokenRefused, OlderServer) as error:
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
        if self.project and not isinstance(refusal, NotPermitted):
            note_trouble(self.project, f"this project's reviews are kept here, and not sent to the team. {refusal}")
        raise refusal
