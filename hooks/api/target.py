"""A command's target. While the database or the server is away, a revert holds on this machine and waits."""

import time
from contextlib import suppress

from canaries.deciding.requests import Request
from canaries.ledger import Target
from canaries.records import RevertRecord
from canaries.routing.routing_entries import Entry, UnreadableRouting, entries_of
from canaries.routing.routing_file import RoutingFile
from evidence.wire.fields import Record
from hooks.api.backend import Backend, Unavailable
from hooks.queue import outbox
from signals.base.fastjson import as_dict, as_list
from signals.base.notices import hold_revert, read_notices


class CommandTarget(Target):
    def __init__(self, backend: Backend, file: RoutingFile | None, commit: bool, commit_anyway: bool) -> None:
        super().__init__(backend.project, backend.actor, file, commit, commit_anyway)
        self.backend, self.has_decided = backend, False

    def store(self, records: list[Record]) -> None:
        self.backend.store(records)

    def decide(self, request: Request) -> Record:
        try:
            answer = self.backend.decide(request)
        except Unavailable as outage:
            if request.action != "revert" or not (answer := self._hold_revert(request)):
                raise
            self.backend.outage = outage  # so that nothing is stored before the revert that waits
            answer["warnings"] = [
                f"{str(outage).rstrip('.')}. The revert holds here, and will be stored when it can be."
            ]
        self.has_decided = True
        return answer

    def notices(self) -> Record:
        """Once a decision is made, the last notices will do, so that it still reaches the routing file."""
        try:
            return self.backend.notices()
        except Unavailable:
            if not self.has_decided:
                raise
        return {"reverted": []} | read_notices(self.project_key)

    def known_overrides(self, notices: Record) -> list[Record]:
        """Those of the checkout and those of the notices, each in the form that the notices give a live one."""
        entries = list(map(Entry, as_list(notices.get("pending"))))
        with suppress(UnreadableRouting):
            entries = (entries_of(self.file.read()) if self.file else []) + entries
        listed = [{"agent": e.text("agent"), "kind": e.action, "change": e.change, "entries": [e.id]} for e in entries]
        return listed + [as_dict(override) for override in as_list(notices.get("live"))]

    def _hold_revert(self, request: Request) -> Record:
        """Empty if neither the checkout nor the last notices know of the override."""
        notices = read_notices(self.project_key)
        known = [each for each in self.known_overrides(notices) if Entry(each).is_for(request.agent, notices)]
        if not known:
            return {}
        entries = sorted({entry for override in known for entry in override["entries"]})
        alerts = [alert for alert in as_list(notices.get("alerts")) if Entry(alert).is_for(request.agent, notices)]
        asked = request.model_dump(include={"agent", "reason", "blacklist"})
        record = RevertRecord(at=time.time(), by=self.actor, entries=entries, **asked)
        outbox.post_from_command(outbox.Parcel(self.project_key, self.backend.server, [record.model_dump()]))
        hold_revert(self.project_key, entries, [a["canary_id"] for a in alerts if a.get("kind") != "observed"])
        was_reverted = bool(entries) and set(entries) <= set(as_list(notices.get("reverted")))
        return {"changed": not was_reverted, "kind": known[0]["kind"], "change": known[0]["change"]}
