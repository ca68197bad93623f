"""Creates and upgrades the database when it is first needed."""

from __future__ import annotations

import functools
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import django
from django.core.management import call_command
from django.db import DatabaseError, InterfaceError, connection
from django.db.migrations.executor import MigrationExecutor

from signals.files import Lock, make_folder
from signals.home import command_line, home_path
from signals.refusal import Refusal

OUR_APPS = ("evidence", "canaries", "hooks")
MIGRATION_SECONDS = 600


@functools.cache
def prepare_database() -> None:
    django.setup()
    if connection.vendor == "sqlite":
        _create_privately(str(connection.settings_dict["NAME"]))
    if pending_migrations():
        with Lock(home_path("locks", "migrate"), MIGRATION_SECONDS):
            _migrate()


def has_database() -> bool:
    """False where the embedded one has never been needed."""
    return connection.vendor != "sqlite" or os.path.exists(connection.settings_dict["NAME"])


@contextmanager
def database_errors(refusal: type[Refusal] = Refusal) -> Iterator[None]:
    """A locked, full or unreachable database, as one clear message."""
    try:
        yield
    except (DatabaseError, InterfaceError) as error:
        connection.close()
        raise refusal(f"The database {connection.settings_dict['NAME']} cannot be used now: {error}") from error


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    known = executor.loader.graph.nodes
    if unknown := [
        name for app, name in executor.loader.applied_migrations if app in OUR_APPS and (app, name) not in known
    ]:
        raise Refusal(f"The database was written by a newer Interverse (migration {unknown[0]}). Upgrade this one.")
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def copy_sqlite(source: str, target: str) -> None:
    """A consistent copy, also while others write."""
    _create_privately(target)
    with closing(sqlite3.connect(source, timeout=30)) as original, closing(sqlite3.connect(target, timeout=30)) as copy:
        original.backup(copy)


def _migrate() -> None:
    if not pending_migrations():
        return
    tables = set(connection.introspection.table_names())
    _check_it_is_ours(tables)
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA journal_mode=WAL")
        if "projects" in tables:
            name = time.strftime("before-upgrade-%Y%m%d-%H%M%S.db", time.gmtime())
            copy_sqlite(str(connection.settings_dict["NAME"]), home_path("backups", name))
    # First, so that a first run cut short is still recognised as ours.
    call_command("migrate", "evidence", verbosity=0, interactive=False, skip_checks=True)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _check_it_is_ours(tables: set[str]) -> None:
    """A developer's shell often has DATABASE_URL set for the application that they work on."""
    if tables - {"django_migrations"} and "agent_days" not in tables:
        raise Refusal(
            f"DATABASE_URL names the database {connection.settings_dict['NAME']}, which holds another application's "
            "tables. Set INTERVERSE_DATABASE_URL, which comes first (empty means the embedded database), or run "
            f"`{command_line('migrate')}` if Interverse is meant to share it."
        )


def _create_privately(path: str) -> None:
    if not os.path.exists(path):
        make_folder(os.path.dirname(path))
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
