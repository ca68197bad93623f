"""Events wait rather than go elsewhere, or get lost."""

import json
import os
from pathlib import Path

import pytest

from canaries.models import Modification
from evidence.models import Session as StoredSession
from hooks.fast.handler import run_hook
from hooks.pipeline import collecting
from hooks.pipeline.worker import run_worker
from hooks.queue import outbox
from hooks.queue.database_choice import is_sessions_database, named_databases
from hooks.queue.spool import OUTBOX, SET_ASIDE, SPOOL
from signals.base.files import files_in
from signals.base.refusal import Refusal
from tests.support.databases import embedded_only, query
from tests.support.paths import payload
from tests.support.sessions import Session

OURS, SHARED = "INTERVERSE_DATABASE_URL", "DATABASE_URL"


def dispatch(folder, session):
    """It is spooled, and wakes no worker."""
    return payload("post_tool_use_agent_background_plugin", session_id=session, cwd=str(folder))


def spool(laptop, session):
    run_hook([], json.dumps(dispatch(laptop.project, session)).encode())


def stored_sessions():
    return sorted(StoredSession.objects.values_list("session_id", flat=True))


def test_an_event_that_our_own_code_fails_on_stays_in_the_spool_and_holds_up_no_other(laptop, monkeypatch):
    def failing(entries, real=collecting.LiveSession):
        return {}["our own mistake"] if entries[0].session == "first" else real(entries)

    spool(laptop, "first")
    spool(laptop, "second")
    with monkeypatch.context() as patch:
        patch.setattr(collecting, "LiveSession", failing)
        assert run_worker() == ["Reading an event failed: KeyError: 'our own mistake'."]
    assert (stored_sessions(), len(files_in(SPOOL)), files_in(SET_ASIDE)) == (["second"], 1, [])
    assert run_worker() == [] and stored_sessions() == ["first", "second"]


@pytest.mark.parametrize("damage", [{"records": [1]}, {"databases": []}, {"surprise": 1}, {"project": ""}])
def test_a_damaged_parcel_is_set_aside(laptop, damage):
    outbox.post(outbox.Parcel("shop", "", []))
    path = Path(files_in(OUTBOX)[0])
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    assert run_worker() == [] and (len(files_in(SET_ASIDE)), files_in(OUTBOX)) == (1, [])


def test_the_outbox_folder_is_synced_before_the_entry_is_removed(laptop, monkeypatch):
    spool(laptop, "first")
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, len(files_in(SPOOL)))))
    collecting.collect_spool()
    assert ((laptop.home / OUTBOX).stat().st_ino, 1) in synced and files_in(SPOOL) == []


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("team.json", '{"enrolled": {},}'),
        ("team.json", ""),
        ("team.json", '{"enroled": {}}'),
        ("team.json", '{"enrolled": {"*": {"sever": "https://reviews.example.invalid"}}}'),
        (".env", "INTERVERSE_SERVER https://reviews.example.invalid"),
    ],
)
def test_events_wait_while_a_settings_file_is_damaged_and_the_user_is_told_once(laptop, monkeypatch, name, damage):
    spool(laptop, "first")
    (laptop.home / name).write_text(damage)
    with pytest.raises(Refusal, match=name):
        run_worker()
    start = payload("session_start_startup_interactive", session_id="second", cwd=str(laptop.project))
    with monkeypatch.context() as patch:
        patch.setattr("tests.support.laptop.run_worker", list)
        assert name in laptop.hook(start)["systemMessage"] and laptop.hook(start) is None
    assert stored_sessions() == []
    (laptop.home / name).unlink()
    assert run_worker() == [] and stored_sessions() == ["first", "second"]
    assert Session(laptop).start() is None


@pytest.mark.parametrize(
    ("session", "process", "env_file", "expected"),
    [
        ({OURS: "sqlite:////a"}, {}, {}, False),
        ({OURS: "sqlite:////a"}, {OURS: "sqlite:////b"}, {}, False),
        ({OURS: "sqlite:////a"}, {}, {OURS: "sqlite:////a"}, True),
        ({OURS: ""}, {SHARED: "sqlite:////b"}, {}, False),
        ({OURS: "postgres://me:old@db/r"}, {SHARED: "postgresql://me:new@db/r"}, {}, True),
        ({OURS: "postgres://db/r?options=-csearch_path=a"}, {OURS: "postgres://db/r"}, {}, False),
        ({SHARED: "mysql://app"}, {}, {}, False),
        ({SHARED: "mysql://app"}, {}, {OURS: ""}, True),
        ({SHARED: "mysql://app"}, {SHARED: "mysql://app", OURS: ""}, {}, True),
    ],
)
def test_a_process_stores_a_sessions_events_only_in_that_sessions_database(session, process, env_file, expected):
    assert is_sessions_database(named_databases(session), process, env_file) is expected


@pytest.mark.parametrize(
    "url", ["postgres://me:hunter2@db/r", "postgres://me:hun?ter2@db/r", "postgres:///r?password=hunter2"]
)
def test_a_databases_password_is_not_written_down(url):
    assert "ter2" not in named_databases({SHARED: url})[SHARED]


@embedded_only
def test_events_wait_for_their_sessions_database_until_a_person_says_otherwise(sandbox):
    first, gone = ({OURS: f"sqlite:///{sandbox.root}/{name}.db"} for name in ("first", "gone"))
    sandbox.hook(dispatch(sandbox.project, "first"), env=first)
    sandbox.hook(dispatch(sandbox.project, "gone"), env=gone)
    assert "--into-this-database" in sandbox.run("record_sample", check=False).stderr
    assert "gone.db" in sandbox.run("record_sample", env=first, check=False).stderr
    assert query(sandbox.root / "first.db", "SELECT session_id FROM sessions") == [("first",)]
    sandbox.run("record_sample", "--into-this-database")
    assert sandbox.rows("SELECT session_id FROM sessions") == [("gone",)]


def test_a_checkout_in_ci_is_not_surveyed(laptop):
    laptop.configure(canary_window_uses=3)
    entry = {"agent": "fd-style", "action": "exclude", "reason": "On a branch"}
    laptop.write(".claude/routing-overrides.json", json.dumps({"version": 1, "overrides": [entry]}))
    session = Session(laptop, env={"CI": "true"})
    session.start()
    assert session.is_denied("fd-style")
    project = StoredSession.objects.get().project
    assert project.settings == {} and not Modification.objects.exists()
