"""Databases for commands that run in processes of their own."""

import os
import sqlite3
import uuid
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

POSTGRESQL_URL = os.environ.get("INTERVERSE_TEST_DATABASE_URL", "")

embedded_only = pytest.mark.skipif(bool(POSTGRESQL_URL), reason="does not depend on PostgreSQL; the SQLite run has it")
postgresql_only = pytest.mark.skipif(not POSTGRESQL_URL, reason="needs PostgreSQL; that run of the suite has it")


@contextmanager
def own_database(server=POSTGRESQL_URL):
    """The environment that selects a new, empty database on that server; none for the embedded one."""
    if not server:
        yield {}
        return
    name = f"interverse_{uuid.uuid4().hex}"
    query(server, f"CREATE DATABASE {name}")
    try:
        yield {"DATABASE_URL": urlsplit(server)._replace(path=f"/{name}").geturl()}
    finally:
        query(server, f"DROP DATABASE {name} WITH (FORCE)")


def query(database, sql):
    """`database` is a PostgreSQL URL or a SQLite file."""
    if isinstance(database, str):
        import psycopg

        connection = psycopg.connect(database, autocommit=True)
    else:
        connection = sqlite3.connect(database, timeout=30, isolation_level=None)
    with closing(connection):
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else []
