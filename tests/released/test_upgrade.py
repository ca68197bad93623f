"""What the release stored opens whole, and the release and today's code work together in a team."""

import fcntl
from contextlib import contextmanager

import pytest

from tests.support.sandbox import Sandbox
from tests.support.server import Server
from tests.support.sessions import Session, report

pytestmark = pytest.mark.slow

FINDINGS = "SELECT id, agent, title, mark FROM findings ORDER BY id"
EVIDENCE = 'SELECT id, session_id, event, "key" FROM evidence ORDER BY id'
COLLECT = "from hooks.collecting import collect_spool; collect_spool()"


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
        released.run("shell", "--command", COLLECT)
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


def test_a_laptop_with_the_release_reports_to_a_new_server(released_without_database, sandbox):
    laptop = released_without_database
    with Server(sandbox) as server:
        laptop.run("install", "--server", server.url, env={"INTERVERSE_TOKEN": server.token("laptop")})
        session = review(laptop)
        assert {agent["agent"]: agent["findings"] for agent in laptop.json("quality")["agents"]} == {
            "fd-safety": 2,
            "fd-style": 1,
        }
        assert "fd-safety" in laptop.run("quality", "fd-safety").stdout
        laptop.run("correct", "fd-style", "--reason", "agent_wrong")
        assert "Committed" in laptop.run("override", "apply", "fd-style").stdout
        assert Session(laptop).is_denied("fd-style") and "fd-style" in laptop.run("status").stdout
        laptop.run("override", "revert", "fd-style")
        assert not Session(laptop).is_denied("fd-style") and "reverted" in laptop.run("override", "list").stdout

        runs = sandbox.json("runs", "--all")["runs"]
        assert {(run["session"], run["agent"], run["job"]) for run in runs} == {
            (session, "fd-safety", "review"),
            (session, "fd-style", "review"),
        }

        laptop.upgrade()
        review(laptop)
        assert len(laptop.json("runs")["runs"]) == 4 and len(laptop.json("findings")["findings"]) == 6
        assert server.rows("SELECT count(*) FROM projects") == [(1,)]
    assert not (laptop.home / "interverse.db").exists() and " ERROR " not in laptop.log()


def test_a_new_laptop_reports_to_a_released_server_which_refuses_what_it_does_not_know(
    released_without_database, tmp_path
):
    laptop = Sandbox(tmp_path / "new", "https://git.example.com/acme/shop")
    with Server(released_without_database) as server:
        env = {"INTERVERSE_TOKEN": server.token("laptop")}
        laptop.run("install", "--server", server.url, "--project", laptop.project, env=env)
        review(laptop)
        assert [agent["runs"] for agent in laptop.json("quality")["agents"]] == [1, 1]
        assert "fd-safety" in laptop.run("quality").stdout

        for command in (["override", "model", "fd-style", "--to", "haiku"], ["runs"], ["quality", "--by", "model"]):
            refused = laptop.run(*command, check=False)
            assert refused.returncode == 1 and "upgrade" in refused.stderr.lower(), refused.stderr

        assert server.rows("SELECT count(*) FROM modifications") == [(0,)]
        assert not Session(laptop).is_denied("fd-style")
    laptop.wait_for_worker()
