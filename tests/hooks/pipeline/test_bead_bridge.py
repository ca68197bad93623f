import os
from unittest import mock

import pytest

from tests.support import fake_bd
from tests.support.sessions import Session, report

pytestmark = pytest.mark.usefixtures("unevaluated")

LEAK = '### Findings Index\n- P1 | A-1 | "Logs" | The token is written to the log\n'
TITLE = "Review finding: The token is written to the log"


@pytest.fixture
def wanted(tmp_path):
    """The environment of a session that asks for beads."""
    return {"INTERSYNTH_AUTO_BEAD": "true", "PATH": f"{fake_bd.install(tmp_path / 'bin')}:/usr/bin:/bin"}


def titles(machine):
    return [bead["title"] for bead in fake_bd.stored(machine.project)]


def serious(machine):
    return {row["agent"]: row["p1"] for row in machine.json("quality")["agents"]}


def replace_bd(tmp_path, script):
    (tmp_path / "bin/bd").write_text(f"#!/bin/sh\n{script}\n")


def record_verdicts(laptop, env):
    laptop.write("out/fd-safety.md", LEAK)
    with mock.patch.dict(os.environ, env):
        return laptop.json("record_verdicts", "out")


def test_a_review_that_needs_attention_becomes_one_bead_however_often_it_is_heard(laptop, wanted):
    session = Session(laptop, env=wanted)
    session.start()
    session.review({"fd-style": report(2), "fd-silent": report()})
    run = session.launch("fd-safety")
    session.finish(run, LEAK)
    assert titles(laptop) == [TITLE]
    session.stop(run, LEAK)
    session.end()
    Session(laptop, env=wanted).play({"fd-safety": LEAK, "fd-quality": LEAK})
    assert titles(laptop) == [TITLE]


@pytest.mark.parametrize("setting", ["", "false"])
def test_the_sending_session_decides_and_not_the_worker(laptop, wanted, monkeypatch, setting):
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    Session(laptop, env={"INTERSYNTH_AUTO_BEAD": setting}).play({"fd-safety": LEAK})
    assert (titles(laptop), serious(laptop)) == ([], {"fd-safety": 1})


@pytest.mark.parametrize(("script", "cause"), [("echo locked; exit 1", "locked"), ("sleep 60", "limit of 0.2 seconds")])
def test_a_bd_that_fails_or_hangs_loses_no_evidence(laptop, wanted, tmp_path, monkeypatch, script, cause):
    monkeypatch.setattr("hooks.pipeline.delivery.BEAD_SECONDS", 0.2 if "sleep" in script else 60)
    replace_bd(tmp_path, script)
    session = Session(laptop, env=wanted)
    session.start()
    session.review({"fd-safety": LEAK})
    assert cause in laptop.log()
    assert serious(laptop) == {"fd-safety": 1}
    monkeypatch.setattr("hooks.pipeline.delivery.BEAD_SECONDS", 60)
    fake_bd.install(tmp_path / "bin")
    session.end()
    assert titles(laptop) == [TITLE]


def test_an_import_creates_no_beads(laptop, wanted, monkeypatch):
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    Session(laptop, hooked=False).play({"fd-safety": LEAK})
    laptop.run("import_transcripts")
    assert (titles(laptop), serious(laptop)) == ([], {"fd-safety": 1})


def test_real_hooks_make_beads_only_for_the_session_that_asks(sandbox, wanted):
    asking, other = Session(sandbox, env=wanted), Session(sandbox, env={"PATH": wanted["PATH"]})
    other.review({"fd-quality": report(1)})
    asking.review({"fd-safety": LEAK})
    sandbox.run("record_sample")
    sandbox.wait_for_worker()
    assert (titles(sandbox), serious(sandbox)) == ([TITLE], {"fd-quality": 1, "fd-safety": 1})


def test_record_verdicts_makes_a_bead_when_asked_and_once(laptop, wanted):
    unasked = {"PATH": wanted["PATH"]}
    made = [record_verdicts(laptop, env)["beads"] for env in (unasked, wanted, wanted)]
    assert (made, titles(laptop)) == ([[], ["shop-000"], []], [TITLE])


def test_record_verdicts_keeps_the_verdict_and_warns_when_bd_fails(laptop, wanted, tmp_path):
    replace_bd(tmp_path, "echo no database >&2; exit 1")
    record_verdicts(laptop, wanted)
    assert "no database" in laptop.warnings.getvalue()
    assert serious(laptop) == {"fd-safety": 1}
