"""Teams in which a laptop and the server run different versions."""

import json
import time

import pytest

from tests.hooks.team.conftest import enrol, files_in, has_database
from tests.released.conftest import FIRST, SECOND, SHOP
from tests.released.test_upgrade import review
from tests.support.databases import embedded_only
from tests.support.server import Server
from tests.support.sessions import Session

pytestmark = [pytest.mark.slow, embedded_only]


def restart_upgraded(server):
    server.kill()
    server.sandbox.upgrade()
    server.start()


def waiting(laptop):
    return [path for folder in ("spool", "outbox", "held", "set-aside") for path in files_in(laptop, folder)]


def test_a_laptop_at_the_second_release_reports_to_a_new_server(machine_at):
    laptop = machine_at(SECOND)
    with Server(machine_at(None)) as server:
        enrol(laptop, server, server.token("laptop"), "--project", laptop.project)
        laptop.run("install")
        session = review(laptop)
        findings = {agent["agent"]: agent["findings"] for agent in laptop.json("quality")["agents"]}
        assert findings == {"fd-safety": 2, "fd-style": 1}
        for command in (["quality"], ["quality", "fd-safety"], ["runs"], ["findings"]):
            assert "fd-safety" in laptop.run(*command).stdout
        laptop.run("correct", "fd-style", "--reason", "agent_wrong")
        assert "Committed" in laptop.run("override", "apply", "fd-style", "--yes").stdout
        assert "Committed" in laptop.run("override", "model", "fd-safety", "--to", "haiku", "--yes").stdout
        assert Session(laptop).is_denied("fd-style") and "fd-style" in laptop.run("status").stdout
        laptop.run("override", "revert", "fd-style")
        assert not Session(laptop).is_denied("fd-style") and "reverted" in laptop.run("override", "list").stdout
        runs = server.sandbox.json("runs", "--all")["runs"]
        assert {(run["session"], run["agent"], run["job"]) for run in runs} == {
            (session, "fd-safety", "review"),
            (session, "fd-style", "review"),
        }

        laptop.upgrade()
        review(laptop)
        assert len(laptop.json("runs")["runs"]) == 4 and len(laptop.json("findings")["findings"]) == 6
        assert server.rows("SELECT count(*) FROM projects") == [(1,)]
    assert not has_database(laptop) and not waiting(laptop) and " ERROR " not in laptop.log()


def test_a_laptop_at_the_first_release_is_told_to_upgrade_and_keeps_its_events(machine_at):
    laptop = machine_at(FIRST)
    with Server(machine_at(FIRST)) as server:
        enrol(laptop, server, server.token("laptop"))
        restart_upgraded(server)
        session = review(laptop)
        laptop.wait_for_worker()
        refused = laptop.run("status", check=False)
        assert refused.returncode == 1 and "Upgrade this laptop" in refused.stderr
        assert files_in(laptop, "outbox") and server.rows("SELECT count(*) FROM runs") == [(0,)]

        laptop.upgrade()
        laptop.run("record_sample")
        assert [run["session"] for run in laptop.json("runs")["runs"]] == [session] * 2
        assert len(laptop.json("findings")["findings"]) == 3 and not waiting(laptop)


def test_what_a_laptop_held_for_a_server_at_the_first_release_arrives(machine_at):
    laptop = machine_at(SECOND)
    with Server(machine_at(FIRST)) as server:
        enrol(laptop, server, server.token("laptop"))
        Session(laptop, env={"CI": "true"}).play({"fd-safety": "### Critical\n\n1. **A leak** (a.py:1) — It drips."})
        laptop.wait_for_worker()
        assert files_in(laptop, "held")
        laptop.upgrade()
        assert "must be upgraded" in laptop.run("status", check=False).stderr and files_in(laptop, "held")

        restart_upgraded(server)
        assert [finding["detail"] for finding in laptop.json("findings")["findings"]] == ["(a.py:1) — It drips."]
        assert [run["source"] for run in laptop.json("runs")["runs"]] == ["ci"] and not waiting(laptop)


def test_a_new_laptop_loses_nothing_to_a_server_at_the_second_release(machine_at):
    laptop, now = machine_at(SECOND), time.time()
    run = {"session": "pr-7", "at": now, "agent": "bot:cursor", "run_id": "r1"}
    finding = {"severity": 1, "title": "A leak", "url": "https://git.example.invalid/acme/shop/pull/7#r1"}
    fixed = {
        "position": 0,
        "title": "A leak",
        "fate": "fixed",
        "basis": "tool",
        "evidence": {"by": "person", "quote": "Done"},
    }
    with Server(machine_at(SECOND)) as server:
        enrol(laptop, server, server.token("laptop"), "--project", laptop.project)
        laptop.run("install")
        laptop.upgrade()
        session = Session(laptop)
        session.start()
        session.finish(local := session.launch("fd-safety"), "It looks wrong to me.")
        session.end()
        laptop.wait_for_worker()
        read = {"run_id": local.run_id, "tool_use_id": local.tool_use_id, "job": "review", "agent": "fd-safety"}
        records = [
            {"kind": "session", "session": "pr-7", "at": now, "state": "ended", "source": "pr"},
            run | {"kind": "run", "job": "review"},
            run | {"kind": "verdict", "basis": "report", "written_at": now, "findings": [finding]},
            run | {"kind": "fates", "findings": [fixed]},
            {"kind": "reading", "session": session.id, "at": now, "id": "a", "runs": [read | {"findings": [finding]}]},
        ]
        parcel = {"project": SHOP, "server": server.url, "records": records}
        (laptop.home / "outbox/lane.1.json").write_text(json.dumps(parcel))
        assert "must be upgraded" in laptop.run("record_sample", check=False).stderr
        assert server.rows("SELECT count(*) FROM runs") == [(0,)] and files_in(laptop, "outbox")
        for command in (["override", "apply", "fd-safety", "--yes"], ["quality"]):
            assert "must be upgraded" in laptop.run(*command, check=False).stderr
        assert server.rows("SELECT count(*) FROM modifications") == [(0,)]
        assert "must be upgraded.\n    Upgrade it to" in laptop.run("doctor", check=False).stdout
        assert "must be upgraded" in Session(laptop).start()["systemMessage"]

        restart_upgraded(server)
        laptop.run("record_sample")
        runs = {run["agent"]: (run["source"], run["read_by"]) for run in laptop.json("runs")["runs"]}
        assert runs == {"bot:cursor": ("pr", "layout"), "fd-safety": ("local", "model")}
        [bots] = laptop.json("findings", "bot:cursor")["findings"]
        assert (bots["url"], bots["fate_evidence"]["quote"]) == (finding["url"], "Done") and not waiting(laptop)
