"""Backups of a PostgreSQL database, with PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from django.db import connection

from evidence.db.database import OUR_TABLE, check_it_is_ours, check_not_newer
from signals.base.refusal import Refusal

NAME, SUFFIX, MAGIC = "PostgreSQL", ".dump", b"PGDMP"
LOCK_SECONDS = 30


def dump(path: str) -> None:
    """pg_dump reads one snapshot."""
    tables = [f"--table={table}" for table in sorted(_our_tables())]
    _run_on_database("pg_dump", "--format=custom", f"--file={path}", f"--lock-wait-timeout={LOCK_SECONDS}s", *tables)


@contextmanager
def checked(path: str) -> Iterator[str]:
    """Gives it as a file of SQL. Writing that reads the archive to its end before anything is changed."""
    archive = os.path.abspath(path)
    with TemporaryDirectory(prefix="interverse-") as folder:
        script = os.path.join(folder, "restore.sql")
        failure = f"{path} is damaged, cut short or made by a newer pg_dump"
        _run(["pg_restore", "--no-owner", "--no-privileges", f"--file={script}", archive], failure)
        listed = re.search(rf" TABLE (?!DATA )(.+) {OUR_TABLE} ", _run(["pg_restore", "--list", archive], failure))
        if listed is None:
            raise Refusal(f"{path} is not a backup of Interverse. Give a file that `backup` wrote.")
        _check_schema(path, listed[1])
        copied = _run(["pg_restore", "--data-only", "--table=django_migrations", "--file=-", archive], failure)
        rows = (line.split("\t") for line in copied.splitlines())
        check_not_newer([(row[1], row[2]) for row in rows if len(row) == 4], path)
        yield script


def load(script: str) -> None:
    """All or nothing. `pg_restore --clean` would leave the tables that an older backup does not know."""
    tables = ", ".join(map(connection.ops.quote_name, sorted(_our_tables())))
    clear = f"SET lock_timeout = '{LOCK_SECONDS}s'; SET client_min_messages = error; DROP TABLE IF EXISTS {tables}"
    options = ("--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1")
    _run_on_database("psql", *options, f"--command={clear}", f"--file={script}")


def check_replaceable(tables: set[str]) -> None:
    """In a shared database, the users and the migrations are the other application's too."""
    check_it_is_ours(tables)
    if others := sorted(tables - _our_tables()):
        raise Refusal(
            f"The database {connection.settings_dict['NAME']} has tables that this Interverse does not know, such as "
            f"{others[0]}. Create an empty database, name it in DATABASE_URL and restore into that."
        )


def _check_schema(path: str, schema: str) -> None:
    """A dump names its schema in every statement, so it would be restored beside the tables that it should replace."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_schema()")
        (current,) = cursor.fetchone()
    if current != schema:
        raise Refusal(
            f"{path} is a backup of the schema {schema}, which is not the one that DATABASE_URL selects. "
            "Create that schema if it is missing, and select it with ?options=-csearch_path%3DNAME."
        )


def _our_tables() -> set[str]:
    return {*connection.introspection.django_table_names(), "django_migrations"}


def _run_on_database(program: str, *options: str) -> None:
    """Django passes the password in the environment, where other users cannot read it."""
    (_, *address), env = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    if session_options := connection.settings_dict["OPTIONS"].get("options"):  # such as the schema; Django omits them
        env = {**(env or {}), "PGOPTIONS": session_options}
    _run([program, "--no-password", *options, *address], f"{program} failed, and nothing was changed", env)


def _run(command: list[str], failure: str, env: dict[str, str] | None = None) -> str:
    if shutil.which(command[0]) is None:
        raise Refusal(
            f"{command[0]} is not on PATH. Install PostgreSQL's client programs (Debian: postgresql-client), "
            "in the server's version."
        )
    done = subprocess.run(
        command, env=os.environ | (env or {}), stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        raise Refusal(f"{failure}: {done.stderr.strip()}")
    return done.stdout
