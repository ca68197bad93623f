"""Reads a SQLite file that is not ours to change: the bash plugin's database, or a backup."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryDirectory

from signals.base.files import remove
from signals.base.refusal import Refusal

MAGIC = b"SQLite format 3\0"
JOURNALS = ("-wal", "-journal")
WAL_HEADER_BYTES = 32
COPY_TRIES = 50


@contextmanager
def read_only(path: str) -> Iterator[sqlite3.Connection]:
    """The file as it is now, checked for damage. Text that is not UTF-8 gets replacement characters.

    Even with `mode=ro`, SQLite creates files beside a WAL database, and with `immutable` it ignores the WAL. So it is
    read from a private copy.
    """
    if first_bytes(path, len(MAGIC)) != MAGIC:
        raise Refusal(f"{path} is not a SQLite database.")
    with TemporaryDirectory(prefix="interverse-") as folder:
        copy = _snapshot(os.path.realpath(path), folder)
        with closing(sqlite3.connect(copy)) as database:
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            if fault := damage(database):
                raise Refusal(f"{path} is damaged or cut short: {fault}.")
            yield database


def first_bytes(path: str, count: int) -> bytes:
    """Refuses what is not a file with something in it."""
    if not os.path.exists(path):
        raise Refusal(f"{path} does not exist.")
    if not os.path.isfile(path):
        raise Refusal(f"{path} is {'a folder, ' if os.path.isdir(path) else ''}not a file.")
    if not (start := _start(path, count)):
        raise Refusal(f"{path} is empty.")
    return start


def damage(database: sqlite3.Connection) -> str:
    """SQLite's own words for it; empty if there is none. A lock or a failing disk is raised instead."""
    try:
        found = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.OperationalError:
        raise
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        return str(error)
    return "" if found == "ok" else str(found)


def table_names(database: sqlite3.Connection) -> set[str]:
    listed = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    return {name.lower() for (name,) in listed}


def _snapshot(path: str, folder: str) -> str:
    """Frames added to the WAL meanwhile do no harm. A checkpoint or a restart of the WAL would mix two states."""
    copy = os.path.join(folder, "copy.db")
    for _ in range(COPY_TRIES):
        before = _generation(path)
        shutil.copyfile(path, copy)
        for suffix in JOURNALS:
            remove(copy + suffix)
            with suppress(FileNotFoundError):
                shutil.copyfile(path + suffix, copy + suffix)
        if _generation(path) == before:
            return copy
        time.sleep(0.05)
    raise Refusal(f"{path} keeps changing while it is read. Try again when less is being written to it.")


def _generation(path: str) -> tuple[int, int, bytes]:
    status, header = os.stat(path), b""
    with suppress(FileNotFoundError):
        header = _start(f"{path}-wal", WAL_HEADER_BYTES)
    return status.st_mtime_ns, status.st_size, header


def _start(path: str, count: int) -> bytes:
    with open(path, "rb") as file:
        return file.read(count)
