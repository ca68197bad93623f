import json
from pathlib import Path
from unittest import mock

import pytest

from canaries.kinds import HEADING
from canaries.models import CanarySample
from evidence.models import Run
from evidence.wire.fields import BadRecord
from hooks.fast.spooling import spool_event
from hooks.pipeline import collecting, event_records
from hooks.pipeline.event_records import read_entry
from hooks.pipeline.worker import run_worker
from hooks.queue import outbox
from hooks.queue.spool import SPOOL
from signals.base.files import files_in, write_object
from tests.support.paths import payload
from tests.support.sandbox import git
from tests.support.sessions import Session, report

pytestmark = pytest.mark.usefixtures("unevaluated")


def runs(*fields):
    return list(Run.objects.order_by("started_at").values_list(*fields))


@pytest.mark.parametrize(
    "change", [{"at": "noon"}, {"env": {"PATH": 1}}, {"root": "/a\0"}, {"format": 2}, {"run_id": 7}]
)
def test_an_entry_with_a_field_of_the_wrong_kind_is_bad(laptop, tmp_path, change):
    spool_event(payload("subagent_stop_background_plugin", cwd=str(laptop.project)), 1.0)
    entry = read_entry(files_in(SPOOL)[0]).model_dump()
    (tmp_path / "entry").write_text(json.dumps(entry | change))
    with pytest.raises(BadRecord, match=next(iter(change))):
        read_entry(str(tmp_path / "entry"))


def test_without_transcripts_the_hook_finds_the_role_and_spools_no_prompt(laptop):
    session = Session(laptop)
    asked = {"description": "Second look", "prompt": "You are a security reviewer. Review the diff. Zebra."}
    launch = {"tool_input": asked, "tool_response": {"status": "async_launched", "agentId": "a1"}}
    with mock.patch("tests.support.laptop.run_worker", return_value=[]):
        session.send("post_tool_use_agent_background_plugin", **launch)
    assert "Zebra" not in Path(files_in(SPOOL)[0]).read_text()
    stop = {"agent_id": "a1", "agent_type": "general-purpose", "agent_transcript_path": ""}
    session.send("subagent_stop_background_plugin", last_assistant_message=report(1), **stop)
    assert runs("agent", "job", "finding_count", "tokens") == [("role:security", "review", 1, None)]


def test_a_side_request_under_the_main_agents_name_is_no_run_and_its_own_review_is(laptop):
    session = Session(laptop)
    session.send("session_start_startup_print", agent_type="fd-a")
    stop = {"agent_id": "a1", "agent_type": "fd-a", "agent_transcript_path": "/gone.jsonl"}
    session.send("subagent_stop_background_plugin", last_assistant_message=f"<summary>{report(0)}</summary>", **stop)
    assert runs("agent") == []
    session.send(
        "session_start_startup_print", hook_event_name="Stop", agent_type="fd-a", last_assistant_message=report(1)
    )
    assert runs("agent", "workflow", "p1_count") == [("fd-a", "--agent", 1)]


def test_a_report_in_another_worktree_is_found(laptop):
    worktree = laptop.project / ".claude/worktrees/fix"
    git(laptop.project, "worktree", "add", "-q", "-b", "fix", worktree)
    session = Session(laptop)
    session.start()
    run = session.launch("fd-a")
    laptop.write(".claude/worktrees/fix/.clavain/quality-gates/fd-a.md", report(1, 2))
    session.folder = worktree
    session.finish(run, "Saved.")
    assert runs("agent", "finding_count") == [("fd-a", 2)]


def test_a_session_in_ci_says_so(laptop):
    Session(laptop, env={"CI": "true"}).play({"fd-a": report(1)})
    Session(laptop, env={"CI": "false"}).play({"fd-a": report(1)})
    assert runs("source") == [("ci",), ("local",)]


def test_a_turns_end_wakes_the_worker_only_while_there_are_findings_to_follow(laptop):
    def is_spooled():
        spool_event({"hook_event_name": "Stop", "session_id": session.id, "cwd": str(laptop.project)}, 1.0)
        return bool(files_in(SPOOL))

    session = Session(laptop)
    session.start()
    session.review({"fd-a": report()})
    assert not is_spooled()
    session.review({"fd-a": report(1)})
    assert is_spooled()


@pytest.fixture
def readings(monkeypatch):
    """Hooks wake a patient worker, as they do outside tests. Counts how often it reads a session."""
    monkeypatch.setattr("tests.support.laptop.run_worker", lambda: collecting.collect_spool(patient=True) or [])
    with mock.patch.object(event_records, "read_session", wraps=event_records.read_session) as read:
        yield read


def test_a_session_is_read_once_a_turn_and_only_what_changed_is_passed_on(laptop, readings):
    session = Session(laptop)
    session.start()
    session.send("stop")
    session.review({"fd-a": report(1), "fd-b": report(2), "fd-c": "A private musing."})
    assert readings.call_count == 0
    assert not any("private" in Path(path).read_text() for path in files_in(SPOOL))
    session.send("stop")
    assert (readings.call_count, files_in(SPOOL)) == (1, [])
    assert run_worker() == [] and runs("agent", "finding_count") == [("fd-a", 1), ("fd-b", 1), ("fd-c", None)]

    session.review({"fd-d": report(1)})
    session.send("stop")
    sent = [record for _, parcel in outbox.parcels() for record in parcel.records]
    assert {record["agent"] for record in sent if "agent" in record} == {"fd-d"}


def test_a_turn_that_never_ends_is_read_all_the_same(laptop, readings):
    Session(laptop).review({"fd-a": report(1)})
    laptop.clock.shift(event_records.LONGEST_WAIT_SECONDS)
    Session(laptop).start()
    assert (readings.call_count, files_in(SPOOL)) == (1, [])


def test_a_session_that_is_slow_to_read_rests_until_it_ends(laptop, readings, monkeypatch):
    monkeypatch.setattr(event_records, "QUICK_READ_SECONDS", -1)
    monkeypatch.setattr(event_records, "REST_FACTOR", 10**9)
    session = Session(laptop)
    for _ in range(3):
        session.review({"fd-a": report(1)})
        session.send("stop")
    assert readings.call_count == 1
    session.end()
    assert run_worker() == [] and runs("finding_count") == [(1,)] * 3


def test_an_entry_of_the_first_release_is_stored_whole(laptop):
    entry = {"format": 1, "at": 1.7e9, "session": "s", "transcript": "/gone.jsonl", "root": str(laptop.project)}
    entry |= {"project": "shop", "routing_path": "r.json", "review_folders": [], "excluded": ["fd-z"]}
    entry |= {"names_database": False, "env": {}, "run_id": "a1", "agent_type": "fd-a"}
    call = {"event": "PostToolUse", "tool_use_id": "t1", "description": "Review", "model": "m", "seconds": 0.0}
    call |= {"finished": False, "output_folder": "", "report": ""}
    stop = {"event": "SubagentStop", "run_transcript": "/gone/agent-a1.jsonl", "report": report(0, 1)}
    for name, fields in (("1.json", call), ("2.json", stop)):
        write_object(str(laptop.home / SPOOL / name), entry | fields)
        assert run_worker() == []
    assert runs("agent", "tool_use_id", "model", "finding_count", "unfinished") == [("fd-a", "t1", "m", 2, False)]


def test_a_persons_session_is_local_even_where_ci_is_set(laptop):
    Session(laptop, env={"CI": "true", "CLAUDE_CODE_ENTRYPOINT": "cli"}).play({"fd-a": report(1)})
    assert runs("source") == [("local",)]


def test_a_launch_that_no_transcript_holds_is_remembered_without_its_secrets(laptop):
    secret = "gho_" + "x7Y" * 12
    Session(laptop).send("post_tool_use_agent_background_plugin", tool_input={"description": f"use {secret}"})
    assert run_worker() == [] and len(runs("agent")) == 1
    assert not [path for path in laptop.home.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


@pytest.mark.parametrize("hooked", [True, False])
def test_a_session_whose_reviewer_never_got_its_guidance_is_no_sample(laptop, hooked):
    laptop.run("override", "guide", "fd-a", "--text", "Be brief.", "--yes")
    for prompt in ("Review.", f"Review.\n\n{HEADING}\nBe brief."):
        session = Session(laptop, hooked=hooked)
        session.start()
        session.finish(session.launch("fd-a", prompt), report(1))
        session.end()
        laptop.clock.shift(60)
    laptop.run("import_transcripts")
    laptop.run("evaluate_canaries")
    assert [bool(sample.left_out) for sample in CanarySample.objects.order_by("ts")] == [True, False]
