"""This machine's database as a backend."""

from __future__ import annotations

from typing import Any

from canaries.evaluation import evaluate_due
from canaries.notices import publish_notices
from canaries.notifications import send_notifications
from evidence.database import database_errors
from evidence.fields import Record
from evidence.projects import follow_new_origin
from hooks.backends import Backend, Unavailable
from hooks.operations import OPERATIONS, Caller


class LocalBackend(Backend):
    def call(self, operation: str, **arguments: Any) -> Record:
        with database_errors(Unavailable):
            return OPERATIONS[operation](Caller(self.project, self.actor), arguments)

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
