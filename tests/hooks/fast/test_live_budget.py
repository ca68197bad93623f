import json
import os
import time

import pytest

from hooks.fast import spend
from signals.base.log import log_path
from signals.live.budget import REFRESH_SECONDS
from signals.live.interband import BUDGET
from tests.hooks.live_session import LiveSession, append, reply_line
from tests.support.paths import FIXTURES


@pytest.fixture
def session(tmp_path, clock, monkeypatch):
    monkeypatch.setenv("INTERSTAT_TOKEN_BUDGET", "1000")
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(tmp_path / "env.sh"))
    return LiveSession(tmp_path, time.time())


def spent(session, event="post_tool_use_bash", **changes):
    session.send(event, **changes)
    return session.signal(BUDGET)["total_tokens"]


def exports(session):
    return (session.folder / "env.sh").read_text().splitlines()


def test_captured_subagents_count_input_cache_writes_and_output(session):
    transcript = FIXTURES / "transcripts" / "-home-dev-shop" / "985e2cf1-59d9-4996-8447-dbca908aa02f.jsonl"
    assert spent(session, transcript_path=str(transcript)) == (12 + 5250 + 310) + (7 + 4120 + 195)


def test_each_tier_is_told_once_and_the_signal_stays_current_inside_it(session):
    seen = []
    for tokens in (499, 1, 290, 10, 149, 1, 40):
        session.spend(tokens)
        seen.append((len(session.send()), (session.signal(BUDGET) or {}).get("pct_consumed")))
    assert seen == [(0, None), (1, 50), (0, 79), (1, 80), (0, 94.9), (1, 95), (0, 99)]


def test_an_unchanged_signal_is_written_again_only_when_it_is_old_or_gone(session):
    session.spend(600)
    session.send()
    first = session.signal(BUDGET)["ts"]
    session.send("post_tool_use_read_inside_subagent")
    assert session.signal(BUDGET)["ts"] == first
    session.now += REFRESH_SECONDS
    session.send()
    assert session.signal(BUDGET)["ts"] > first + REFRESH_SECONDS
    os.unlink(BUDGET.path(session.id))
    assert spent(session) == 600


@pytest.mark.parametrize("before", [400, 600])
def test_a_jump_past_the_budget_is_reported(session, before):
    session.spend(before)
    session.send()
    session.spend(1300 - before)
    [message] = session.send("post_tool_use_agent_foreground")
    assert "130%" in message
    assert session.signal(BUDGET).items() >= {"pct_consumed": 100, "pct_actual": 130, "total_tokens": 1300}.items()


def test_a_background_run_moves_the_signal_at_once_and_is_told_at_the_next_prompt(session):
    session.spend(850)
    assert session.send("subagent_stop_background_interactive") == []
    assert session.signal(BUDGET)["pct_consumed"] == 85
    assert session.send("post_tool_use_read_inside_subagent") == session.send("stop") == []
    assert "85%" in session.send("user_prompt_submit_task_notification_completed")[0]


def test_a_reply_counts_once_at_its_largest_across_lines_reads_and_files(session):
    append(session.subagent(), reply_line("m", output_tokens=1) + reply_line("m", output_tokens=600))
    assert spent(session) == 600
    append(session.subagent(), reply_line("m", output_tokens=700))
    append(session.subagent("copy"), reply_line("m", output_tokens=650) + reply_line("m", output_tokens=0))
    assert spent(session) == 700


def test_a_line_caught_half_written_and_a_broken_line_lose_nothing(session):
    line = reply_line("m", output_tokens=100)
    session.spend(500)
    append(session.subagent(), '{"usage": broken}\n' + line[:-9])
    assert spent(session) == 500
    append(session.subagent(), line[-9:-1])
    assert spent(session) == 600
    append(session.subagent(), "\n")
    assert spent(session) == 600


def test_an_overlong_line_is_passed_over(session):
    append(session.subagent(), '{"type": "user", "text": "' + "x" * 2 * spend.MAX_LINE_BYTES + '"}\n')
    session.spend(500)
    assert spent(session, "subagent_stop_foreground") == 500


def test_subagents_in_folders_of_their_own_count(session):
    append(session.subagent().parent / "workflows" / "w1" / "agent-b.jsonl", reply_line("m", input_tokens=500))
    assert spent(session) == 500


@pytest.mark.parametrize(
    "event", ["post_tool_use_agent_foreground", "subagent_stop_foreground", "session_start_resume"]
)
def test_an_ordinary_call_reads_a_bounded_piece_and_an_end_or_resume_reads_the_rest(session, event):
    for _ in range(4):
        session.spend(500)
        append(session.subagent(), '{"text": "' + "x" * spend.ORDINARY_READ_BYTES + '"}\n')
    assert [spent(session), spent(session), spent(session, event)] == [500, 1000, 2000]


@pytest.mark.parametrize("suffix", [".ledger", ".budget.json"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:7], lambda data: b"x" * len(data)])
def test_damaged_state_heals(session, user_home, suffix, damage):
    session.spend(500)
    session.send()
    path = user_home / ".interverse" / "sessions" / f"s1{suffix}"
    path.write_bytes(damage(path.read_bytes()))
    session.spend(100)
    assert spent(session) == 600


@pytest.mark.parametrize(("tokens", "left"), [(0, 1000), (300, 700), (1000, 1), (1300, 1)])
def test_a_start_exports_what_is_left_and_never_0(session, tokens, left):
    session.spend(tokens)
    session.send("session_start_resume")
    assert exports(session) == [f"export FLUX_BUDGET_REMAINING={left}"]


def test_our_own_export_is_brought_up_to_date(session):
    (session.folder / "env.sh").write_text("export OTHER=1")
    session.send("session_start_startup_print")
    session.send("session_start_compact")
    session.spend(100)
    session.send("session_start_compact")
    assert exports(session) == ["export OTHER=1", *(f"export FLUX_BUDGET_REMAINING={left}" for left in (1000, 900))]


def test_an_export_by_someone_else_stands(session):
    (session.folder / "env.sh").write_text("export FLUX_BUDGET_REMAINING=7\n")
    session.send("session_start_startup_print")
    assert exports(session) == ["export FLUX_BUDGET_REMAINING=7"]


def test_a_variable_that_is_set_stands(session, monkeypatch):
    monkeypatch.setenv("FLUX_BUDGET_REMAINING", "7")
    session.send("session_start_startup_print")
    assert not (session.folder / "env.sh").exists()


def test_raising_the_budget_withdraws_the_signal_and_rearms_the_tiers(session, monkeypatch):
    session.spend(900)
    session.send()
    monkeypatch.setenv("INTERSTAT_TOKEN_BUDGET", "2000")
    assert (session.send(), session.signal(BUDGET)) == ([], None)
    session.spend(100)
    assert "50%" in session.send()[0]


@pytest.mark.parametrize("value", ["", "0", "-5", "lots"])
def test_no_budget_does_nothing(session, monkeypatch, value):
    monkeypatch.setenv("INTERSTAT_TOKEN_BUDGET", value)
    session.spend(10**6)
    assert session.send("session_start_resume") == session.send() == []
    assert session.signal(BUDGET) is None
    assert not (session.folder / "env.sh").exists()


def test_a_mistyped_budget_is_logged(session, monkeypatch):
    monkeypatch.setenv("INTERSTAT_TOKEN_BUDGET", "500k")
    session.send("session_start_startup_print")
    with open(log_path()) as log:
        assert "INTERSTAT_TOKEN_BUDGET must be digits, not '500k'" in log.read()


def test_a_failing_budget_does_not_cost_the_pressure_warning(session, user_home):
    (user_home / ".interverse" / "sessions" / "s1.ledger").mkdir(parents=True)
    session.reply(360_000)
    assert "red" in session.send()[0]


def test_a_transcript_outside_the_sessions_folder_counts_once(session):
    elsewhere = session.folder / "agent-x.jsonl"
    append(elsewhere, reply_line("m", output_tokens=700))
    for _ in range(2):
        assert spent(session, "subagent_stop_foreground", agent_transcript_path=str(elsewhere)) == 700


def test_a_session_resumed_without_a_budget_loses_its_signal(session, monkeypatch):
    session.spend(600)
    assert spent(session) == 600
    monkeypatch.delenv("INTERSTAT_TOKEN_BUDGET")
    session.send("session_start_resume")
    assert session.signal(BUDGET) is None


def test_a_forks_copy_of_its_parents_reply_is_not_spent_and_an_advisors_tokens_are(session):
    directive = {"type": "user", "message": {"content": [{"type": "text", "text": "<fork-boilerplate>\nGo."}]}}
    passes = [{"type": "message", "output_tokens": 100}, {"type": "advisor_message", "input_tokens": 500}]
    append(session.subagent(), reply_line("parents", input_tokens=60_000) + json.dumps(directive) + "\n")
    append(session.subagent(), reply_line("own", output_tokens=100, iterations=passes))
    assert spent(session) == 600


def test_a_side_question_costs_its_own_reply_and_not_those_that_it_replays(session):
    for tokens in (20_000, 20_000, 600):
        session.spend(tokens, "aside_question-1")
    assert spent(session) == 600


def test_replies_that_a_gateway_gives_one_id_each_count(session):
    for size in (200, 400):
        append(session.subagent(), reply_line("relay", input_tokens=size) * 2)
        append(session.subagent(), '{"type":"user","message":{"content":[{"type":"tool_result"}]}}\n')
        session.send()
    assert spent(session) == 600
