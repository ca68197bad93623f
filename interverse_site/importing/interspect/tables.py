"""The bash plugin's tables. Its database has no version stamp, so a missing table or column is simply empty."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evidence.db.database import OUR_TABLE
from evidence.db.sqlite_files import read_only, table_names
from hooks.wiring.other_plugins import INTERSPECT_DATABASE
from signals.base.refusal import Refusal

Row = dict[str, Any]
EVIDENCE_COLUMNS = {"ts", "session_id", "source", "event", "context"}


class Tables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.names = database, table_names(database)

    def rows(self, table: str) -> Iterator[Row]:
        """One at a time, in the order in which they were written. A column that is not there reads as None."""
        if table in self.names:
            columns = self.columns(table)
            for values in self._database.execute(f"SELECT * FROM {_quoted(table)} NOT INDEXED"):
                yield defaultdict(lambda: None, zip(columns, map(_plain, values), strict=True))

    def columns(self, table: str) -> list[str]:
        described = self._database.execute(f"SELECT * FROM {_quoted(table)} LIMIT 0").description
        return [column[0].lower() for column in described]

    def count(self, table: str) -> int:
        if table not in self.names:
            return 0
        return int(self._database.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()[0])


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    """Refuses any other file before anything is stored."""
    try:
        with read_only(path) as database:
            tables = Tables(database)
            _check(path, tables)
            yield tables
    except sqlite3.Error as error:
        raise Refusal(f"{path} cannot be read: {error}.") from None


def _check(path: str, tables: Tables) -> None:
    wanted = f"The bash plugin keeps its own in each project, as {INTERSPECT_DATABASE}."
    if OUR_TABLE in tables.names:
        raise Refusal(f"{path} is a database of Interverse itself, which `restore` takes. {wanted}")
    if "evidence" not in tables.names:
        raise Refusal(f"{path} is not an interspect database: it has no evidence table. {wanted}")
    if missing := sorted(EVIDENCE_COLUMNS - set(tables.columns("evidence"))):
        raise Refusal(f"{path} is not an interspect database: its evidence table lacks {', '.join(missing)}. {wanted}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _plain(value: Any) -> Any:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value
