import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit

from evidence.db.database import open_sqlite
from tests.support.databases import POSTGRESQL_URL, embedded_only, own_database, postgresql_only, query
from tests.support.interspect import OldDatabase
from tests.support.paths import ROOT
from tests.support.sandbox import Sandbox, git, make_repository
from tests.support.server import Server
from tests.support.sessions import Session


def database(sandbox):
    return sandbox.env.get("DATABASE_URL") or sandbox.home / "interverse.db"


def content(sandbox):
    """Every row of every table, and the next ids."""
    listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    if POSTGRESQL_URL:
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' UNION SELECT 'pg_sequences'"
    place = database(sandbox)
    return {name: sorted(map(repr, query(place, f"SELECT * FROM {name}"))) for (name,) in query(place, listing)}


def fill(sandbox, agent, *options):
    old = OldDatabase(sandbox.root / f"{agent}.db")
    old.evidence(session_id=agent, context='{"description": "naïve \\\\ \'quoted\'\\t"}')
    old.samples(old.override(agent, canary="alert"), range(3))
    sandbox.run("import_interspect", old.close(), *options)


def alerts(sandbox):
    notices = [json.loads(path.read_text()) for path in (sandbox.home / "notices").iterdir()]
    return sorted(alert["agent"] for notice in notices for alert in notice["alerts"])


def back_up(sandbox, *arguments, **options):
    return Path(sandbox.run("backup", *arguments, **options).stdout.strip())


def refusal(sandbox, *arguments, **options):
    done = sandbox.run(*arguments, check=False, **options)
    assert done.returncode == 1
    return done.stderr


def test_a_restore_brings_back_every_row_and_can_itself_be_undone(sandbox):
    fill(sandbox, "fd-style")
    backup, then = back_up(sandbox), content(sandbox)
    fill(sandbox, "fd-docs")
    fill(sandbox, "fd-other", "--project", make_repository(sandbox.root / "other"))
    now = content(sandbox)
    assert "Add --yes" in refusal(sandbox, "restore", backup)
    assert content(sandbox) == now != then
    kept = sandbox.run("restore", backup, "--yes").stdout.split()[-1]
    assert content(sandbox) == then
    assert alerts(sandbox) == ["fd-style"]
    sandbox.run("restore", kept, "--yes")
    assert content(sandbox) == now
    assert alerts(sandbox) == ["fd-docs", "fd-other", "fd-style"]


def test_a_restore_keeps_later_revocations_and_reverts(sandbox):
    for name in ("stolen", "kept"):
        sandbox.run("token", "create", name)
    sandbox.run("createsuperuser", "--no-input", "--username", "south", "--email", "south@example.invalid")
    sandbox.run("createsuperuser", "--no-input", "--username", "gone", "--email", "gone@example.invalid")
    sandbox.run("override", "apply", "fd-style", "--yes")
    sandbox.run("override", "apply", "fd-kept", "--yes")
    backup = sandbox.run("backup").stdout.strip()
    sandbox.run("override", "apply", "fd-later", "--yes")
    git(sandbox.project, "branch", "feature")
    sandbox.run("token", "revoke", "stolen")
    log = "LogEntry.objects.log_actions(User.objects.get(username='south').pk, gone, 3)"  # as the admin does
    sandbox.run("shell", "--command", f"gone = User.objects.filter(username='gone'); {log}; gone.delete()")
    sandbox.rows("UPDATE auth_user SET is_active = false")
    sandbox.run("override", "revert", "fd-style", "--blacklist")
    sandbox.run("override", "revert", "fd-later")

    said = sandbox.run("restore", backup, "--yes").stdout

    assert [name in said for name in ("stolen", "south", "fd-style", "fd-later", "fd-kept")] == [True] * 4 + [False]
    assert sandbox.rows("SELECT name FROM tokens WHERE revoked_at IS NULL") == [("kept",)]
    assert sandbox.rows("SELECT username FROM auth_user WHERE is_active") == []
    assert sandbox.rows("SELECT pattern_key FROM blacklist") == [("fd-style",)]
    git(sandbox.project, "checkout", "-q", "feature")
    sandbox.run("status")
    assert [Session(sandbox).is_denied(agent) for agent in ("fd-style", "fd-later", "fd-kept")] == [False, False, True]


def test_a_project_that_a_restore_brings_back_keeps_its_later_revert(sandbox):
    sandbox.run("override", "apply", "fd-style", "--yes")
    git(sandbox.project, "branch", "feature")
    backup = back_up(sandbox)
    sandbox.run("override", "revert", "fd-style")
    delete = "from canaries.upkeep.deleting import delete_project; delete_project(Project.objects.get())"
    sandbox.run("shell", "--command", delete)
    assert "fd-style" in sandbox.run("restore", backup, "--yes").stdout
    git(sandbox.project, "checkout", "-q", "feature")
    assert not Session(sandbox).is_denied("fd-style")


def test_a_restore_keeps_a_later_no_to_details(sandbox):
    sandbox.run("override", "apply", "fd-style", "--yes")
    backup = back_up(sandbox)
    (folder := sandbox.project / ".clavain/interspect").mkdir(parents=True, exist_ok=True)
    (folder / "confidence.json").write_text('{"store_finding_details": false}')
    sandbox.run("status")
    assert "reverted" not in sandbox.run("restore", backup, "--yes").stdout
    asked = "print(Project.objects.get().confidence.store_finding_details)"
    assert sandbox.run("shell", "--command", asked).stdout.endswith("False\n")


def test_a_new_machine_needs_no_confirmation_and_goes_on_from_the_backup(sandbox, tmp_path):
    fill(sandbox, "fd-style")
    new = Sandbox(tmp_path / "new")
    with own_database() as env:
        new.env |= env
        assert "kept" not in new.run("restore", back_up(sandbox)).stdout
        assert content(new) == content(sandbox)
        fill(new, "fd-docs")
        assert alerts(new) == ["fd-docs", "fd-style"]
    assert POSTGRESQL_URL or query(database(new), "PRAGMA journal_mode") == [("wal",)]


def test_a_backup_is_one_private_file_and_replaces_none(sandbox):
    (folder := sandbox.root / "safe").mkdir()
    made = [back_up(sandbox, folder / "mine"), back_up(sandbox, folder), back_up(sandbox, folder)]
    before = made[0].read_bytes()
    assert "exists already" in refusal(sandbox, "backup", made[0])
    assert "not a folder that you can write to" in refusal(sandbox, "backup", folder / "missing" / "mine")
    assert made[0].read_bytes() == before
    assert sorted(folder.iterdir()) == sorted(made)
    assert {path.stat().st_mode & 0o777 for path in made} == {0o600}


def test_a_backup_is_consistent_while_another_process_writes(sandbox):
    fill(sandbox, "fd-style")
    stop = threading.Event()

    def count_in_two_tables():
        while not stop.wait(0.001):
            statements = "BEGIN; UPDATE agent_days SET p0 = p0 + 1; UPDATE uses SET number = number + 1; COMMIT"
            if POSTGRESQL_URL:
                query(database(sandbox), statements)
            else:
                with open_sqlite(str(database(sandbox))) as connection:
                    connection.executescript(statements)

    writer = threading.Thread(target=count_in_two_tables)
    writer.start()
    try:
        backup = back_up(sandbox)
    finally:
        stop.set()
        writer.join()
    sandbox.run("restore", backup, "--yes")
    ((first, second),) = query(database(sandbox), "SELECT p0, number - 1 FROM agent_days, uses")
    assert first == second > 0


def test_a_file_that_is_no_whole_backup_of_ours_changes_nothing(sandbox):
    fill(sandbox, "fd-style")
    whole = back_up(sandbox).read_bytes()
    query(database(sandbox), "INSERT INTO django_migrations VALUES (900, 'evidence', '9999_later', '2030-01-01')")
    newer = sandbox.root / "newer"
    if POSTGRESQL_URL:
        subprocess.run(["pg_dump", "-Fc", "-f", newer, database(sandbox)], check=True)
    else:
        query(database(sandbox), f"VACUUM INTO '{newer}'")
    query(database(sandbox), "DELETE FROM django_migrations WHERE id = 900")
    before, bad = content(sandbox), sandbox.root / "bad"
    cases = {
        b"": "is empty",
        b"Notes": "is not a backup of Interverse",
        whole[: len(whole) * 9 // 10]: "cut short",
        newer.read_bytes(): "newer Interverse",
        (sandbox.root / "fd-style.db").read_bytes(): "uses PostgreSQL" if POSTGRESQL_URL else "import_interspect",
    }
    for data, cause in cases.items():
        bad.write_bytes(data)
        assert cause in refusal(sandbox, "restore", bad, "--yes")
    assert content(sandbox) == before


def test_a_backup_of_an_older_schema_is_brought_up_to_date(sandbox):
    fill(sandbox, "fd-style")
    backup = back_up(sandbox)
    sandbox.run("migrate", "hooks", "zero")
    if POSTGRESQL_URL:
        subprocess.run(["pg_dump", "-Fc", "-f", backup, database(sandbox)], check=True)
    else:
        backup.unlink()
        query(database(sandbox), f"VACUUM INTO '{backup}'")
    sandbox.run("token", "create", "since")
    sandbox.run("restore", backup, "--yes")
    assert query(database(sandbox), "SELECT count(*) FROM tokens") == [(0,)]


def test_a_running_server_sees_what_was_restored(sandbox):
    with Server(sandbox) as server:
        earlier, backup, later = server.token("earlier"), back_up(sandbox), server.token("later")
        assert server.api("projects", later, {}).status == 200
        sandbox.run("restore", backup, "--yes")
        assert [server.api("projects", token, {}).status for token in (earlier, later)] == [200, 401]


def test_another_applications_database_is_never_replaced(sandbox, tmp_path):
    backup = back_up(sandbox)
    with own_database() as env:
        theirs = env.get("DATABASE_URL") or tmp_path / "theirs.db"
        query(theirs, "CREATE TABLE orders (id int)")
        env = env or {"DATABASE_URL": f"sqlite:///{theirs}"}
        assert "another application's" in refusal(sandbox, "restore", backup, "--yes", env=env)
        assert query(theirs, "SELECT * FROM orders") == []


@embedded_only
def test_a_damaged_database_is_set_aside_and_replaced(sandbox):
    fill(sandbox, "fd-style")
    backup, before = back_up(sandbox), content(sandbox)
    database(sandbox).write_bytes(b"ruined" * 999)
    assert "Add --yes" in refusal(sandbox, "restore", backup)
    kept = Path(sandbox.run("restore", backup, "--yes").stdout.split()[-1])
    assert kept.read_bytes() == b"ruined" * 999
    assert content(sandbox) == before
    assert database(sandbox).stat().st_mode & 0o777 == 0o600
    assert "the database itself" in refusal(sandbox, "restore", database(sandbox), "--yes")


@embedded_only
def test_a_teams_laptop_has_nothing_to_look_after(sandbox, tmp_path):
    backup, laptop = back_up(sandbox), Sandbox(tmp_path / "member")
    laptop.env["INTERVERSE_SERVER"] = "https://reviews.example.invalid"
    for command in (["backup"], ["prune"], ["restore", backup]):
        assert "has no database of its own" in refusal(laptop, *command)
    assert not (laptop.home / "interverse.db").exists()


@postgresql_only
def test_the_password_reaches_pg_dump_outside_its_arguments(sandbox):
    url, programs = urlsplit(sandbox.env["DATABASE_URL"]), sandbox.root / "bin"
    password = url.password or "hidden-word"
    programs.mkdir()
    env = {"DATABASE_URL": url._replace(netloc=f"{url.username}:{password}@{url.netloc.rpartition('@')[2]}").geturl()}
    assert "postgresql-client" in refusal(sandbox, "backup", env=env | {"PATH": str(programs)})
    assert os.listdir(sandbox.home / "backups") == []
    spy = programs / "pg_dump"
    spy.write_text(f'#!/bin/sh\nprintf "%s\\n" "$*" "$PGPASSWORD" > "$0.seen"\nexec {shutil.which("pg_dump")} "$@"\n')
    spy.chmod(0o700)
    back_up(sandbox, env=env | {"PATH": f"{programs}:{sandbox.env['PATH']}"})
    arguments, given = spy.with_suffix(".seen").read_text().splitlines()
    assert given == password not in arguments


@postgresql_only
def test_a_restore_that_fails_halfway_changes_nothing(sandbox):
    backup = back_up(sandbox)
    fill(sandbox, "fd-style")
    query(database(sandbox), "CREATE VIEW dashboard AS SELECT * FROM evidence")
    before = content(sandbox)
    assert "nothing was changed" in refusal(sandbox, "restore", backup, "--yes")
    assert content(sandbox) == before


@postgresql_only
def test_a_schema_that_the_url_selects_is_backed_up_and_restored_there_alone(sandbox):
    plain = dict(sandbox.env)
    query(database(sandbox), "CREATE SCHEMA reviews")
    sandbox.env["DATABASE_URL"] += "?options=-c%20search_path%3Dreviews"
    fill(sandbox, "fd-style")
    backup = back_up(sandbox)
    fill(sandbox, "fd-later")
    sandbox.run("restore", backup, "--yes")
    assert query(plain["DATABASE_URL"], "SELECT group_id FROM reviews.modifications") == [("fd-style",)]
    assert "backup of the schema reviews" in refusal(sandbox, "restore", backup, "--yes", env=plain)


@postgresql_only
def test_the_docs_recipe_moves_the_embedded_database_to_postgresql(sandbox, tmp_path):
    old, dump = Sandbox(tmp_path / "old"), tmp_path / "all.jsonl"
    old.run("import_transcripts", ROOT / "tests/fixtures/misread")
    fill(old, "fd-style")
    old.run("token", "create", "member")
    leave_out = ("-e", "contenttypes", "-e", "auth.permission")
    old.run("dumpdata", "--format", "jsonl", "--natural-foreign", *leave_out, "--output", dump)
    sandbox.run("loaddata", dump)
    for report in ("quality", "findings", "runs"):
        assert sandbox.json(report, "--all") == old.json(report, "--all")
    assert sandbox.json("findings", "--all")["findings"] and "member" in sandbox.run("token", "list").stdout
    fill(sandbox, "fd-docs")  # new rows get ids after those that were loaded
    assert {canary["agent"] for canary in sandbox.json("status", "--all")["canaries"]} == {"fd-style", "fd-docs"}
