"""Django's `migrate`, made safe against a kill, and followed by the rebuilding that a migration asks for.

Django commits a migration that adds an index, and only then records it. If it is killed between the two, every later
attempt fails on tables that already exist. Here both are in one transaction. The last one also holds the permissions
and groups that Django creates at the end, since nothing would show that those are missing.
"""

import sys
from contextlib import ExitStack
from typing import Any

from django.core.management.commands import migrate
from django.db import connection, transaction

from evidence.db.database import pending_migrations
from evidence.ingest.batch import rebuild_sessions
from evidence.models import Project, Session

WORTH_A_NOTICE = 2000


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with ExitStack() as self._applying:
            super().handle(*args, **options)
        # A migration only marks the sessions whose figures it outdates: today's code needs today's tables.
        if not (options["plan"] or options["check_unapplied"] or options["prune"] or pending_migrations()):
            _rebuild_stale_sessions()

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        if action == "apply_start":
            self._applying.close()
            if migration.atomic:
                self._applying.enter_context(connection.constraint_checks_disabled())  # SQLite cannot in a transaction
                self._applying.enter_context(transaction.atomic())
        super().migration_progress_callback(action, migration, fake)


def _rebuild_stale_sessions() -> None:
    """Cut short, it goes on where it stopped."""
    stale = Session.objects.filter(is_stale=True).order_by("start_ts")
    if (count := stale.count()) >= WORTH_A_NOTICE and sys.stderr:
        sys.stderr.write(f"Bringing the figures of {count:,} sessions up to date. This is done once.\n")
    for project in Project.objects.filter(pk__in=stale.values("project_id")):
        rebuild_sessions(project, list(stale.filter(project=project).values_list("session_id", flat=True)))
