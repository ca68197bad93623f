"""Django's `migrate`, made safe against a kill.

Django commits a migration that adds an index, and only then records it. If it is killed between the two, every later
attempt fails on tables that already exist. Here both are in one transaction.
"""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from django.core.management.commands import migrate
from django.db import connection, transaction


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with ExitStack() as self._applying:
            super().handle(*args, **options)

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        if action == "apply_start" and migration.atomic:
            self._applying.enter_context(connection.constraint_checks_disabled())  # SQLite cannot in a transaction
            self._applying.enter_context(transaction.atomic())
        elif action == "apply_success":
            self._applying.close()
        super().migration_progress_callback(action, migration, fake)
