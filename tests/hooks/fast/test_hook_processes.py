"""Hooks and the worker as real processes: odd payloads, crowds, kills, locks and full disks."""

import json
import os
import random
import resource
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from unittest import mock

import pytest

from hooks.fast.handler import run_hook
from signals.base.files import Lock
from tests.support.databases import embedded_only, query
from tests.support.paths import FIXTURES, payload, shared
from tests.support.sessions import Session, report


def dispatch(number, session="crowd"):
    response = {"status": "async_launched", "agentId": f"a{number}"}
    event = {"session_id": session, "tool_use_id": f"toolu_{number}", "tool_response": response}
    return payload("post_tool_use_agent_background_interactive", **event)


def stored(sandbox):
    return sandbox.rows("SELECT count(*), count(DISTINCT key) FROM evidence")[0]


def no_worker(sandbox):
    """Hooks that find the worker's lock held start none."""
    return Lock(str(sandbox.home / "locks" / "worker"), 60)


def files_outside_home(sandbox):
    homes = (sandbox.home, sandbox.user_home / ".interband")
    return {p for p in sandbox.root.parent.rglob("*") if p.is_file() and not any(map(p.is_relative_to, homes))}


@pytest.mark.parametrize("folder", [lambda: FIXTURES, lambda: shared("data")], ids=["own", "outside"])
def test_every_captured_payload_is_handled_without_an_error(sandbox, folder, capfd):
    with no_worker(sandbox), mock.patch.dict(os.environ, sandbox.env), chdir(sandbox.project):
        for path in sorted((folder() / "payloads").glob("*.json")):
            run_hook([], path.read_bytes())
            assert capfd.readouterr().err == "", path.name
    assert stored(sandbox)[0] >= 4
    assert sandbox.log() == ""


@embedded_only
@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "it is empty"),
        (b'{"hook_event_name": "Stop"', "it is not JSON"),
        (b"\xff\x00\xc3\x28" * 100, "it is not JSON"),
        (b"[1]", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b"x" * 10**7, "it is not JSON"),
        (b" " * 17 * 2**20, "larger than the limit"),
        (json.dumps(dispatch(1, "../../x")).encode(), "session_id"),
        (json.dumps(payload("session_start_startup_print", session_id="../../x")).encode(), "session_id"),
        (json.dumps(payload("session_end_clear", session_id=7)).encode(), "session_id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_payload_is_dropped_and_logged(sandbox, data, why):
    before = files_outside_home(sandbox)
    done = sandbox.run("hook", stdin=data)
    assert (done.stdout, done.stderr) == ("", "")
    assert "was dropped" in sandbox.log() and why in sandbox.log()
    assert files_outside_home(sandbox) == before


def test_a_dispatch_is_kept_despite_ten_megabytes_and_bytes_that_are_not_utf8(sandbox):
    event = dispatch(1)
    event["tool_input"] |= {"prompt": "private " * 1_250_000, "description": "caf@ \x1b[31m\x00 sk-ant-" + "a" * 30}
    sandbox.run("hook", stdin=json.dumps(event).encode().replace(b"@", b"\xe9"))
    assert not any(b"private" in path.read_bytes() for path in (sandbox.home / "spool").iterdir())
    [(context,)] = sandbox.rows("SELECT CAST(context AS text) FROM evidence")
    assert json.loads(context)["description"] == "caf\ufffd [REDACTED:anthropic_key]"


@pytest.mark.slow
def test_32_hooks_at_once_for_five_rounds_store_each_event_once(sandbox):
    def send(number):
        sandbox.hook(dispatch(number))
        if number % 8 == 0:
            sandbox.hook(payload("session_end_other_print", session_id="crowd"))

    assert not sandbox.home.exists()
    with ThreadPoolExecutor(32) as pool:
        for first in range(0, 160, 32):
            list(pool.map(send, range(first, first + 32)))
    assert stored(sandbox) == (160, 160)
    assert sandbox.rows("SELECT count(DISTINCT seq) FROM evidence") == [(160,)]
    assert sandbox.log() == ""
    assert sandbox.home.stat().st_mode & 0o777 == 0o700


def test_the_worker_that_a_hook_starts_leaves_nothing_waiting(sandbox):
    for _ in range(3):
        Session(sandbox).play({"fd-safety": report(1)})
    deadline = time.monotonic() + 60
    while (left := [*sandbox.home.glob("spool/*"), *sandbox.home.glob("outbox/*")]) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left == []
    assert stored(sandbox) == (6, 6)


@pytest.mark.slow
def test_a_worker_killed_at_any_point_loses_and_doubles_nothing(sandbox):
    """The first kills fall while the database is being created."""
    chance, longest = random.Random(1), 2.0
    for number in range(24):
        sandbox.hook(dispatch(number, f"session-{number % 3}"))
        worker = subprocess.Popen(sandbox.command("record_sample", "--detached"), env=sandbox.env)
        began = time.monotonic()
        try:
            worker.wait(chance.uniform(0.2, 1) * longest)
            longest = time.monotonic() - began
        except subprocess.TimeoutExpired:
            worker.kill()
            worker.wait()
    assert stored(sandbox) == (24, 24)
    assert sandbox.rows("SELECT sum(runs) FROM agent_days") == [(24,)]


@embedded_only
@pytest.mark.slow
def test_a_locked_database_holds_up_neither_hooks_nor_commands_and_loses_nothing(sandbox):
    sandbox.run("status")
    with closing(sqlite3.connect(sandbox.home / "interverse.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        Session(sandbox).play({"fd-safety": report(1)})
        assert "not stored yet" in sandbox.run("quality").stderr
    assert stored(sandbox) == (2, 2)


@embedded_only
def test_a_full_disk_loses_nothing_that_is_spooled_and_never_fails_a_hook(sandbox):
    def on_a_full_disk(*arguments, stdin="", room=0):
        return subprocess.run(
            sandbox.command(*arguments),
            input=stdin,
            env=sandbox.env,
            cwd=sandbox.project,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )

    sandbox.run("status")
    sandbox.hook(dispatch(1))
    hook = on_a_full_disk("hook", stdin=json.dumps(dispatch(2)))
    assert (hook.returncode, hook.stdout) == (0, "") and "File too large" in hook.stderr
    for room in (0, 4096):  # for nothing, then for the outbox but not the database
        worker = on_a_full_disk("record_sample", room=room)
        assert worker.returncode == 1 and "Traceback" not in worker.stderr
    assert stored(sandbox) == (1, 1)


def test_a_damaged_entry_is_set_aside_and_the_rest_is_stored(sandbox):
    sandbox.hook(dispatch(1))
    (sandbox.home / "spool" / "0-cut.json").write_text('{"format": 1, "report":"private \\"words')
    (sandbox.home / "spool" / "1-odd.json").write_text('{"format": 1}')
    assert stored(sandbox) == (1, 1)
    assert sorted(os.listdir(sandbox.home / "set-aside")) == ["0-cut.json", "1-odd.json"]
    assert sandbox.log().count("set aside") == 2
    assert "words" not in (sandbox.home / "set-aside" / "0-cut.json").read_text()


@embedded_only
def test_no_hook_imports_django_or_a_slow_standard_module(sandbox):
    sandbox.run("override", "apply", "fd-safety", "--yes")
    slow = {"django", "json", "re", "typing", "pathlib", "subprocess", "dataclasses", "logging", "sqlite3", "socket"}
    with no_worker(sandbox):
        for path in (FIXTURES / "payloads").glob("*.json"):
            python, *rest = sandbox.command("hook")
            env = sandbox.env | {"CLAUDE_PROJECT_DIR": str(sandbox.project)}
            done = subprocess.run(
                [python, "-S", "-X", "importtime", *rest],
                input=path.read_text(),
                env=env,
                capture_output=True,
                text=True,
            )
            assert not slow & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, path.name
            assert done.returncode == 0, path.name
    assert " ERROR " not in sandbox.log()


@embedded_only
def test_another_django_projects_settings_are_ignored_and_reach_git_hooks_unchanged(sandbox):
    hook = sandbox.project / ".git/hooks/pre-commit"
    hook.write_text('#!/bin/sh\n[ "$DJANGO_SETTINGS_MODULE" = shop.settings ]\n')
    hook.chmod(0o755)
    env = {"DJANGO_SETTINGS_MODULE": "shop.settings"}
    Session(sandbox, env=env).play({"fd-a": report(1), "fd-b": report()})
    assert "Committed" in sandbox.run("override", "apply", "fd-b", env=env).stdout
    assert sandbox.log() == ""


@embedded_only
def test_one_sessions_database_url_takes_no_other_sessions_events(sandbox):
    theirs = {"DATABASE_URL": f"sqlite:///{sandbox.root}/app.db"}
    sandbox.hook(dispatch(1, "plain"))
    sandbox.hook(dispatch(2, "in-the-app"), env=theirs)
    assert "INTERVERSE_DATABASE_URL" in sandbox.run("record_sample", env=theirs, check=False).stderr
    assert query(sandbox.root / "app.db", "SELECT session_id FROM evidence") == [("in-the-app",)]
    assert sandbox.rows("SELECT session_id FROM evidence") == [("plain",)]

    sandbox.hook(dispatch(3, "plain"))
    (sandbox.home / ".env").write_text(f"DATABASE_URL={theirs['DATABASE_URL']}\n")
    sandbox.run("record_sample", env=theirs)
    assert query(sandbox.root / "app.db", "SELECT count(*) FROM evidence") == [(2,)]


@embedded_only
def test_trouble_in_one_projects_folder_holds_up_no_event(sandbox):
    settings = sandbox.project / ".clavain/interspect/confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"min_events": %s}' % ("[" * 600 + "]" * 600))
    with no_worker(sandbox):
        Session(sandbox, env={"CLAVAIN_VERDICT_DIR": "x" * 5000}).play({"fd-a": report(1)})
    assert stored(sandbox) == (2, 2) and sandbox.log() == ""


@embedded_only
def test_the_worker_finds_a_home_that_is_named_by_a_relative_path(sandbox):
    sandbox.env["INTERVERSE_HOME"], sandbox.home = "../data", sandbox.root / "data"
    Session(sandbox).play({"fd-a": report(1)})
    sandbox.wait_for_worker()
    assert (sandbox.home / "interverse.db").exists() and stored(sandbox) == (2, 2)
