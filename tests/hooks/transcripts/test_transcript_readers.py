import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from canaries.records import clean_record
from hooks.pipeline.event_records import transcript_records
from hooks.pipeline.run_records import SessionPlace
from hooks.transcripts.lines import LineReader
from hooks.transcripts.run import read_run
from hooks.transcripts.session import read_session
from tests.support.sessions import Session, report

STAMP = "2026-06-01T12:00:00Z"
KEYS = st.sampled_from(["type", "message", "content", "usage", "id", "name", "input", "tool_use_id", "toolUseResult"])
WORDS = st.sampled_from(["assistant", "user", "tool_use", "text", "Agent", "Write", "t1"]) | st.none() | st.integers()
JUNK = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=15)


def write(path, *lines):
    path.write_text("".join(json.dumps({"timestamp": STAMP, "cwd": "/shop"} | line) + "\n" for line in lines))
    return str(path)


def reply(reply_id, *content, **usage):
    return {"type": "assistant", "message": {"id": reply_id, "model": "m", "content": content, "usage": usage}}


def call(name, tool_use_id="t1", **given):
    return {"type": "tool_use", "id": tool_use_id, "name": name, "input": given}


def result(tool_use_id, text, **more):
    block = {"type": "tool_result", "tool_use_id": tool_use_id, "content": text} | more
    return {"type": "user", "message": {"content": [block]}}


def test_a_reply_on_several_lines_counts_once_at_its_largest(tmp_path):
    lines = [reply("m1", output_tokens=1), reply("m1", output_tokens=90.0), reply("m2", output_tokens="5"), reply("m1")]
    assert read_run(write(tmp_path / "agent-a.jsonl", *lines), LineReader()).tokens["output_tokens"] == 95


def test_a_report_handed_back_through_a_tool_is_found(tmp_path):
    text = report(1)
    path = write(tmp_path / "agent-a.jsonl", reply("m1", call("SubagentHandback", message=text)))
    assert [ending for _, ending in read_run(path, LineReader()).endings] == [text]


def test_a_run_that_failed_counts_and_one_that_was_denied_does_not(tmp_path):
    path = write(
        tmp_path / "s.jsonl",
        reply("m1", call("Task", "failed", subagent_type="fd-a"), call("Agent", "denied", subagent_type="fd-b")),
        result("failed", "Agent terminated early due to an API error", is_error=True),
        result("denied", "PreToolUse:Agent hook error: excluded", is_error=True),
    )
    assert list(read_session(path, LineReader()).calls) == ["failed"]


def test_a_run_that_fired_no_hook_is_found_at_the_end_of_its_session(laptop):
    Session(laptop, "s", hooked=False).launch("fd-a")
    Session(laptop, "s").end()
    assert [(agent["agent"], agent["runs"]) for agent in laptop.json("quality")["agents"]] == [("fd-a", 1)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(KEYS, JUNK), max_size=6))
def test_lines_of_any_shape_never_hide_a_good_run(tmp_path, junk):
    good = [reply("m1", call("Agent", "good", subagent_type="fd-a")), result("good", "Launched.")]
    path = write(tmp_path / "s.jsonl", *junk, *good, *junk)
    read_run(path, LineReader())
    records = transcript_records(SessionPlace("s", tmp_path), read_session(path, LineReader()), LineReader())
    assert "good" in [clean_record(record).get("tool_use_id") for record in records]
