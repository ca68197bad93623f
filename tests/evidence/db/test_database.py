import subprocess

import pytest

from tests.support.databases import embedded_only, postgresql_only, query


@pytest.fixture
def database(sandbox):
    return sandbox.env.get("DATABASE_URL") or sandbox.home / "interverse.db"


def at_once(sandbox, count):
    options = {"cwd": sandbox.project, "env": sandbox.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    started = [subprocess.Popen(sandbox.command("token", "create", f"t{n}"), **options) for n in range(count)]
    for process in started:
        said = process.communicate(timeout=300)[1]
        assert process.returncode == 0, said


def test_many_first_commands_at_once_create_it_once(sandbox, database):
    at_once(sandbox, 5)
    assert query(database, "SELECT count(*) FROM tokens") == [(5,)]
    assert query(database, "SELECT app FROM django_migrations GROUP BY app, name HAVING count(*) > 1") == []
    assert not (sandbox.home / "backups").exists()


@embedded_only
def test_an_upgrade_is_made_once_after_a_private_backup(sandbox, database):
    sandbox.run("override", "apply", "fd-style", "--yes")
    sandbox.run("migrate", "hooks", "zero")
    at_once(sandbox, 4)
    (backup,) = (sandbox.home / "backups").iterdir()
    assert query(backup, "SELECT group_id FROM canary") == query(database, "SELECT group_id FROM canary") != []
    assert query(backup, "SELECT name FROM django_migrations WHERE app = 'hooks'") == []
    modes = [path.stat().st_mode & 0o777 for path in (sandbox.home, backup.parent, database, backup)]
    assert modes == [0o700, 0o700, 0o600, 0o600]
    assert query(database, "PRAGMA journal_mode") == [("wal",)]


def test_a_database_of_a_newer_version_is_refused(sandbox, database):
    sandbox.run("status")
    query(database, "INSERT INTO django_migrations VALUES (900, 'canaries', '9999_later', '2030-01-01')")
    refused = sandbox.run("status", check=False)
    assert refused.returncode == 1
    assert "newer Interverse (migration 9999_later)" in refused.stderr


def test_another_applications_database_is_refused_and_left_alone(sandbox, tmp_path):
    theirs = sandbox.env.get("DATABASE_URL") or tmp_path / "theirs.db"
    query(theirs, "CREATE TABLE orders (id int)")
    sandbox.env.setdefault("DATABASE_URL", f"sqlite:///{theirs}")
    assert "another application's tables" in sandbox.run("status", check=False).stderr
    with pytest.raises(Exception, match="django_migrations"):
        query(theirs, "SELECT * FROM django_migrations")
    assert sandbox.json("status", env={"INTERVERSE_DATABASE_URL": ""})["canaries"] == []


@postgresql_only
def test_migrate_by_hand_agrees_to_share_a_database(sandbox, database):
    query(database, "CREATE TABLE orders (id int)")
    assert " migrate`" in sandbox.run("status", check=False).stderr
    sandbox.run("migrate")
    assert sandbox.json("status")["canaries"] == []
