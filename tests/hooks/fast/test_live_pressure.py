import json
import time

import pytest

from evidence.transcripts.tail import CONTEXT_TAIL_BYTES
from hooks.fast.context import save_figures, status_figures
from signals.base.log import log_path
from signals.live.interband import CHECKPOINT, PRESSURE
from tests.hooks.live_session import LIMIT, LiveSession, append, reply_line
from tests.support.paths import payload
from tests.support.sandbox import make_repository

YELLOW, ORANGE, RED = (LIMIT * percent // 100 for percent in (65, 80, 90))


@pytest.fixture
def session(tmp_path, clock):
    return LiveSession(tmp_path, time.time())


def show_status(session, name="statusline_1m_model_300k_is_75_percent", **context):
    status = payload(name)
    status["context_window"] |= context
    session.now += 1
    save_figures(session.id, status_figures(status, ""), session.now)


@pytest.mark.parametrize(
    ("tokens", "level"),
    [(YELLOW - 1, "green"), (YELLOW, "yellow"), (ORANGE - 1, "yellow"), (ORANGE, "orange"), (RED, "red")],
)
def test_the_level_follows_the_real_context_size(session, tokens, level):
    session.reply(tokens)
    messages = session.send()
    assert (session.signal(PRESSURE)["level"], session.signal(PRESSURE)["est_tokens"]) == (level, tokens)
    assert [level in message for message in messages] == [True] * (level != "green")


def test_the_model_is_told_at_each_rise_and_not_between(session):
    told = []
    for tokens in (1000, YELLOW, YELLOW + 1, ORANGE, ORANGE + 1, RED, RED + 1):
        session.reply(tokens)
        told.append(len(session.send()))
    assert told == [0, 1, 0, 1, 0, 1, 0]


def test_a_level_that_fell_is_told_again(session):
    told = []
    for tokens in (YELLOW, 1000, YELLOW):
        session.reply(tokens)
        told.append(len(session.send()))
    assert told == [1, 0, 1]


@pytest.mark.parametrize(
    ("event", "changes"),
    [
        ("stop", {}),
        ("session_end_other_print", {}),
        ("session_start_resume", {}),
        ("subagent_stop_foreground", {}),
        ("pre_tool_use_agent_foreground", {}),
        ("post_tool_use_read_inside_subagent", {}),
        ("post_tool_use_failure_bash", {"is_interrupt": True}),
    ],
)
def test_a_warning_waits_for_an_event_that_can_carry_it(session, event, changes):
    session.reply(RED)
    assert session.send(event, **changes) == []
    [message] = session.send("user_prompt_submit")
    assert "red" in message and "memory" in message


def test_a_jump_straight_to_red_checkpoints_and_again_only_after_15_minutes(session):
    session.reply(RED)
    session.send()
    first = session.signal(CHECKPOINT)
    assert first["trigger"] == "red_pressure"
    session.now += 890
    assert (session.send(), session.signal(CHECKPOINT)) == ([], first)
    session.now += 10
    assert "memory" in session.send()[0]
    assert session.signal(CHECKPOINT)["ts"] > first["ts"]


def test_yellow_does_not_checkpoint(session):
    session.reply(YELLOW)
    assert "memory" not in session.send()[0]
    assert session.signal(CHECKPOINT) is None


def test_compaction_resets_though_the_transcript_and_status_line_still_show_the_old_size(session):
    session.reply(RED)
    show_status(session)
    session.send()
    session.send("session_start_compact")
    show_status(session)
    assert session.send() == []
    assert session.signal(PRESSURE).items() >= {"level": "green", "calls": 1}.items()
    session.reply(YELLOW)
    assert "yellow" in session.send()[0]


def test_the_newer_of_status_line_and_transcript_decides(session):
    session.reply(1000)
    show_status(session)
    assert "300,000" in session.send()[0]
    session.reply(RED)
    show_status(session)
    assert f"{RED:,}" in session.send()[0]


def test_the_status_line_reveals_a_window_set_by_a_flag(session):
    show_status(session, used_percentage=50)
    assert session.send() == []
    assert session.signal(PRESSURE)["compaction_tokens"] == 567_000


def test_a_change_of_model_drops_the_status_lines_window(session):
    show_status(session, "statusline_200k_model")
    session.reply(160_000)
    assert session.send() == []
    assert "red" in session.send(context_window={"context_window_size": 200_000})[0]


def test_a_resumed_large_context_raises_no_alarm_before_the_model_is_known(session):
    session.send("session_start_resume", context_tokens=190_000)
    assert session.send("user_prompt_submit") == []
    assert session.signal(PRESSURE)["est_tokens"] == 190_000


def test_a_client_that_names_no_window_is_taken_for_200k_until_it_passes_that(session):
    session.reply(160_000)
    assert "red" in session.send(context_window=None, model=None)[0]
    session.reply(210_000)
    session.send(context_window=None, model=None)
    assert session.signal(PRESSURE)["level"] == "green"


@pytest.mark.parametrize(
    ("settings", "variables", "limit"),
    [
        ({"autoCompactWindow": 600_000}, {}, 567_000),
        ({"autoCompactWindow": 600_000}, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "200k"}, 167_000),
        ({"autoCompactWindow": 5_000_000}, {}, 967_000),
        ({"autoCompactWindow": ["wide"]}, {}, LIMIT),
        ({"autoCompactEnabled": False}, {}, 967_000),
        ({}, {"DISABLE_AUTO_COMPACT": "1"}, 967_000),
        ({}, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "5"}, 67_000),
        ({}, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "20"}, 196_000),
        ({"autoCompactWindow": 300_000}, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, 140_000),
        ({}, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "100"}, 967_000),
    ],
)
def test_the_clients_settings_move_the_compaction_point(session, user_home, monkeypatch, settings, variables, limit):
    append(user_home / ".claude" / "settings.json", json.dumps(settings))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    session.reply(1000)
    session.send()
    assert session.signal(PRESSURE)["compaction_tokens"] == limit


def test_a_projects_settings_win_over_the_users(session, user_home):
    append(user_home / ".claude" / "settings.json", '{"autoCompactWindow": 600000}')
    append(session.folder / ".claude" / "settings.local.json", '\ufeff{"autoCompactWindow": 200000}\r\n')
    session.reply(1000)
    session.send()
    assert session.signal(PRESSURE)["compaction_tokens"] == 167_000


def test_the_last_figure_stands_when_a_long_result_hides_the_last_reply(session):
    session.reply(ORANGE)
    session.send()
    append(session.transcript, json.dumps({"type": "user", "text": "x" * CONTEXT_TAIL_BYTES}) + "\n")
    session.send()
    assert session.signal(PRESSURE)["level"] == "orange"


def test_a_real_figure_overrules_the_count_of_calls(session):
    session.reply(1000)
    assert session.send(tool_response="x" * 1_000_000) == []


def test_without_a_real_figure_calls_decide(session):
    told = {call: messages[0] for call in range(1, 123) if (messages := session.send())}
    assert list(told) == [61, 91, 121]
    assert "yellow" in told[61] and "orange" in told[91] and "red" in told[121]


def test_without_a_real_figure_the_tool_response_counts(session):
    assert "red" in session.send(tool_response={"file": {"content": "x" * 1_000_000}})[0]
    assert session.signal(PRESSURE)["est_tokens"] == 250_000


def test_what_the_model_is_not_sent_does_not_count(session):
    session.send(tool_name="Edit", tool_response={"originalFile": "x" * 1_000_000, "newString": "abcd"})
    assert session.signal(PRESSURE)["est_tokens"] == 1


@pytest.mark.parametrize("tool", ["Read", "Grep", "Agent", "Task", "WebFetch", "WebSearch"])
def test_heavy_tools_weigh_more(session, tool):
    session.send(tool_name=tool)
    assert session.signal(PRESSURE)["pressure"] == 1.5


def test_the_score_decays_and_failed_calls_count(session):
    session.send()
    session.now += 600
    session.send("post_tool_use_failure_bash")
    assert session.signal(PRESSURE)["pressure"] == 1.5


def test_a_subagents_calls_do_not_count_for_its_parent(session):
    session.send("post_tool_use_read_inside_subagent")
    session.send()
    assert session.signal(PRESSURE)["calls"] == 1


@pytest.mark.parametrize("damage", [b"", b'{"calls": 3, "sco', b"[1]", b"\xff" * 5000, b'{"calls":"x","told":99}'])
def test_damaged_state_heals(session, user_home, damage):
    session.send()
    (user_home / ".interverse" / "sessions" / "s1.pressure.json").write_bytes(damage)
    session.send()
    session.reply(YELLOW)
    assert "yellow" in session.send()[0]
    assert session.signal(PRESSURE)["calls"] == 2


def test_the_model_is_warned_even_where_interband_cannot_be_written(session, user_home):
    (user_home / ".interband").write_text("in the way")
    session.reply(RED)
    assert "red" in session.send()[0]
    with open(log_path()) as log:
        assert "publishing intercheck/pressure failed" in log.read()


@pytest.mark.parametrize(("model", "level"), [("claude-opus-5-6", "green"), ("claude-sonnet-4-5", "red")])
def test_without_a_size_the_models_name_gives_it(session, model, level):
    session.reply(160_000)
    session.send(context_window=None, model=model)
    assert session.signal(PRESSURE)["level"] == level


def test_a_percentage_alone_gives_a_level(session):
    save_figures(session.id, status_figures({"context_window": {"used_percentage": 90}}, ""), session.now)
    session.send(context_window=None, model=None)
    assert session.signal(PRESSURE)["level"] == "red"


def test_with_an_advisor_the_context_is_the_last_pass(session):
    own = {"type": "message", "cache_read_input_tokens": 170_000}
    passes = [own, {"type": "advisor_message", "input_tokens": 170_000}, own | {"input_tokens": 1}]
    append(session.transcript, reply_line("advised", cache_read_input_tokens=340_000, iterations=passes))
    assert session.send() == []
    assert session.signal(PRESSURE)["est_tokens"] == 170_001


def test_a_model_with_the_long_context_suffix_keeps_its_whole_window(session):
    session.reply(360_000)
    assert session.send(model="claude-opus-4-6[1m]") == session.send("user_prompt_submit") == []
    assert session.signal(PRESSURE)["compaction_tokens"] == 967_000


def test_in_a_subfolder_the_checkouts_local_settings_count(tmp_path, clock):
    root = make_repository(tmp_path / "shop")
    append(root / ".claude" / "settings.local.json", '{"autoCompactWindow": 150000}')
    session = LiveSession(root / "api", time.time())
    session.reply(1000)
    session.send()
    assert session.signal(PRESSURE)["compaction_tokens"] == 117_000


@pytest.mark.parametrize(
    ("replies", "level"),
    [([370_000], "red"), ([360_000, 370_000], "red"), ([370_000, 371_000], "green"), ([450_000], "green")],
)
def test_a_session_that_goes_past_the_assumed_point_uncompacted_is_not_warned(session, replies, level):
    for tokens in replies:
        session.reply(tokens)
        session.send()
    assert session.signal(PRESSURE)["level"] == level


def test_a_small_percentage_still_contradicts_a_small_window_in_the_settings(session, user_home):
    append(user_home / ".claude" / "settings.json", '{"autoCompactWindow": 100000}')
    show_status(session, used_percentage=8, current_usage={"input_tokens": 80_000})
    assert session.send() == []


def test_a_window_that_the_context_has_outgrown_is_not_believed(session):
    session.reply(230_000)
    assert session.send(context_window={"context_window_size": 200_000}) == []
    show_status(session, context_window_size=200_000, used_percentage=100, current_usage={"input_tokens": 230_000})
    assert session.send() == [] and session.signal(PRESSURE)["level"] == "green"
