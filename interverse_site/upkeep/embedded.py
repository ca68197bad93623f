"""Backups of the embedded database, which are themselves SQLite databases."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from evidence.db import sqlite_files
from evidence.db.database import (
    OUR_TABLE,
    check_it_is_ours,
    check_not_newer,
    copy_database,
    copy_sqlite,
    dated_path,
    open_sqlite,
)
from signals.base.files import make_folder
from signals.base.home import home_path
from signals.base.refusal import Refusal

NAME, SUFFIX, MAGIC = "the embedded database", ".db", sqlite_files.MAGIC

dump = copy_database
check_replaceable = check_it_is_ours


@contextmanager
def checked(path: str) -> Iterator[sqlite3.Connection]:
    if os.path.exists(_path()) and os.path.samefile(path, _path()):
        raise Refusal(f"{path} is the database itself. Give a file that `backup` wrote.")
    with sqlite_files.read_only(path) as backup:
        if not {OUR_TABLE, "django_migrations"} <= sqlite_files.table_names(backup):
            raise Refusal(
                f"{path} is not a backup of Interverse. `import_interspect` reads the bash plugin's database."
            )
        check_not_newer(backup.execute("SELECT app, name FROM django_migrations"), path)
        yield backup


def load(backup: sqlite3.Connection) -> None:
    """Through SQLite, not over the file, so that a process that has it open sees the new content."""
    copy_sqlite(backup, _path(), journal_mode="WAL")


def is_damaged() -> bool:
    with open_sqlite(_path()) as database:
        return bool(sqlite_files.damage(database))


def set_aside() -> str:
    """Moves a damaged database, which SQLite can neither copy nor write over."""
    make_folder(home_path("backups"))
    target = dated_path(home_path("backups"), "damaged", SUFFIX)
    for suffix in (*sqlite_files.JOURNALS, "-shm", ""):
        if os.path.exists(source := os.path.realpath(_path()) + suffix):
            shutil.move(source, target + suffix)
    return target


def _path() -> str:
    return str(connection.settings_dict["NAME"])
