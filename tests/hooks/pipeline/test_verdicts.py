"""Which run a result belongs to, whatever order and however often the client tells of it."""

import json
import shutil

import pytest

from evidence.agents import SYNTHESIS_AGENT
from evidence.models import Evidence, Finding
from tests.support.sessions import Run, Session, report

pytestmark = pytest.mark.usefixtures("unevaluated")

VERDICT_FILE = json.dumps({"type": "verdict", "status": "NEEDS_ATTENTION", "findings_count": 0, "summary": "Fix it"})


def verdicts():
    rows = Evidence.objects.filter(event="verdict_recorded").order_by("ts", "source")
    return [(row.source, row.context["verdict_status"], row.context["finding_count"]) for row in rows]


def synthesise(session, folder):
    session.finish(session.launch(SYNTHESIS_AGENT, f"OUTPUT_DIR={folder}"), "Verdict: needs-changes")


def review_into(laptop, session, folder, **reports):
    for agent, text in reports.items():
        run = session.launch(agent)
        laptop.write(f"{folder}/{agent}.md", text)
        session.finish(run, "My report is written.")
    synthesise(session, folder)


def test_a_repeated_stop_and_the_end_of_the_session_add_nothing(laptop):
    session, text = Session(laptop), report(0, 2)
    run = session.launch("interflux:review:fd-safety")
    session.finish(run, text)
    session.stop(run, text)
    session.finish(run, "No further findings.")
    session.end()
    assert verdicts() == [("fd-safety", "NEEDS_ATTENTION", 2)] and Finding.objects.count() == 2
    assert laptop.json("quality")["agents"][0]["tokens"] == 2000


def test_a_stop_that_comes_before_its_dispatch_event_is_the_same_run(laptop):
    unhooked = Session(laptop, hooked=False)
    run = unhooked.launch("fd-a")
    session = Session(laptop, unhooked.id)
    session.finish(run, report(1))
    session.send(
        "post_tool_use_agent_background_plugin",
        tool_use_id=run.tool_use_id,
        tool_input={"subagent_type": "fd-a"},
        tool_response={"agentId": run.run_id},
    )
    assert sorted(Evidence.objects.values_list("event", flat=True)) == ["agent_dispatch", "verdict_recorded"]


def test_prose_gives_no_verdict(laptop):
    session = Session(laptop)
    run = session.launch("Explore", prompt="Find the cart module.", description="Explore the cart")
    session.finish(run, "The cart is in cart.py.\n\n1. It sums prices\n2. It has no tests")
    session.end()
    assert verdicts() == []


def test_two_reviews_in_a_session_are_two_runs_though_they_share_their_files(laptop):
    session = Session(laptop)
    review_into(laptop, session, "reviews", **{"fd-a": report(1, 2), "fd-b": report(3)})
    review_into(laptop, session, "reviews", **{"fd-a": report()})
    session.end()
    assert verdicts() == [("fd-a", "NEEDS_ATTENTION", 2), ("fd-b", "CLEAN", 1), ("fd-a", "CLEAN", 0)]


def test_files_from_before_the_run_are_not_its_output(laptop):
    laptop.write(".clavain/verdicts/fd-a.json", VERDICT_FILE)
    laptop.write("reviews/fd-a.md", report(0))
    laptop.write("reviews/fd-gone.md", report(0))
    laptop.clock.shift(60)
    session = Session(laptop)
    session.start()
    session.finish(session.launch("fd-a"), "I ran out of time.")
    synthesise(session, "reviews")
    session.end()
    assert verdicts() == []


def test_a_verdict_file_alone_gives_unknown_counts(laptop):
    session = Session(laptop)
    session.start()
    session.launch("fd-a")
    laptop.write(".clavain/verdicts/fd-a.json", VERDICT_FILE)
    session.send("stop")
    assert verdicts() == [("fd-a", "NEEDS_ATTENTION", None)]
    assert laptop.json("quality")["agents"][0]["findings"] is None


def test_a_folder_outside_the_project_is_not_followed(laptop):
    session = Session(laptop)
    session.start()
    run = session.launch("fd-a")
    outside = shutil.move(laptop.write("elsewhere/fd-a.md", report(0)).parent, laptop.root)
    (laptop.project / "link").symlink_to(outside)
    session.finish(run, "My report is written.")
    for folder in (outside, "../elsewhere", "link"):
        synthesise(session, folder)
    assert verdicts() == []


def test_agents_that_make_the_same_finding_converge(laptop):
    same = '### Findings Index\n- P1 | A | "Cart" | Negative prices are accepted in cart.py:2'
    Session(laptop).play({"fd-a": same, "fd-b": same, "fd-c": report(1)})
    assert {a["agent"]: a["unique_serious"] for a in laptop.json("quality")["agents"]} == {
        "fd-a": 0,
        "fd-b": 0,
        "fd-c": 1,
    }


def test_neither_prompts_nor_reports_are_kept(laptop):
    session = Session(laptop)
    session.finish(session.launch("fd-a", "a private prompt"), f"Some private musing.\n\n{report(1)}")
    session.end()
    kept = [path.read_text() for path in laptop.home.rglob("*") if path.is_file()]
    assert "private" not in str([kept, *Evidence.objects.values(), *Finding.objects.values()])


def test_a_verdict_files_own_count_is_kept_but_gives_no_score(laptop):
    session = Session(laptop)
    run = session.launch("fd-a")
    laptop.write(".clavain/verdicts/fd-a.json", VERDICT_FILE.replace("0", "3"))
    session.send("stop")
    assert verdicts() == [("fd-a", "NEEDS_ATTENTION", 3)] and laptop.json("quality")["agents"][0]["score"] is None
    session.finish(run, report(1, 2))
    session.end()
    assert verdicts() == [("fd-a", "NEEDS_ATTENTION", 2)] and laptop.json("quality")["agents"][0]["score"] > 0


def test_a_late_synthesis_event_does_not_take_another_sessions_files(laptop):
    first = Session(laptop)
    run = first.launch("fd-a")
    laptop.write("reviews/fd-a.md", report(1))
    first.finish(run, "Written.")
    synthesis = first.launch(SYNTHESIS_AGENT, "OUTPUT_DIR=reviews")
    first.finish(synthesis, "Done.")
    review_into(laptop, Session(laptop), "reviews", **{"fd-a": report(0, 0, 0)})
    first.stop(synthesis, "Done.")
    assert [count for *_, count in verdicts()] == [1, 3]


def test_reading_by_hand_what_a_synthesis_read_adds_nothing(laptop):
    session = Session(laptop)
    session.start()
    laptop.write("reviews/fd-a.md", report(1))
    synthesise(session, "reviews")
    laptop.run("record_verdicts", "reviews")
    assert len(verdicts()) == 1


def test_events_alone_give_the_folder_and_the_agent_where_there_is_no_transcript(laptop):
    session = Session(laptop)
    session.start()
    laptop.write("reviews/fd-a.md", report(1))
    asked = {"subagent_type": SYNTHESIS_AGENT, "prompt": "Merge them.\nOUTPUT_DIR=reviews\nThanks."}
    session.send("post_tool_use_agent_background_plugin", tool_input=asked)
    session.send("subagent_stop_background_plugin", agent_type=None, agent_transcript_path=None)
    assert verdicts() == [("fd-a", "NEEDS_ATTENTION", 1)]


@pytest.mark.parametrize("stop_first", [True, False])
@pytest.mark.parametrize("shape", [str, lambda text: {"content": text}, lambda text: {"content": [{"text": text}]}])
def test_a_result_without_the_subagents_id_is_the_same_run_as_its_stop(laptop, shape, stop_first):
    session, text = Session(laptop), report(1)
    events = [
        ("subagent_stop_foreground", {"last_assistant_message": text}),
        ("post_tool_use_agent_foreground", {"tool_response": shape(text)}),
    ]
    for name, changes in (events if stop_first else events[::-1]) * 2:
        session.send(name, **changes)
    assert [(agent["runs"], agent["p1"]) for agent in laptop.json("quality")["agents"]] == [(1, 1)]


def test_sessions_that_reuse_an_id_are_no_forks(laptop, monkeypatch):
    monkeypatch.setattr("tests.support.sessions.Run", lambda agent, *_ids: Run(agent, "a1", "toolu_1", "m"))
    for agent in ("fd-a", "fd-a", "fd-b"):
        laptop.clock.shift(60)
        Session(laptop, hooked=False).play({agent: report(1)})
    laptop.run("import_transcripts")
    assert {agent["agent"]: (agent["runs"], agent["p1"]) for agent in laptop.json("quality")["agents"]} == {
        "fd-a": (2, 2),
        "fd-b": (1, 1),
    }


def test_findings_of_reviews_an_hour_apart_do_not_converge(laptop):
    session, same = Session(laptop), report(1)
    session.review({"fd-a": same})
    laptop.clock.shift(3600)
    session.review({"fd-b": same})
    assert [finding["convergence"] for finding in laptop.json("findings")["findings"]] == [1, 1]
