"""This machine's database as a backend."""

from collections.abc import Sequence
from typing import Any

from canaries.deciding.requests import Request
from canaries.evaluation import evaluate_due
from canaries.notify.notices import publish_notices
from canaries.notify.notifications import send_notifications
from evidence.db.database import database_errors
from evidence.ingest.projects import follow_new_origin
from evidence.wire.fields import Record
from hooks.api.backend import Backend, Unavailable
from hooks.api.operations import OPERATIONS, Caller, Records, carry_out, take_records


class LocalBackend(Backend):
    def call(self, operation: str, **arguments: Any) -> Record:
        with database_errors(Unavailable):
            return OPERATIONS[operation](Caller(self.project, self.actor), arguments)

    def send(self, records: Sequence[Record], *, source: str = "command", more: bool = False) -> Record:
        """Any number at once: storing a part of a long session costs nearly as much as storing all of it."""
        asked = Records.model_construct(None, records=records, source=source, more=more)
        with database_errors(Unavailable):
            return take_records(Caller(self.project, self.actor), asked)

    def decide(self, request: Request) -> Record:
        with database_errors(Unavailable):
            return carry_out(Caller(self.project, self.actor), request)

    def catch_up(self) -> None:
        with database_errors():
            try:
                evaluate_due()
            finally:
                send_notifications()


def local_backend(project: str, actor: str, folder: str) -> LocalBackend:
    if project and folder and (moved := follow_new_origin(folder)):
        publish_notices(moved)
    return LocalBackend(project, actor)
