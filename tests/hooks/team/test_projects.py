"""Which projects reach the server, and what the server does with what they say of themselves."""

import fcntl
import json
import os
import shutil
import sys
import time

import pytest

from canaries.ledger import local_target
from canaries.upkeep.renaming import rename_role
from evidence.models import Project
from evidence.project_files import CONFIDENCE_FILE
from hooks.api.operations import OPERATIONS
from tests.hooks.team.conftest import ORIGIN, SHOP, count, enrol, files_in, has_database, settings_for
from tests.support.databases import embedded_only
from tests.support.history import run_records
from tests.support.paths import ROOT
from tests.support.sandbox import git, make_repository
from tests.support.server import Server
from tests.support.sessions import Session, report

pytestmark = embedded_only
DIARY = "https://git.example.invalid/north/diary.git"
REVIEW = {"fd-safety": report(1)}


@pytest.fixture
def diary(north):
    return make_repository(north.root / "diary", DIARY)


def projects_on(server):
    return [key for (key,) in server.rows("SELECT key FROM projects")]


def test_one_worker_sends_each_session_only_where_its_own_settings_say(server, new_laptop):
    north = new_laptop("north")
    diary = make_repository(north.root / "diary", DIARY)
    env = settings_for(server, server.token("north"))
    (north.home / "locks").mkdir(parents=True)
    with (north.home / "locks/worker").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shared = Session(north, env=env).play(REVIEW)
        private = [Session(north, folder=folder).play(REVIEW) for folder in (diary, north.project)]
    north.run("record_sample", private[0].id, env=env)
    assert server.rows("SELECT session_id FROM sessions") == [(shared.id,)] and projects_on(server) == [SHOP]
    assert sorted(north.rows("SELECT session_id FROM sessions")) == sorted((session.id,) for session in private)


def test_a_sessions_token_serves_its_backlog_after_a_session_without_one(server, north):
    env = settings_for(server, server.token("north"))
    server.kill()
    Session(north, env=env).play(REVIEW)
    Session(north).start()
    north.wait_for_worker()
    server.start()
    north.run("record_sample")
    assert count(server, "findings") == 1


def test_a_plain_terminal_asks_the_server_that_the_projects_sessions_use(server, north):
    Session(north, env=settings_for(server, server.token("north"))).play(REVIEW)
    assert [row["agent"] for row in north.json("quality")["agents"]] == ["fd-safety"]
    assert not has_database(north)


def test_a_laptop_enrolled_for_one_project_gets_no_empty_database_from_any_folder(server, north, diary):
    assert "Only these projects report to it: shop." in enrol(north, server, server.token("north", ORIGIN)).stdout
    Session(north).play(REVIEW)
    for options, folder in ((["--all"], diary), ([], north.user_home), (["--project", "shop"], diary)):
        assert [row["agent"] for row in north.json("quality", *options, cwd=folder)["agents"]] == ["fd-safety"]
    assert north.json("report")["reviews"] == 1
    assert "1 review for sonnet" in north.run("read", check=False).stderr
    north.run("import_pull_requests", check=False)
    assert f"diary is not set up for {server.url}" in north.run("status", cwd=diary, check=False).stderr
    assert not has_database(north) and projects_on(server) == [SHOP]


def test_a_new_token_does_not_widen_an_enrolment(server, north, diary):
    enrol(north, server, server.token("first"), "--project", north.project)
    assert "Only these projects report to it: shop." in enrol(north, server, server.token("second")).stdout
    Session(north, folder=diary).play(REVIEW)
    assert f"report to {server.url} are left out" in north.run("quality", cwd=north.user_home).stderr
    assert count(server, "sessions") == 0


def test_a_project_that_is_kept_out_stays_out_with_its_backlog(server, north, diary):
    token = server.token("north")
    enrol(north, server, token)
    server.kill()
    Session(north, folder=diary).play(REVIEW)
    north.run("install", "--project", diary, "--no-server")
    server.start()
    env = settings_for(server, token)
    Session(north, folder=diary, env=env).play(REVIEW)
    north.run("import_transcripts", env=env, cwd=diary)
    assert north.json("quality", cwd=diary, env=env)["agents"][0]["runs"] == 2
    assert projects_on(server) == [] and not files_in(north, "outbox")


def test_leaving_the_team_forgets_the_token(server, north):
    token = server.token("north")
    enrol(north, server, token)
    north.run("install", "--no-server")
    Session(north).play(REVIEW)
    assert north.rows("SELECT count(*) FROM findings") == [(1,)]
    assert projects_on(server) == [] and token not in (north.home / "team.json").read_text()


@pytest.mark.parametrize("folder", [[], ["../home/.claude/projects"]], ids=["default", "named"])
def test_an_import_sends_only_the_project_that_the_settings_are_for(server, north, diary, folder):
    for checkout in (north.project, diary):
        Session(north, folder=checkout, hooked=False).play(REVIEW)
    said = north.run("import_transcripts", *folder, env=settings_for(server, server.token("north"))).stdout
    assert "not set up for INTERVERSE_SERVER" in said
    assert projects_on(server) == [SHOP] and count(server, "findings") == 1 and not has_database(north)


def test_the_server_touches_no_path_that_a_client_sent(sandbox, tmp_path, monkeypatch, request):
    """Even where the path is a real checkout on the server's machine, and a person reverts in the web."""
    server = Server(sandbox)
    bait, touched, token = str(make_repository(tmp_path / "bait")), tmp_path / "touched", server.token("north")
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
    monkeypatch.setattr(server.sandbox, "command", lambda *words: [sys.executable, "-c", spy, *map(str, words)])
    server.start()
    request.addfinalizer(server.kill)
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


def test_a_checkout_whose_origin_changes_stays_with_its_team(server, north):
    enrol(north, server, server.token("north"), "--project", north.project)
    git(north.project, "remote", "set-url", "origin", "https://git.example.invalid/globex/store.git")
    Session(north).play(REVIEW)
    assert north.json("quality")["agents"][0]["project_key"] == SHOP and not has_database(north)
    assert server.rows("SELECT key FROM project_aliases") == [("git.example.invalid/globex/store",)]
    assert "origin is now git.example.invalid/globex/store" in north.run("doctor").stdout


def test_a_checkout_that_began_without_an_origin_is_enrolled_by_its_origin(server, north):
    git(north.project, "remote", "remove", "origin")
    north.run("install", "--project", north.project)
    git(north.project, "remote", "add", "origin", ORIGIN)
    enrol(north, server, server.token("north", ORIGIN), "--project", north.project)
    Session(north).play(REVIEW)
    assert north.json("quality")["agents"][0]["project_key"] == SHOP and projects_on(server) == [SHOP]


def test_enrolling_the_whole_laptop_first_lists_what_that_sends(server, north, diary):
    Session(north, folder=diary, hooked=False).play(REVIEW)
    env = {"INTERVERSE_TOKEN": server.token("north")}
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\n")
    declined = north.run("install", "--server", server.url, env=env, stdin=terminal, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert "git.example.invalid/north/diary" in declined.stdout and "Nothing was enrolled" in declined.stderr
    unasked = north.run("install", "--server", server.url, "--import", env=env, check=False)
    assert unasked.returncode == 1 and "add --yes" in unasked.stderr
    assert not (north.home / "team.json").exists() and projects_on(server) == []
    said = north.run("install", "--server", server.url, "--yes", env=env).stdout
    assert said.index("git.example.invalid/north/diary") < said.index("Connected to")


def test_a_refused_token_is_told_once_at_a_sessions_start_until_it_is_mended(server, north, diary):
    enrol(north, server, server.token("first"), "--project", north.project)
    server.revoke("first")
    Session(north).play(REVIEW)
    north.wait_for_worker()
    session = Session(north)
    told = session.start()["systemMessage"]
    assert "has been revoked" in told and "install --project" in told
    assert session.prompt() is session.start() is Session(north, folder=diary).start() is None
    enrol(north, server, server.token("second"), "--project", north.project)
    assert Session(north).start() is None


@pytest.mark.parametrize("scope", [["--project", "."], []], ids=["project", "user"])
def test_install_in_a_job_hears_what_has_been_reverted_and_the_job_decides_nothing(server, north, new_laptop, scope):
    enrol(north, server, server.token("north"), "--project", north.project)
    north.run("override", "apply", "fd-style", "--yes")
    job = new_laptop("job")
    shutil.copytree(north.project / ".claude", job.project / ".claude", ignore=shutil.ignore_patterns("settings*"))
    north.run("override", "revert", "fd-style")
    token = server.token("ci", record_only=True)
    env = settings_for(server, token) | {"CI": "true"}
    assert "only sends records" in job.run("install", *scope, env=env).stdout
    assert not Session(job, env=env).is_denied("fd-style")
    deciding = (["override", "apply", "fd-safety", "--yes"], ["override", "revert", "fd-style"])
    for command in (*deciding, ["quality"], ["rebuild"]):
        assert "can only send records" in job.run(*command, env=env, check=False).stderr
    assert count(server, "modifications") == 1 and not has_database(job)


def test_a_role_that_is_renamed_on_the_server_reaches_a_laptop(server, north):
    def review():
        session = Session(north)
        session.start()
        session.finish(session.launch("general-purpose", description="Reuse review"), report(2))
        session.end()

    def is_denied():
        asked = {"subagent_type": "general-purpose", "description": "Reuse review", "prompt": "Review the change."}
        return "deny" in str(Session(north).send("pre_tool_use_agent_background_plugin", tool_input=asked))

    enrol(north, server, server.token("north"), "--project", north.project)
    review()
    rename_role(local_target(Project.objects.get(), "Ana"), "role:reuse", "dry")
    review()

    assert [run["agent"] for run in north.json("runs")["runs"]] == ["role:dry"] * 2 and not is_denied()
    north.run("override", "apply", "role:dry", "--yes")
    assert is_denied()
    north.run("override", "revert", "role:dry")
    assert not is_denied()


def test_no_detail_leaves_a_laptop_once_any_checkout_has_said_no(server, north, new_laptop, monkeypatch):
    finding = {"severity": "high", "title": "A leak", "description": "The pipe drips."}
    south, heard, store = new_laptop("south"), [], OPERATIONS["records"]
    monkeypatch.setitem(OPERATIONS, "records", lambda caller, body: heard.append(body) or store(caller, body))
    settings = north.project / CONFIDENCE_FILE
    settings.parent.mkdir(parents=True)

    def sends_detail(laptop):
        heard.clear()
        Session(laptop, hooked=False).play({"fd-safety": json.dumps({"findings": [finding]})})
        laptop.run("status", env=settings_for(server, token))
        laptop.run("import_transcripts", env=settings_for(server, token))
        assert "A leak" in str(heard)
        return "drips" in str(heard)

    token = server.token("both")
    assert sends_detail(south)
    settings.write_text('{"store_finding_details": false}')
    assert not sends_detail(north) and not sends_detail(south)
    settings.write_text('{"store_finding_details": tru')
    assert not sends_detail(north) and not sends_detail(south)
    settings.write_text('{"store_finding_details": true}')
    assert sends_detail(north) and sends_detail(south)
