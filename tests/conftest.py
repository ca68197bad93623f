import gc
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from unittest import mock

import pytest
import time_machine
from django.db import connection
from django.test import TransactionTestCase
from hypothesis import settings as hypothesis_settings

from tests.support.databases import own_database
from tests.support.sandbox import Sandbox, make_repository

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
hypothesis_settings.load_profile("seeded")

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


def pytest_collection_finish():
    """As a command does once it has started. Otherwise every full collection walks all the tests and modules."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """Each test has a HOME of its own. tests/settings.py has cleared the environment."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setattr("signals.base.client_settings.MANAGED_FOLDER", str(folder / "managed"))
    assert "CLAUDE_CONFIG_DIR" not in os.environ
    return folder


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """After each test, SQLite gets its pages back as they were. Django's flush makes every permission again."""
    if connection.vendor != "sqlite":
        yield
        return
    with closing(sqlite3.connect(":memory:")) as migrated:
        with django_db_blocker.unblock():
            connection.ensure_connection()
            connection.connection.backup(migrated)

        def restore(_test):
            connection.ensure_connection()
            migrated.backup(connection.connection)

        with mock.patch.object(TransactionTestCase, "_fixture_teardown", restore):
            yield


@pytest.fixture
def clock():
    """A frozen clock; `clock.shift(seconds)` moves it."""
    with time_machine.travel(NOW, tick=False) as traveller:
        yield traveller


@pytest.fixture
def sandbox(tmp_path):
    """It uses PostgreSQL when the suite does. A `Sandbox` made by hand always has the embedded database."""
    box = Sandbox(tmp_path / "laptop")
    with own_database() as env:
        box.env |= env
        yield box
        box.wait_for_worker()


@pytest.fixture
def history(transactional_db, clock, tmp_path):
    """A project with a real repository, whose sessions are stored in the test's own process."""
    from tests.support.history import History

    return History(make_repository(tmp_path / "shop"), clock)


@pytest.fixture
def laptop(transactional_db, clock, tmp_path, capfd):
    """Hooks, worker and commands in the test's own process, under the frozen clock."""
    from tests.support.laptop import Laptop

    return Laptop(tmp_path, clock, capfd)
