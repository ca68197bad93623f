"""One laptop and its server: commands, outages and tokens."""

import json
import time

import pytest

from hooks.fast.handler import run_hook
from hooks.team.client import MAX_BODY_BYTES
from interverse_site.server import _store_backlog
from tests.hooks.team.conftest import ORIGIN, SHOP, count, enrol, files_in, has_database, settings_for
from tests.support.databases import embedded_only, query
from tests.support.paths import payload
from tests.support.sandbox import git
from tests.support.server import Server
from tests.support.sessions import Session, report

ROUTING = ".claude/routing-overrides.json"


def review_folder(laptop):
    folder = laptop.project / "review"
    folder.mkdir()
    (folder / "fd-quality.md").write_text(report(1, 2))
    return folder


def test_commands_answer_from_the_server_and_settings_travel(server, north):
    assert "Connected to" in enrol(north, server, server.token("north")).stdout
    settings = north.project / ".clavain/interspect/confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"canary_window_uses": 7, "canary_alert_pct": 900}')
    session = Session(north).play({"fd-style": report(3), "fd-safety": report(0)})
    assert session.id in north.run("correct", "fd-style", "--reason", "agent_wrong", "--finding", "F1").stdout
    assert north.json("record_verdicts", review_folder(north), "--session", session.id)["added"] == 1
    assert "Committed" in north.run("override", "apply", "fd-style").stdout

    status = north.json("status")
    assert [(c["agent"], c["window_uses"]) for c in status["canaries"]] == [("fd-style", 7)]
    assert "canary_alert_pct" in status["warnings"][0]
    assert north.json("override", "list")["overrides"][0]["created_by"] == "Test (token north)"
    assert {row["agent"] for row in north.json("quality")["agents"]} == {"fd-style", "fd-safety", "fd-quality"}
    assert count(server, "findings WHERE mark = 'agent_wrong'") == 1
    refused = north.run("override", "apply", "fd-style", check=False)
    assert refused.returncode == 1 and "fd-style is already excluded in shop." in refused.stderr
    for command in (["evaluate_canaries"], ["token", "list"]):
        assert f"This machine reports to {server.url}" in north.run(*command, check=False).stderr
    assert not has_database(north) and north.log() == ""


@embedded_only
def test_with_the_server_away_commands_say_so_and_keep_their_records(server, north):
    enrol(north, server, server.token("north"))
    server.kill()
    session = Session(north).play({"fd-style": report(3)})
    asking = (["status"], ["quality"], ["override", "list"], ["override", "apply", "fd-style", "--yes"])
    for command in (*asking, ["override", "sync"], ["record_sample"], ["import_transcripts"]):
        done = north.run(*command, check=False)
        assert done.returncode == 1 and f"CommandError: {server.url} cannot be reached" in done.stderr, command
    keeping = (["correct", "fd-style", "--reason", "agent_wrong"], ["record_verdicts", review_folder(north)])
    for command in keeping:
        said = north.run(*command, "--session", session.id).stderr
        assert "cannot be reached" in said and "It is kept" in said
    assert not (north.project / ROUTING).exists()

    server.start()
    assert {row["agent"] for row in north.json("quality")["agents"]} == {"fd-style", "fd-quality"}
    assert count(server, "evidence WHERE event = 'override'") == 1
    assert not has_database(north) and not files_in(north, "outbox") and not files_in(north, "set-aside")


@embedded_only
def test_a_revert_works_offline_and_reaches_the_server_later(server, north):
    enrol(north, server, server.token("north"))
    north.run("override", "apply", "fd-style", "--yes")
    server.kill()
    assert "The revert holds here" in north.run("override", "revert", "fd-style", "--reason", "Missed a bug").stderr
    assert not Session(north).is_denied("fd-style")
    assert "fd-style" not in git(north.project, "show", f"HEAD:{ROUTING}")
    assert "cannot be reached" in north.run("override", "revert", "fd-unknown", check=False).stderr

    server.start()
    status = north.json("status")
    assert status["canaries"][0]["verdict_reason"].startswith("Reverted by Test (token north): Missed a bug")
    assert status["pending"] == []


@embedded_only
def test_a_backlog_refused_for_its_token_goes_through_however_the_token_is_mended(server, north):
    def by_install(token):
        enrol(north, server, token)

    def by_env_file(token):
        (north.home / ".env").write_text(f"INTERVERSE_TOKEN={token}\n")
        north.run("status")

    def by_a_new_session(token):
        Session(north, env=settings_for(server, token)).start()
        north.wait_for_worker()

    tokens = [server.token("north")]
    enrol(north, server, tokens[0])
    for stored, mend in enumerate((by_install, by_env_file, by_a_new_session)):
        server.revoke("north")
        Session(north).play({"fd-style": report(3)})
        assert "401: The token has been revoked." in north.run("status", check=False).stderr
        assert count(server, "findings") == stored
        tokens.append(server.token("north"))
        mend(tokens[-1])
        assert count(server, "findings") == stored + 1
    assert not files_in(north, "set-aside") and not any(token in north.log() for token in tokens)


@embedded_only
def test_a_backlog_for_a_wrong_address_follows_the_new_enrolment(server, north):
    token = server.token("north")
    Session(north, env=settings_for(server, token) | {"INTERVERSE_SERVER": f"{server.url}/typo"}).play(
        {"fd-a": report(3)}
    )
    enrol(north, server, token, "--project", north.project)
    assert count(server, "findings") == 1 and not files_in(north, "outbox")


@embedded_only
def test_a_failed_enrolment_changes_nothing(server, north):
    other = server.token("other", "git@git.example.invalid:acme/payroll.git")
    for token, cause in (("", "There is no token"), ("wrong", "401"), (other, "403: The token other is not for")):
        done = north.run("install", "--project", ".", "--server", env=settings_for(server, token), check=False)
        assert done.returncode == 1 and cause in done.stderr
    assert not (north.home / "team.json").exists() and not (north.project / ".claude").exists()


@embedded_only
@pytest.mark.slow
def test_a_token_is_shown_once_and_is_in_no_log_output_or_set_aside_entry(real_server, north):
    server = real_server
    token = server.token("north", ORIGIN)
    env, said = settings_for(server, token), [enrol(north, server, token)]
    server.kill()
    north.hook(payload("post_tool_use_agent_foreground"), env)
    (entry,) = files_in(north, "spool")
    text = entry.read_text()
    entry.with_name("cut-short.json").write_text(text[: text.index(token) + len(token)])
    entry.with_name("newer.json").write_text(json.dumps(json.loads(text) | {"format": 99}))
    said.append(north.run("correct", "fd-safety", "--reason", "agent_wrong", "--note", f"see {token}", env=env))
    server.start()
    said += [north.run("status", env=env), server.sandbox.run("token", "revoke", token, check=False)]
    said += [server.sandbox.run("token", "list"), north.run("doctor", env=env, check=False)]

    assert len(files_in(north, "set-aside")) == 2
    files = [path for box in (north, server.sandbox) for path in box.root.rglob("*") if path.is_file()]
    assert [path for path in files if token.encode() in path.read_bytes()] == [north.home / "team.json"]
    assert (north.home / "team.json").stat().st_mode & 0o077 == 0
    assert not any(token in done.stdout + done.stderr for done in said)
    (listed,) = server.sandbox.json("token", "list")["tokens"]
    assert (listed["name"], listed["projects"], listed["revoked_at"]) == ("north", [SHOP], None) and listed[
        "last_seen_at"
    ]


@embedded_only
@pytest.mark.slow
def test_the_real_server_turns_away_large_bodies_and_floods(sandbox, request):
    sandbox.env["INTERVERSE_REQUESTS_A_SECOND"] = "1"
    server = Server(sandbox).start()
    request.addfinalizer(server.kill)
    token = server.token("north")
    large = server.api("records", token, b" " * (3 * MAX_BODY_BYTES))
    assert large.status == 413 and "larger than the limit" in large.json["error"]
    assert server.request("POST", "/api/v1/records", headers={"Content-Length": str(10**10)}).status == 413
    assert server.api("records", token, b"[" * MAX_BODY_BYTES).status == 400
    assert any(server.api("notices", token, {}).status == 429 for _ in range(1000))
    time.sleep(1)
    assert server.api("notices", token, {}).status == 200


@embedded_only
def test_the_servers_rounds_store_what_its_own_machines_hooks_left_waiting(sandbox, monkeypatch, clock):
    monkeypatch.setenv("HOME", str(sandbox.user_home))
    run_hook([], json.dumps(payload("post_tool_use_agent_foreground")).encode())  # long ago, in a turn that never ended
    assert files_in(sandbox, "spool")
    _store_backlog()
    assert query(sandbox.home / "interverse.db", "SELECT DISTINCT source FROM evidence") == [("fd-safety",)]
