"""Which turns are reviews that the main thread did itself."""

import pytest

from evidence.models import Run
from evidence.transcripts.lines import LineReader, time_of
from evidence.transcripts.reading import read_session
from hooks.fast.spooling import spool_event
from hooks.queue.spool import SPOOL
from interverse_site.importing.streams import lay_out
from signals.base.files import files_in
from tests.evidence.transcripts.test_reports_arriving import (
    ONE,
    TWO,
    Files,
    dispatch,
    output_of,
    reply,
    result,
    tool,
    user,
)
from tests.support.sessions import Session

FINDING = {"filePath": "db.py", "severity": "high", "category": "injection", "explanation": "The query is joined."}
PROSE = "The cart works out its total before the discount is taken off. " * 40


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def command(name):
    return f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"


def reviews(files, *lines):
    return [(name, found) for found, name in files.runs(lines, "agent") if name.startswith("main:")]


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        (command("security-review"), "main:security-review"),
        (command("docs:audit"), "main:docs:audit"),
        ("Can you please review the cart?", "main:review"),
        ("<ide_opened_file>cart.py</ide_opened_file> Do a quick security audit", "main:review"),
        (command("address-review"), None),
        (command("preview"), None),
        ("Review the comments on my pull request", None),
        ("Reviewed and approved", None),
        ("Explain the review system", None),
    ],
)
def test_a_review_is_named_for_its_command_or_its_words(files, prompt, name):
    assert reviews(files, user(prompt), reply(TWO)) == ([(name, 2)] if name else [])


def test_it_begins_with_its_turn_and_costs_that_turn_up_to_the_report(files):
    earlier = [user("Hello"), reply("Hello.")]
    turn = [user("Finish the cart"), reply(tool("Edit")), reply(tool("Skill", skill="qa-review")), reply(ONE)]
    [run] = files.records([*earlier, *turn, reply(tool("Edit")), reply(TWO)], "run")
    assert (run["agent"], run["job"], output_of(run["usage"])) == ("main:qa-review", "review", 300)
    assert (run["at"], run["ended_at"]) == (time_of(turn[0]), time_of(turn[-1]))


@pytest.mark.parametrize(
    "work",
    [
        lambda: [reply("Which branch?")],
        lambda: [reply(tool("Edit")), reply(TWO)],
        lambda: [dispatch(), result("t1", TWO, status="completed", agentId="a1"), reply(TWO)],
        lambda: [reply(PROSE), dispatch(), result("t1", status="async_launched", agentId="a1")],
        lambda: [reply(tool("Bash", command="gh api repos/a/b/pulls/1/comments")), reply(TWO)],
        lambda: [reply(tool("Bash", command="codex review")), reply(TWO)],
    ],
)
def test_a_turn_that_asks_edits_hands_over_or_sums_up_is_none(files, work):
    assert reviews(files, user("Review the cart"), *work()) == []


def test_a_forked_skills_findings_count_once_though_the_main_thread_repeats_them(files):
    lines = [user("Go on"), reply(tool("Skill", skill="code-review"))]
    forked = result("t0", status="forked", agentId="a1", commandName="code-review", result=ONE)
    repeated = reply(tool("ReportFindings", "t2", findings=[FINDING]))
    assert files.runs([*lines, forked, repeated], "agent") == [(1, "skill:code-review")]


@pytest.mark.parametrize("findings", [[], [FINDING]])
def test_a_background_review_that_answers_with_data_counts_and_its_second_pass_does_not(files, findings):
    lines = []
    for prompt in ("Look over this diff and list its vulnerabilities.", "You flagged these candidates. Refute each."):
        lines += [user(prompt, entrypoint="sdk-py"), reply(tool("StructuredOutput", findings=findings))]
    assert reviews(files, *lines) == [("main:review", len(findings))]


def test_hooks_store_it_when_its_turn_ends_as_an_import_does(laptop):
    session = Session(laptop)
    session.start()
    session.send("user_prompt_submit", prompt="Review my change.")
    session._write(session.transcript, "assistant", reply(TWO)["message"])
    session.send("stop")
    assert list(Run.objects.values_list("agent", "finding_count", "tokens")) == [("main:review", 2, 100)]
    assert not any(laptop.json("import_transcripts")["added"].values())


def test_a_turn_that_only_speaks_of_a_review_is_read_once(laptop):
    session = Session(laptop)
    session.start()
    session.send("user_prompt_submit", prompt="What is a review?")
    session.send("stop")
    spool_event({"hook_event_name": "Stop", "session_id": session.id, "cwd": str(laptop.project)}, 1.0)
    assert files_in(SPOOL) == []


def test_a_headless_runs_output_gives_the_run_that_its_transcript_does(files, tmp_path):
    call = reply(tool("Skill", skill="qa-review"))
    call["message"]["id"] = "msg_016VVrWCPbirMorAvvdbJdMj"
    lines = [call, result("t0"), user("Review with care.", isMeta=True, isSynthetic=True), reply(TWO)]
    files.write("stream", [line | {"session_id": "s"} for line in lines])
    [path] = lay_out(str(tmp_path / "stream"), str(tmp_path / "laid"), LineReader())
    [run] = read_session(path).runs
    assert files.runs([user("Go on"), *lines], "agent", "run_id") == [(2, run.reviewer, run.run_id)]
