"""What the release stored, in every shape that it had, becomes runs and reviews with the figures that it showed."""

import json
import time

import pytest

from tests.released.conftest import SECOND, released  # noqa: F401
from tests.support.history import fates_record, run_records

pytestmark = pytest.mark.slow

STORE = """
import json, pathlib
from canaries.storing import store_records
from evidence.projects import project_for
for key in ("one", "two"):
    answer = store_records(project_for(key), json.loads(pathlib.Path("records.json").read_text()))
    assert not answer["rejected"], answer
"""
INTERRUPT = "from evidence.models import *; Session.objects.update(is_stale=True); Run.objects.update(job='other')"
KEPT = ("runs", "readable", "findings", "p0", "p1", "p2", "p3", "corrections", "tokens")


def history(now):
    def imported(number, event, session="bash"):
        row = {"session": session, "at": now + number, "id": str(number), "agent": "fd-old", "event": event}
        return row | {"kind": "imported", "context": {"status": "CLEAN"}}

    yield from run_records("s", "fd-plain", [0, 1], at=now)
    yield from run_records("s", "fd-unread", at=now)
    yield from run_records("s", "fd-no-call", [2], at=now, tool_use_id="")
    run, verdict = run_records("s", "fd-no-id", [3], at=now, run_id="")
    yield from (run, verdict | {"run_id": f"run:{run['tool_use_id']}"})
    yield run_records("s", "fd-no-dispatch", [1], at=now)[1]
    run, verdict = run_records("s", "general-purpose", [1], at=now)
    yield from (run, verdict | {"agent": "fd-stand-in", "basis": "report"})
    yield from run_records("s", "general-purpose", [2], at=now + 1, description="Code reuse review")
    yield from run_records("s", "Explore", [0], at=now + 2, description="Explore the payment code")
    for number, event in enumerate(("agent_dispatch", "verdict_outcome") * 2):
        yield from (imported(number, event), imported(number + 10, event, "unknown"))
    yield {
        "kind": "correction",
        "id": "c",
        "at": now + 50,
        "agent": "fd-plain",
        "reason": "agent_wrong",
        "finding": "F1",
    }


def figures(machine):
    return {
        (row["project"], row["agent"]): [row[n] for n in KEPT] for row in machine.json("quality", "--all")["agents"]
    }


def test_every_kind_of_released_row_finds_its_run(released):  # noqa: F811
    (released.project / "records.json").write_text(json.dumps(list(history(time.time() - 3600))))
    released.run("shell", "--command", STORE)
    before = figures(released)
    findings = released.rows("SELECT id, title, mark FROM findings WHERE agent != 'explore' ORDER BY id")

    released.upgrade()

    after = figures(released)
    for project in ("one", "two"):
        assert after.pop((project, "role:reuse")) == [1, 1, 1, 0, 0, 1, 0, 0, 1000]
        assert after[project, "fd-stand-in"][-1] == 1000
        before[project, "fd-stand-in"][-1] = 1000
        del before[project, "general-purpose"], before[project, "Explore"]
    assert after == before
    assert released.rows("SELECT id, title, mark FROM findings ORDER BY id") == findings
    assert released.rows("SELECT count(*) FROM runs") == [(20,)]

    upgraded = released.json("quality", "--all")
    released.run("shell", "--command", INTERRUPT)
    assert {run["job"] for run in released.json("runs", "--all")["runs"]} == {"review", "other"}
    released.run("rebuild", "--all")
    assert released.json("quality", "--all") == upgraded


@pytest.mark.parametrize("released", [SECOND], indirect=True)
def test_what_waited_in_the_second_releases_rows_still_arrives(released):  # noqa: F811
    def store(*records):
        (released.project / "records.json").write_text(json.dumps(records))
        code = STORE.replace("canaries.storing", "canaries.ingest.storing").replace('"one", "two"', '"one",')
        released.run("shell", "--command", code.replace("evidence.projects", "evidence.ingest.projects"))

    def findings():
        return released.rows("SELECT id, agent, title, mark, fate FROM findings ORDER BY id")

    told = {"at": time.time() - 3600, "reader": 1, "job": "review"}
    held, dropped, late = (run_records("s", agent, [0, 2], **told) for agent in ("fd-held", "fd-dropped", "fd-late"))
    mark = {"kind": "correction", "at": time.time(), "reason": "agent_wrong", "finding": "F1"}
    store(*held, *dropped, *(mark | {"id": agent, "agent": agent} for agent in ("fd-held", "fd-dropped")))
    before = findings()
    shorter = dropped[1] | {"findings": dropped[1]["findings"][1:], "written_at": told["at"] + 40}
    store(held[0] | {"job": "other"}, shorter, fates_record(late[1], ["fixed", "left"]))
    assert len(findings()) == 1

    released.upgrade()
    store(held[0], dropped[1] | {"written_at": told["at"] + 50}, *late)

    assert findings()[:4] == before
    assert [row[-1] for row in findings()[4:]] == ["fixed", "left"]
