"""Django's `migrate`, made safe against a kill, and followed by the rebuilding that a migration asks for.

Django commits a migration that adds an index, and only then records it. If it is killed between the two, every later
attempt fails on tables that already exist. Here both are in one transaction. The last one also holds the permissions
and groups that Django creates at the end, since nothing would show that those are missing.
"""

from contextlib import ExitStack
from typing import Any

from django.core.management.commands import migrate
from django.db import connection, transaction

from evidence.db.database import pending_migrations
from evidence.ingest.rebuilding import rebuild_stale_sessions


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with ExitStack() as self._applying:
            super().handle(*args, **options)
        # A migration only marks the sessions whose figures it outdates: today's code needs today's tables.
        if not (options["plan"] or options["check_unapplied"] or options["prune"] or pending_migrations()):
            rebuild_stale_sessions()

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        if action == "apply_start":
            self._applying.close()
            if migration.atomic:
                self._applying.enter_context(connection.constraint_checks_disabled())  # SQLite cannot in a transaction
                self._applying.enter_context(transaction.atomic())
        super().migration_progress_callback(action, migration, fake)
