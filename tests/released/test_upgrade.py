"""What a release stored opens whole."""

import fcntl
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.released.conftest import FIRST, SECOND
from tests.support.databases import embedded_only, query
from tests.support.paths import ROOT
from tests.support.sessions import Session, report

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("released", [FIRST, SECOND], indirect=True)]

FINDINGS = "SELECT id, agent, title, mark FROM findings ORDER BY id"
EVIDENCE = 'SELECT id, session_id, event, "key" FROM evidence ORDER BY id'
COLLECTORS = {FIRST: "hooks.collecting", SECOND: "hooks.pipeline.collecting"}
MIGRATIONS = "SELECT app, name FROM django_migrations ORDER BY id"
KILLED_UPGRADE = """
import os, django
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import post_migrate
from evidence.db import database
{}
database.prepare_database()
"""
KILLS = (
    "database.copy_database = lambda path: (database.open_sqlite(path), os._exit(9))",
    "MigrationRecorder.record_applied = lambda *_: os._exit(9)",
    "post_migrate.connect(lambda **_: os._exit(9), weak=False)",
    "post_migrate.connect(lambda **_: database.pending_migrations() or os._exit(9), weak=False)",
)


@contextmanager
def no_worker(machine):
    with (machine.home / "locks" / "worker").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def review(machine):
    return Session(machine).play({"fd-safety": report(0, 2), "fd-style": report(3)}).id


def listed(machine, name, *keys):
    return [tuple(row[key] for key in keys) for row in machine.json(name, "--limit", "0")[name]]


def test_a_home_that_the_release_wrote_opens_whole(released):
    released.run("install")
    stored = [review(released), review(released)]
    marked = released.json("quality", "fd-safety")["findings"][0]["id"]
    released.run("correct", "fd-safety", "--reason", "agent_wrong", "--finding", f"#{marked}")
    released.run("override", "apply", "fd-style")
    stored.append(Session(released).play({"fd-safety": report(1)}).id)
    findings, evidence = released.rows(FINDINGS), released.rows(EVIDENCE)
    [canary] = released.json("status")["canaries"]
    backup = released.root / "backup"
    released.run("backup", backup)
    with no_worker(released):
        in_outbox = Session(released).play({"fd-safety": report(1)}).id
        released.run("shell", "--command", f"from {COLLECTORS[released.release]} import collect_spool as c; c()")
        in_spool = Session(released).play({"fd-safety": report(2)}).id
    assert list((released.home / "outbox").iterdir()) and list((released.home / "spool").iterdir())

    released.upgrade()

    assert released.rows(FINDINGS)[:7] == findings and released.rows(EVIDENCE)[: len(evidence)] == evidence
    runs = listed(released, "runs", "session", "agent", "job", "finding_count")
    assert sorted(runs) == sorted(
        [(session, "fd-safety", "review", 2) for session in stored[:2]]
        + [(session, "fd-style", "review", 1) for session in stored[:2]]
        + [(session, "fd-safety", "review", 1) for session in (stored[2], in_outbox, in_spool)]
    )
    assert len(set(listed(released, "runs", "review"))) == 5
    assert {(row[0], row[2]) for row in findings} < set(listed(released, "findings", "id", "title"))
    assert (marked, "dismissed", "person") in listed(released, "findings", "id", "fate", "fate_basis")
    [after] = released.json("status")["canaries"]
    assert (after["id"], after["status"], after["kind"]) == (canary["id"], "active", "exclude")
    assert (canary["sample_count"], after["sample_count"]) == (1, 3)
    assert not (released.home / "set-aside").exists()

    assert Session(released).is_denied("fd-style")
    new = Session(released).play({"fd-safety": report(0)}).id
    assert listed(released, "runs", "session")[0] == (new,)

    released.run("restore", backup, "--yes")
    assert released.rows(FINDINGS) == findings
    assert {session for (session,) in listed(released, "runs", "session")} == set(stored)
    assert {agent["agent"]: agent["runs"] for agent in released.json("quality")["agents"]} == {
        "fd-safety": 3,
        "fd-style": 2,
    }
    assert " ERROR " not in released.log()


@embedded_only
def test_an_upgrade_that_is_killed_and_run_again_leaves_one_backup_from_before_it(released):
    released.run("install")
    review(released)
    before = released.rows(MIGRATIONS), released.rows(FINDINGS)
    released.upgrade()
    env = released.env | {"DJANGO_SETTINGS_MODULE": "interverse_site.settings"}
    for kill in KILLS:
        killed = subprocess.run([sys.executable, "-c", KILLED_UPGRADE.format(kill)], cwd=ROOT, env=env)
        assert killed.returncode == 9, kill

    assert len(listed(released, "runs", "agent")) == 2 and released.rows(FINDINGS) == before[1]
    [backup] = (released.home / "backups").iterdir()
    assert (query(backup, MIGRATIONS), query(backup, FINDINGS)) == before != (released.rows(MIGRATIONS), before[1])
