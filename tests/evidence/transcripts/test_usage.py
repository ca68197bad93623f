"""What a run spent, request by request, whatever a gateway or an older client made of it."""

import pytest

from tests.evidence.transcripts.test_reports_arriving import ASK, ONE, TWO, Files, dispatch, reply, result, tool, user

REAL_ID = "msg_016VVrWCPbirMorAvvdbJdMj"


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def said(line, **message):
    return line | {"message": line["message"] | message}


def spent(files, *lines):
    """Input and output by model and tariff, and the run's number of findings."""
    files.agent([user(ASK), *lines], agentType="cart-reviewer", toolUseId="t0")
    [(found, usage)] = files.runs([user("Go")], "usage")
    return usage and {name: (own["input_tokens"], own["output_tokens"]) for name, own in usage.items()}, found


def test_each_request_is_kept_under_its_own_tariff(files):
    sizes = [{"input_tokens": 100_000}, {"input_tokens": 1, "cache_read_input_tokens": 100_000}]
    sizes += [{"input_tokens": 250_000, "speed": "fast", "inference_geo": "us"}]
    usage, _ = spent(files, *(reply(ONE, usage=size) for size in sizes))
    assert usage == {"m": (100_000, 0), "m+100k": (1, 0), "m+200k+fast+us": (250_000, 0)}


@pytest.mark.parametrize(("output", "billed"), [(30, {"first": (500, 30)}), (0, {})])
def test_an_attempt_that_was_declined_counts_once_it_had_begun_to_answer(files, output, billed):
    answered = {"input_tokens": 500, "output_tokens": 10}
    declined = {"type": "message", "model": "first", "input_tokens": 500, "output_tokens": output}
    usage = answered | {"iterations": [declined, answered | {"type": "fallback_message"}]}
    assert spent(files, reply(ONE, usage=usage))[0] == {"m": (500, 10)} | billed


@pytest.mark.parametrize(("stop", "output"), [(None, 1000), ("end_turn", 2)])
def test_the_count_that_a_reply_began_with_gives_way_to_its_length(files, stop, output):
    line = said(reply("x" * 4000, usage={"input_tokens": 5, "output_tokens": 2}), stop_reason=stop)
    assert spent(files, line)[0] == {"m": (5, output)}


def test_a_reply_with_no_tokens_at_all_leaves_the_spend_unknown(files):
    assert spent(files, reply(tool("Read")), reply(ONE, usage={"input_tokens": 0})) == (None, 1)


@pytest.mark.parametrize(
    ("name", "sizes", "total"), [("relay", (10, 10, 10), 30), (REAL_ID, (10, 20, 30), 60), (REAL_ID, (10, 10, 30), 40)]
)
def test_replies_with_one_id_are_told_apart_unless_a_tool_was_answered_within_one(files, name, sizes, total):
    lines = []
    for size, block in zip(sizes, (tool("Read"), tool("Grep"), ONE), strict=True):
        stop = "end_turn" if block == ONE else "tool_use"
        lines += [said(reply(block, usage={"input_tokens": size}), id=name, stop_reason=stop), result("t0")]
    assert spent(files, *lines[:-1]) == ({"m": (total, 0)}, 1)


@pytest.mark.parametrize("has_files", [True, False])
def test_calls_with_one_id_are_as_many_runs(files, has_files):
    main = []
    for name, text in (("a1", ONE), ("a2", TWO)):
        main.append(dispatch("call_0", f"{name}-reviewer"))
        if has_files:
            files.agent([user(ASK), reply(text)], name, agentType=f"{name}-reviewer", toolUseId="call_0")
        main.append(result("call_0", text, status="completed", agentId=name))
    assert files.runs(main + main[:2], "run_id", "agent") == [(1, "a1", "a1-reviewer"), (2, "a2", "a2-reviewer")]


@pytest.mark.parametrize("has_file", [True, False])
def test_progress_lines_give_the_spend_of_a_run_whose_file_is_gone(files, has_file):
    steps = [reply(tool("Read"), usage={"input_tokens": size, "output_tokens": 5}) for size in (100, 200)]
    last = {"input_tokens": 400, "output_tokens": 50}
    if has_file:
        files.agent([user(ASK), *steps, reply(ONE, usage=last)], agentType="cart-reviewer", toolUseId="t1")
    main = [dispatch()]
    for step in steps:
        data = {"type": "agent_progress", "agentId": "a1", "message": step}
        main.append({"type": "progress", "timestamp": step["timestamp"], "parentToolUseID": "t1", "data": data})
    main.append(result("t1", ONE, status="completed", agentId="a1", usage=last, totalToolUseCount=2))
    [(_, model, usage)] = files.runs(main, "model", "usage")
    assert (model, usage["m"]["input_tokens"], usage["m"]["output_tokens"]) == ("m", 700, 60)


def test_a_side_question_is_no_run(files):
    files.agent([user("By the way?"), reply(ONE)], "aside_question-1", agentType="general-purpose")
    assert files.runs([user("Go")]) == []


def test_a_runs_own_transcript_tells_whether_it_got_guidance(files):
    guidance = "Guidance from this project's team:\nBe brief."
    added = {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [guidance]}}
    for name, asked in (("a1", [user(ASK)]), ("a2", [user(f"{ASK}\n\n{guidance}")]), ("a3", [user(ASK), added])):
        files.agent([*asked, reply(ONE)], name, agentType="cart-reviewer", toolUseId=name)
    main = [dispatch(), result("t1", ONE, status="completed", agentId="a4")]
    assert [guided for _, guided in files.runs(main, "guided")] == [False, True, True, None]
