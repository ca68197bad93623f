import os
import select
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from evidence.beads import create_beads
from signals.base.home import home_path
from signals.base.refusal import Refusal
from tests.support import fake_bd


def review(agent, summary, detail_path):
    return {"agent": agent, "summary": summary, "detail_path": detail_path}


LEAK = review("fd-safety", "The token is written to the log whenever a request to the billing service fails", "r.md")
RACE = review("fd-safety", "Two workers take one job", "")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"


@pytest.fixture
def bridge(tmp_path, project):
    path = str(fake_bd.install(tmp_path / "bin"))
    return lambda *reviews, timeout=20, **env: create_beads(
        str(project), reviews, env={"PATH": path, **env}, timeout=timeout
    )


@pytest.mark.parametrize("env", [{}, {"BD_JSON_ENVELOPE": "1"}])
def test_each_review_becomes_one_urgent_task(bridge, project, env):
    assert bridge(LEAK, RACE, LEAK, review("fd-a", " ", ""), **env) == ["shop-000", "shop-001"]
    bead = fake_bd.stored(project)[0]
    assert (bead["title"], bead["priority"], bead["issue_type"]) == (f"Review finding: {LEAK['summary']}", 1, "task")
    assert "Agent: fd-safety\nReport: r.md" in bead["description"]


@pytest.mark.parametrize("lost", ["ledger", "bead"])
def test_a_closed_bead_is_not_made_again(bridge, project, lost):
    bridge(LEAK)
    fake_bd.store(project, [bead | {"status": "closed"} for bead in fake_bd.stored(project) if lost != "bead"])
    if lost == "ledger":
        shutil.rmtree(home_path("beads"))
    assert bridge(LEAK) == []
    assert len(bridge(RACE)) == 1


@pytest.mark.parametrize("status", ["open", "in_progress", "deferred", "pinned", "custom", "closed"])
@pytest.mark.parametrize("title", [f"Review finding: {LEAK['summary'][:60]}", f"Urgent: {LEAK['summary'].upper()}"])
def test_a_bead_that_is_not_closed_prevents_another(bridge, project, status, title):
    others = [{"id": f"x-{n}", "title": "Other", "status": "open"} for n in range(80)]
    fake_bd.store(project, [*others, {"id": "any-9z", "title": title, "status": status}])
    assert len(bridge(LEAK, CLAUDE_CODE="1")) == (status == "closed")


def test_summaries_that_differ_late_are_two_beads_and_agents_that_agree_are_one(bridge):
    late = review("fd-safety", f"{LEAK['summary']} twice", "")
    assert len(bridge(LEAK, late, review("fd-quality", LEAK["summary"], ""))) == 2


def test_text_stays_text(bridge, project):
    bridge(review("--help", "--force $(touch x) \x1b[31m\0" + "🙂" * 400, "-p"))
    assert fake_bd.stored(project)[0]["title"].startswith("Review finding: --force $(touch x) 🙂")
    assert os.listdir(project) == [fake_bd.STORE]


def test_workers_at_once_make_one_bead(bridge):
    with ThreadPoolExecutor() as pool:
        assert sum(map(len, pool.map(bridge, [LEAK] * 3))) == 1


def test_without_bd_nothing_happens(project):
    assert create_beads(str(project), [LEAK], env={"PATH": str(project)}, timeout=5) == []
    assert not os.path.exists(home_path("beads"))


def test_a_failure_gives_its_reason_and_a_retry_finishes_the_job(bridge):
    with pytest.raises(Refusal, match=r"`bd create` failed .*the bead was refused"):
        bridge(LEAK, RACE, FAKE_BD_CAPACITY="1")
    assert bridge(LEAK, RACE) == ["shop-001"]


@pytest.mark.parametrize(("output", "message"), [("hello", "did not print JSON"), ("{}", "did not print a list")])
def test_strange_output_is_an_error(bridge, tmp_path, output, message):
    (tmp_path / "bin/bd").write_text(f"#!/bin/sh\necho '{output}'\n")
    with pytest.raises(Refusal, match=f"`bd list` in .*shop {message}"):
        bridge(LEAK)


def test_a_missing_folder_is_an_error(bridge, project):
    project.rmdir()
    with pytest.raises(Refusal, match="No such file"):
        bridge(LEAK)


def test_a_hanging_bd_is_ended_with_its_children(bridge, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        with pytest.raises(Refusal, match="limit of 2 seconds"):
            bridge(LEAK, timeout=2, FAKE_BD_HANG=str(tmp_path / "pipe"))
        assert select.select([pipe], [], [], 10)[0]
