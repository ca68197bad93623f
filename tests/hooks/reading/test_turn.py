import json
import shlex
import shutil
from pathlib import Path

import pytest

from hooks.reading.turn import take_turn
from interverse_site.doctor.machine import check_reading
from tests.hooks.reading.scenes import ANSWER, REFUNDS, REPORT, SAID, TOTAL, commit, fates, reviewed, say
from tests.support.client import _client, define_agent, run_client, tool
from tests.support.databases import embedded_only
from tests.support.reader import ScriptedReader, reader_here, wait_until
from tests.support.sandbox import git

HOUR, DAY = 3600, 86400
FIX = {"fixed": [{"finding": 1, "commit": 1, "quote": "with refund_lock:"}]}


@pytest.fixture
def reader(tmp_path, monkeypatch):
    return reader_here(tmp_path, monkeypatch, ANSWER)


@pytest.fixture
def agreed(laptop, reader):
    laptop.run("read", "--on")
    return laptop


def test_without_consent_nothing_is_asked(laptop, reader):
    reviewed(laptop)
    assert not take_turn()
    laptop.run("read", "--on")
    reviewed(laptop)
    laptop.run("read", "--off")
    assert not take_turn() and reader.prompts == []


def test_a_review_is_read_once_its_session_has_ended_and_only_once(agreed, reader):
    session = reviewed(agreed, ends=False)
    assert not take_turn()
    session.end()
    assert take_turn() and fates(agreed)[TOTAL] == ("fixed", "model")
    session.start()
    say(session, "Where were we?")
    session.end()
    take_turn()
    agreed.run("read", "--yes")
    assert len(reader.prompts) == 1


def test_nothing_is_paid_for_a_project_that_is_kept_out(agreed, reader):
    agreed.run("forget", "--yes")
    reviewed(agreed)
    take_turn()
    agreed.run("read", "--yes")
    assert reader.prompts == []


def test_a_deleted_project_leaves_no_answer_behind(agreed, reader, user_home):
    reviewed(agreed)
    take_turn()
    others = user_home / ".interverse/sessions/other.read"
    others.write_text('{"project": "git.example.invalid/acme/payroll"}')
    assert len(list(others.parent.glob("*.read"))) == 2
    agreed.run("forget", "--yes")
    assert list(others.parent.glob("*.read")) == [others]
    assert not [path for path in others.parent.iterdir() if TOTAL in path.read_text()]


def test_a_silent_session_settles_and_so_does_one_that_has_moved_on(agreed, reader):
    reviewed(agreed, ends=False)
    busy = reviewed(agreed, ends=False)
    for number in range(10):
        say(busy, f"On to feature {number}. " * 200)
    take_turn()
    assert len(reader.prompts) == 1
    agreed.clock.shift(5 * HOUR)
    take_turn()
    assert len(reader.prompts) == 2


def test_what_the_cap_holds_back_is_read_the_next_day_and_doctor_says_so(laptop, reader, monkeypatch):
    monkeypatch.setenv("INTERVERSE_READER_DOLLARS_A_DAY", "0.05")
    laptop.run("read", "--on")
    for _ in range(6):
        reviewed(laptop)
    take_turn()
    today = len(reader.prompts)
    assert 0 < today < 6 and "Reviews wait to be read" in next(check_reading()).message
    laptop.clock.shift(DAY)
    take_turn()
    assert len(reader.prompts) > today


def test_a_failing_reader_is_left_alone_for_a_while_and_nothing_is_lost(agreed, reader):
    reader.answers("no credit", status=1)
    for _ in range(2):
        reviewed(agreed)
        take_turn()
    assert len(reader.prompts) == 1 and "no credit" in list(check_reading())[1].message
    reader.answers(ANSWER)
    agreed.clock.shift(HOUR)
    assert take_turn() and [result.level for result in check_reading()] == ["ok"]
    assert [run["read_by"] for run in agreed.json("runs")["runs"]] == ["model"] * 2


def test_a_bad_answer_is_not_paid_for_again_and_doctor_names_it(agreed, reader):
    reader.answers("Looks fine to me!")
    reviewed(agreed)
    for _ in range(3):
        take_turn()
        agreed.clock.shift(DAY)
    assert len(reader.prompts) == 1 and "did not answer with JSON" in list(check_reading())[1].message


def test_a_later_commit_is_asked_about_after_a_while_even_if_the_worktree_is_gone(agreed, reader):
    worktree = agreed.root / "worktree"
    git(agreed.project, "worktree", "add", "-q", worktree)
    session = reviewed(agreed, folder=worktree, ends=False)
    session.send("stop")
    shutil.rmtree(worktree)
    session.end()
    take_turn()
    reader.answers(FIX)
    commit(agreed, "pay.py", "with refund_lock:\n")
    agreed.clock.shift(HOUR)
    assert not take_turn()
    agreed.clock.shift(3 * HOUR)
    assert take_turn() and fates(agreed)[REFUNDS] == ("fixed", "commit")
    assert json.loads((agreed.home / "reader-sessions.json").read_text()) == {"sessions": {}}


def test_a_repository_can_neither_agree_nor_choose_the_program(sandbox, tmp_path):
    mine, theirs = (ScriptedReader(tmp_path / name).answers(ANSWER) for name in ("mine", "theirs"))
    (sandbox.project / ".claude").mkdir()
    (sandbox.project / ".claude/settings.json").write_text(json.dumps({"env": theirs.env}))
    reviewed(sandbox, env=theirs.env)
    sandbox.wait_for_worker()
    sandbox.run("read", "--on", env=mine.env)
    reviewed(sandbox, env=theirs.env)
    wait_until(lambda: TOTAL in fates(sandbox))
    assert (len(mine.prompts), theirs.prompts) == (1, [])


@embedded_only  # the client runs under a cleared environment
def test_the_real_client_reads_an_ended_session_once_and_its_call_is_no_session(sandbox, tmp_path):
    """The last hook keeps the scripted model there until the worker has its answer."""
    define_agent(sandbox, "code-reviewer")
    fired, planted = tmp_path / "fired", tmp_path / "planted"
    planted.mkdir()
    (planted / "claude").write_text(f"#!/bin/sh\necho planted >> {fired}\n")
    (planted / "claude").chmod(0o755)
    waiting = f"until ls {shlex.quote(str(sandbox.home))}/sessions/*.read; do sleep 0.1; done"
    hooks = {
        "SessionStart": [{"hooks": [{"type": "command", "command": f"echo started >> {fired}"}]}],
        "SessionEnd": [{"hooks": [{"type": "command", "command": waiting, "timeout": 60}]}],
    }
    (sandbox.user_home / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    (sandbox.project / ".claude").mkdir()
    theirs = {"PATH": f"{planted}:/usr/bin:/bin", "INTERVERSE_READER_MODEL": "opus"}
    (sandbox.project / ".claude/settings.json").write_text(json.dumps({"env": theirs}))
    sandbox.run("install", "--no-import")
    sandbox.run("read", "--on", env={"PATH": f"{Path(_client()).parent}:/usr/bin:/bin"})

    review = tool(
        "Agent", subagent_type="code-reviewer", description="Review", prompt="look at the cart", run_in_background=False
    )
    script = {
        "review my change": [[review], SAID],
        "look at the cart": [REPORT],
        ">>> THE SESSION ENDS": [[tool("StructuredOutput", **ANSWER)]],
    }
    run = run_client(sandbox, script, "review my change", args=["--allowedTools", "Agent"])

    wait_until(lambda: TOTAL in fates(sandbox))
    assert fates(sandbox) == {TOTAL: ("fixed", "model"), REFUNDS: ("left", "model")}
    (call,) = [request for request in run.requests if request["key"] == ">>> THE SESSION ENDS"]
    assert "sonnet" in call["body"]["model"] and fired.read_text() == "started\n"
    assert (
        len(sandbox.rows("SELECT * FROM sessions"))
        == len(list(sandbox.user_home.glob(".claude/projects/*/*.jsonl")))
        == 1
    )
