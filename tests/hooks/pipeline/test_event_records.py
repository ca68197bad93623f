import json
from unittest import mock

import pytest

from evidence.models import Run
from hooks.fast.spooling import spool_event
from hooks.pipeline.entries import BadEntry, read_entry
from hooks.queue.spool import SPOOL, waiting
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
    entry = read_entry(waiting(SPOOL)[0])
    (tmp_path / "entry").write_text(json.dumps(entry | change))
    with pytest.raises(BadEntry, match=next(iter(change))):
        read_entry(str(tmp_path / "entry"))


def test_without_transcripts_the_hook_finds_the_role_and_spools_no_prompt(laptop):
    session = Session(laptop)
    asked = {"description": "Second look", "prompt": "You are a security reviewer. Review the diff. Zebra."}
    launch = {"tool_input": asked, "tool_response": {"status": "async_launched", "agentId": "a1"}}
    with mock.patch("tests.support.laptop.run_worker", return_value=[]):
        session.send("post_tool_use_agent_background_plugin", **launch)
    assert "Zebra" not in json.dumps(read_entry(waiting(SPOOL)[0]))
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
        return bool(waiting(SPOOL))

    session = Session(laptop)
    session.start()
    session.review({"fd-a": report()})
    assert not is_spooled()
    session.review({"fd-a": report(1)})
    assert is_spooled()
