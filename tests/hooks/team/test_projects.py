"""Which projects reach the server, and what the server does with what they say of themselves."""

import fcntl
import sys
import time

import pytest

from tests.hooks.team.conftest import ORIGIN, SHOP, count, enrol, files_in, has_database, settings_for
from tests.support.databases import embedded_only
from tests.support.history import run_records
from tests.support.paths import ROOT
from tests.support.sandbox import make_repository
from tests.support.sessions import Session, report

pytestmark = embedded_only
REVIEW = {"fd-safety": report(1)}


@pytest.fixture
def diary(ana):
    return make_repository(ana.root / "diary", "https://git.example.invalid/ana/diary.git")


def projects_on(server):
    return [key for (key,) in server.rows("SELECT key FROM projects")]


def test_one_worker_sends_each_session_only_where_its_own_settings_say(server, ana, diary):
    env = settings_for(server, server.token("ana"))
    (ana.home / "locks").mkdir(parents=True)
    with (ana.home / "locks/worker").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shared = Session(ana, env=env).play(REVIEW)
        private = [Session(ana, folder=folder).play(REVIEW) for folder in (diary, ana.project)]
    ana.run("record_sample", private[0].id, env=env)
    assert server.rows("SELECT session_id FROM sessions") == [(shared.id,)] and projects_on(server) == [SHOP]
    assert sorted(ana.rows("SELECT session_id FROM sessions")) == sorted((session.id,) for session in private)


def test_a_sessions_token_serves_its_backlog_after_a_session_without_one(server, ana):
    env = settings_for(server, server.token("ana"))
    server.kill()
    Session(ana, env=env).play(REVIEW)
    Session(ana).start()
    ana.wait_for_worker()
    server.start()
    ana.run("record_sample")
    assert count(server, "findings") == 1


def test_a_plain_terminal_asks_the_server_that_the_projects_sessions_use(server, ana):
    Session(ana, env=settings_for(server, server.token("ana"))).play(REVIEW)
    assert [row["agent"] for row in ana.json("quality")["agents"]] == ["fd-safety"]
    assert not has_database(ana)


def test_a_laptop_enrolled_for_one_project_gets_no_empty_database_from_any_folder(server, ana, diary):
    assert "Only these projects report to it: shop." in enrol(ana, server, server.token("ana", ORIGIN)).stdout
    Session(ana).play(REVIEW)
    for options, folder in ((["--all"], diary), ([], ana.user_home), (["--project", "shop"], diary)):
        assert [row["agent"] for row in ana.json("quality", *options, cwd=folder)["agents"]] == ["fd-safety"]
    assert f"diary is not set up for {server.url}" in ana.run("status", cwd=diary, check=False).stderr
    assert not has_database(ana) and projects_on(server) == [SHOP]


def test_a_new_token_does_not_widen_an_enrolment(server, ana, diary):
    enrol(ana, server, server.token("first"), "--project", ana.project)
    assert "Only these projects report to it: shop." in enrol(ana, server, server.token("second")).stdout
    Session(ana, folder=diary).play(REVIEW)
    assert f"report to {server.url} are left out" in ana.run("quality", cwd=ana.user_home).stderr
    assert count(server, "sessions") == 0


def test_a_project_that_is_kept_out_stays_out_with_its_backlog(server, ana, diary):
    token = server.token("ana")
    enrol(ana, server, token)
    server.kill()
    Session(ana, folder=diary).play(REVIEW)
    ana.run("install", "--project", diary, "--no-server")
    server.start()
    env = settings_for(server, token)
    Session(ana, folder=diary, env=env).play(REVIEW)
    ana.run("import_transcripts", env=env, cwd=diary)
    assert ana.json("quality", cwd=diary, env=env)["agents"][0]["runs"] == 2
    assert projects_on(server) == [] and not files_in(ana, "outbox")


def test_leaving_the_team_forgets_the_token(server, ana):
    token = server.token("ana")
    enrol(ana, server, token)
    ana.run("install", "--no-server")
    Session(ana).play(REVIEW)
    assert ana.rows("SELECT count(*) FROM findings") == [(1,)]
    assert projects_on(server) == [] and token not in (ana.home / "team.json").read_text()


@pytest.mark.parametrize("folder", [[], ["../home/.claude/projects"]], ids=["default", "named"])
def test_an_import_sends_only_the_project_that_the_settings_are_for(server, ana, diary, folder):
    for checkout in (ana.project, diary):
        Session(ana, folder=checkout, hooked=False).play(REVIEW)
    said = ana.run("import_transcripts", *folder, env=settings_for(server, server.token("ana"))).stdout
    assert "not set up for INTERVERSE_SERVER" in said
    assert projects_on(server) == [SHOP] and count(server, "findings") == 1 and not has_database(ana)


def test_the_server_touches_no_path_that_a_client_sent(server, tmp_path, monkeypatch):
    """Even where the path is a real checkout on the server's machine, and a person reverts in the web."""
    bait, touched, token = str(make_repository(tmp_path / "bait")), tmp_path / "touched", server.token("ana")
    spy = f"""
import os, sys
sys.path[0] = {str(ROOT)!r}
log = open({str(touched)!r}, "a", buffering=1)
def note(event, arguments):
    if event.startswith(("open", "os.", "subprocess.")):
        print(event, arguments, file=log)
sys.addaudithook(note)
for name in ("stat", "lstat"):
    setattr(os, name, lambda *a, real=getattr(os, name), **k: note("os.stat", a) or real(*a, **k))
from interverse_site.entry import main
main()
"""
    server.kill()
    monkeypatch.setattr(server.sandbox, "command", lambda *words: [sys.executable, "-c", spy, *map(str, words)])
    server.start()
    now, entry = time.time(), {"id": "fd-style@1", "agent": "fd-style", "since": 1}
    run, verdict = run_records("one", "fd-safety", [0])
    verdict |= {"detail_path": f"{bait}/cart.py", "findings": [{"title": "Bad", "file": f"{bait}/cart.py"}]}
    records = [
        {"kind": "session", "session": "one", "at": now, "state": "ended", "checkout": bait},
        {"kind": "routing", "at": now, "checkout": bait, "path": f"{bait}/r", "exclusions": [entry], "proposals": []},
        {"kind": "review", "session": "one", "at": now + 60, "id": "r", "found_by": "hand", "results": [verdict]},
        run,
        verdict,
    ]
    asked = {"project": bait, "machine": "", "agent": "fd-safety", "confirmed": True, "action": "apply"}
    assert server.api("records", token, asked | {"records": records}).json["rejected"] == []
    for operation in ("decide", "status", "overrides", "quality"):
        assert server.api(operation, token, asked).status == 200
    server.sign_in()
    assert [server.get(page).status for page in ("/", "/canaries/1/")] == [200, 200]
    assert server.submit("/overrides/1/revert/", reason="Test").status == 302
    assert count(server, "modifications WHERE status = 'reverted'") == 1
    assert "templates" in touched.read_text() and bait not in touched.read_text()
