import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from canaries.records import clean_record
from evidence.transcripts.lines import LineReader
from evidence.transcripts.reading import read_session
from evidence.transcripts.turns import read_turns
from hooks.pipeline.session_records import SessionPlace, transcript_records
from interverse_site.importing.streams import lay_out
from tests.support.paths import FIXTURES
from tests.support.sessions import Session, report

ROUNDS = 6
STAMP = "2026-06-01T12:00:00Z"
KEYS = st.sampled_from(["type", "message", "content", "usage", "id", "name", "input", "tool_use_id", "toolUseResult"])
WORDS = st.sampled_from(["assistant", "user", "tool_use", "text", "Agent", "Write", "t1"]) | st.none() | st.integers()
JUNK = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=15)


def write(path, *lines):
    path.write_text("".join(json.dumps({"timestamp": STAMP, "cwd": "/shop"} | line) + "\n" for line in lines))
    return str(path)


def read_run(path):
    [run] = read_turns(path, LineReader())
    return run


def reply(reply_id, *content, **usage):
    return {"type": "assistant", "message": {"id": reply_id, "model": "m", "content": content, "usage": usage}}


def call(name, tool_use_id="t1", **given):
    return {"type": "tool_use", "id": tool_use_id, "name": name, "input": given}


def result(tool_use_id, text, **more):
    block = {"type": "tool_result", "tool_use_id": tool_use_id, "content": text} | more
    return {"type": "user", "message": {"content": [block]}}


def test_a_reply_on_several_lines_counts_once_at_its_largest(tmp_path):
    lines = [reply("m1", output_tokens=1), reply("m1", output_tokens=90.0), reply("m2", output_tokens="5"), reply("m1")]
    assert read_run(write(tmp_path / "agent-a.jsonl", *lines)).usage["m"]["output_tokens"] == 95


def test_a_reply_that_searches_for_the_mark_of_a_result_is_still_a_reply(tmp_path):
    asked = {"type": "user", "message": {"content": "Review the parser."}}
    search = reply("m1", call("Grep", pattern="tool_result"), output_tokens=40)
    assert read_run(write(tmp_path / "agent-a.jsonl", asked, search)).usage["m"]["output_tokens"] == 40


def test_a_report_handed_back_through_a_tool_is_found(tmp_path):
    text = report(1)
    path = write(tmp_path / "agent-a.jsonl", reply("m1", call("SubagentHandback", message=text)))
    assert [ending for _, ending in read_run(path).endings] == [text]


def test_a_run_that_failed_counts_and_one_that_was_denied_does_not(tmp_path):
    path = write(
        tmp_path / "s.jsonl",
        reply("m1", call("Task", "failed", subagent_type="fd-a"), call("Agent", "denied", subagent_type="fd-b")),
        result("failed", "Agent terminated early due to an API error", is_error=True),
        result("denied", "PreToolUse:Agent hook error: excluded", is_error=True),
    )
    assert [run.tool_use_id for run in read_session(path).runs] == ["failed"]


def test_a_run_that_fired_no_hook_is_found_at_the_end_of_its_session(laptop):
    Session(laptop, "s", hooked=False).launch("fd-a")
    Session(laptop, "s").end()
    assert [(agent["agent"], agent["runs"]) for agent in laptop.json("quality")["agents"]] == [("fd-a", 1)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(KEYS, JUNK), max_size=6))
def test_lines_of_any_shape_never_hide_a_good_run(tmp_path, junk):
    good = [reply("m1", call("Agent", "good", subagent_type="fd-a")), result("good", "Launched.")]
    path = write(tmp_path / "s.jsonl", *junk, *good, *junk)
    read_turns(path, LineReader())
    records = transcript_records(SessionPlace("s", tmp_path), read_session(path))
    assert "good" in [clean_record(record).get("tool_use_id") for record in records]


def mutated(value, chance):
    """The same JSON, with now and then a value of another type."""
    if chance.random() < 0.03:
        return chance.choice([None, 7, -1.5, True, "", "x", [], ["x"], [{}], {}, {"type": []}])
    if isinstance(value, dict):
        return {key: mutated(item, chance) for key, item in value.items()}
    return [mutated(item, chance) for item in value] if isinstance(value, list) else value


def read_whole(path, tmp_path):
    records = transcript_records(SessionPlace("s", tmp_path), read_session(str(path)))
    return [record.kind for record in records]


@pytest.mark.parametrize("source", [FIXTURES / "misread", FIXTURES / "transcripts"], ids=lambda path: path.name)
def test_real_lines_with_values_of_the_wrong_type_never_stop_the_reader(tmp_path, source):
    chance, kinds = random.Random(1), set()
    originals = {path: path.read_text().splitlines() for path in source.glob("*/**/*.json*")}
    for _ in range(ROUNDS):
        for path, lines in originals.items():
            copy = tmp_path / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text("".join(json.dumps(mutated(json.loads(line), chance)) + "\n" for line in lines))
        for path in tmp_path.glob("*/*.jsonl"):
            kinds.update(read_whole(path, tmp_path))
    assert {"session", "run", "verdict"} <= kinds


def test_a_stream_with_values_of_the_wrong_type_never_stops_the_reader(tmp_path):
    task = {"type": "system", "task_id": "a1", "tool_use_id": "t1", "task_type": "local_agent", "status": "completed"}
    messages = [
        {"type": "system", "subtype": "init", "cwd": "/shop", "written_at": STAMP},
        reply("m1", call("Agent", subagent_type="fd-a")),
        task | {"subtype": "task_started", "description": "Review", "subagent_type": "fd-a", "prompt": "Review."},
        reply("m2", call("Read", "t2")) | {"parent_tool_use_id": "t1", "agent_id": "a1"},
        task | {"subtype": "task_notification", "summary": report(1), "report_message_uuids": []},
        result("t1", "Done.") | {"tool_use_result": {"agentId": "a1", "status": "completed"}},
        {"type": "result", "num_turns": 0, "modelUsage": {"m": {"inputTokens": 5, "costUSD": 0.1}}},
    ]
    chance, kinds = random.Random(1), set()
    for number in range(10 * ROUNDS):
        stream = tmp_path / "stream"
        stream.write_text(json.dumps([mutated(message | {"session_id": "s"}, chance) for message in messages]))
        for path in lay_out(str(stream), str(tmp_path / str(number)), LineReader()):
            kinds.update(read_whole(path, tmp_path))
    assert {"run", "verdict", "rates"} <= kinds
