"""Creates and upgrades the database when it is first needed."""

import functools
import glob
import itertools
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

import django
from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, InterfaceError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from signals.base.files import TEMPORARY_PREFIX, Lock, checksum, make_folder, remove, sync_folder
from signals.base.home import command_line, home_path
from signals.base.refusal import Refusal

OUR_APPS = ("evidence", "canaries", "hooks")
OUR_TABLE = "agent_days"  # no other application has one of this name
MIGRATION_SECONDS = 600
COPY_SECONDS = 30
BEFORE_UPGRADE = "before-upgrade"


@functools.cache
def prepare_database() -> None:
    django.setup()
    if connection.vendor == "sqlite":
        _create_privately(str(connection.settings_dict["NAME"]))
    if pending_migrations() or _is_half_upgraded():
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
    except (DatabaseError, InterfaceError, sqlite3.Error) as error:
        connection.close()
        raise refusal(f"The database {connection.settings_dict['NAME']} cannot be used now: {error}") from error


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    check_not_newer(executor.loader.applied_migrations, "The database", executor.loader)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def check_not_newer(applied: Iterable[tuple[str, str]], subject: str, loader: MigrationLoader | None = None) -> None:
    known = (loader or MigrationLoader(None)).graph.nodes
    if unknown := [name for app, name in applied if app in OUR_APPS and (app, name) not in known]:
        raise Refusal(f"{subject} was written by a newer Interverse (migration {unknown[0]}). Upgrade this one.")


def dated_path(folder: str, stem: str, suffix: str) -> str:
    """One that is not taken."""
    start = os.path.join(folder, f"{stem}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime(time.time()))}")
    paths = (f"{start}{f'_{number}' if number > 1 else ''}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def open_sqlite(path: str) -> closing[sqlite3.Connection]:
    """Beside Django's connection. A file that is missing is created, for its owner alone."""
    _create_privately(path)
    return closing(sqlite3.connect(path, timeout=COPY_SECONDS))


def copy_database(target: str) -> None:
    """The embedded database as one file, consistent also while others write."""
    with open_sqlite(str(connection.settings_dict["NAME"])) as original:
        copy_sqlite(original, target, journal_mode="DELETE")


def copy_sqlite(original: sqlite3.Connection, target: str, *, journal_mode: str) -> None:
    """In one transaction on either side."""

    def give_up_if_locked(status: int, _remaining: int, _total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # Python would try again for ever
            raise sqlite3.OperationalError("database is locked")

    with open_sqlite(target) as copy:
        original.backup(copy, progress=give_up_if_locked)
        copy.execute(f"PRAGMA journal_mode={journal_mode}")


def _is_half_upgraded() -> bool:
    """`migrate` ends by rebuilding the sessions that a migration marked, and may have been cut short there."""
    return apps.get_model("evidence", "Session").objects.filter(is_stale=True).exists()


def _migrate() -> None:
    if not pending_migrations():
        if _is_half_upgraded():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        return
    tables = set(connection.introspection.table_names())
    check_it_is_ours(tables)
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA journal_mode=WAL")
        if not tables:
            _create_tables()
            return
        if "projects" in tables:
            _back_up_before_upgrade()
    # First, so that a first run cut short is still recognised as ours.
    call_command("migrate", "evidence", verbosity=0, interactive=False, skip_checks=True)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _back_up_before_upgrade() -> None:
    """One whole copy for each upgrade, however often that is cut short. Its name ends in a mark of the upgrade."""
    loader, folder = MigrationLoader(connection), home_path("backups")
    suffix = f"-{checksum(ascii([connection.settings_dict['NAME'], loader.graph.leaf_nodes()]))}.db"
    names = glob.glob(f"{BEFORE_UPGRADE}-*{suffix}", root_dir=folder)
    path = os.path.join(folder, names[0]) if names else dated_path(folder, BEFORE_UPGRADE, suffix)
    if names:
        with suppress(sqlite3.DatabaseError), open_sqlite(path) as copy:
            if copy.execute("SELECT count(*) FROM django_migrations").fetchone()[0] < len(loader.applied_migrations):
                return  # the upgrade has begun
    draft = os.path.join(folder, f"{TEMPORARY_PREFIX}upgrade")
    for left_over in ("", "-journal", "-wal", "-shm"):
        remove(draft + left_over)
    copy_database(draft)
    os.replace(draft, path)
    sync_folder(folder)


def _create_tables() -> None:
    """All at once, as the migrations would leave them. Replaying those would take most of a first command's time."""
    recorder = MigrationRecorder(connection)
    with connection.schema_editor() as editor:
        for model in (recorder.migration_qs.model, *apps.get_models()):
            editor.create_model(model)
        done = [recorder.migration_qs.model(app=app, name=name) for app, name in MigrationLoader(None).disk_migrations]
        recorder.migration_qs.bulk_create(done)
        emit_post_migrate_signal(0, False, connection.alias)


def check_it_is_ours(tables: set[str]) -> None:
    """A developer's shell often has DATABASE_URL set for the application that they work on."""
    if tables - {"django_migrations"} and OUR_TABLE not in tables:
        sharing = f", or run `{command_line('migrate')}` if Interverse is meant to share it"
        raise Refusal(
            f"DATABASE_URL names the database {connection.settings_dict['NAME']}, which holds another application's "
            "tables. Set INTERVERSE_DATABASE_URL, which comes first (empty means the embedded database)"
            f"{'' if connection.vendor == 'sqlite' else sharing}."
        )


def _create_privately(path: str) -> None:
    if not os.path.exists(path):
        make_folder(os.path.dirname(path))
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
