"""This machine's database as a backend."""

from __future__ import annotations

from typing import Any

from canaries.deciding.requests import Request
from canaries.evaluation import evaluate_due
from canaries.notify.notices import publish_notices
from canaries.notify.notifications import send_notifications
from evidence.db.database import database_errors
from evidence.ingest.projects import follow_new_origin
from evidence.wire.fields import Record
from hooks.api.backend import Backend, Unavailable
from hooks.api.operations import OPERATIONS, Caller, carry_out


class LocalBackend(Backend):
    def call(self, operation: str, **arguments: Any) -> Record:
        with database_errors(Unavailable):
            return OPERATIONS[operation](Caller(self.project, self.actor), arguments)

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
