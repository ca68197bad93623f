"""The real client with a scripted model, for each way in which a call can end."""

import json
from dataclasses import replace

import pytest

from hooks.reading.consent import Setup
from hooks.reading.programs import invocation, reply_of
from tests.hooks.reading.test_asking import question
from tests.support.client import run_client, tool

ANSWER = [tool("StructuredOutput", count=3)]


@pytest.fixture
def call(sandbox, tmp_path):
    (tmp_path / "claude").touch(0o700)
    setup = Setup("", 1, [], {"PATH": str(tmp_path)}, "")

    def call(*turns, env=None, dollars=1, text="Three sheep.", more=(), **changes):
        command, prompt = invocation(replace(setup, **changes), question(text=text), dollars)
        env = {"CLAUDE_CODE_MAX_RETRIES": "0"} | (env or {})
        call.run = run_client(sandbox, {"sheep": list(turns)}, prompt, args=[*command[2:], *more], env=env)
        return reply_of(setup, call.run.returncode, call.run.stdout, call.run.stderr)

    return call


def test_an_answer_has_its_model_and_cost_and_the_model_sees_no_tool_or_file(call, sandbox):
    reply = call(ANSWER, text="Three sheep. @cart.py")
    assert (reply.state, reply.answer) == ("answered", {"count": 3}) and "sonnet" in reply.model and reply.cost > 0
    (request,) = call.run.requests
    assert {offered["name"] for offered in request["body"]["tools"]} <= {"StructuredOutput", "DeferredToolPlaceholder"}
    assert not call.run.saw("def total") and not list(sandbox.user_home.rglob("*.jsonl"))


def test_prose_is_a_wrong_answer(call):
    reply = call("Three.", "Three, I said.")
    assert reply.state == "wrong" and "in prose" in reply.why and reply.cost > 0


def test_answers_that_break_the_schema_are_wrong(call):
    reply = call(*[[tool("StructuredOutput", count="many")]] * 6)
    assert reply.state == "wrong" and "did not fit the schema" in reply.why


def test_a_call_that_reaches_its_dollars_has_a_cost(call):
    reply = call({"content": "Hm.", "usage": {"output_tokens": 50_000}}, ANSWER, dollars=0.01)
    assert reply.state == "wrong" and "limit in dollars" in reply.why and reply.cost > 0.01


@pytest.mark.parametrize(
    ("status", "state", "cause"),
    [
        (400, "failed", "refused the request"),
        (401, "unavailable", "sign-in was refused"),
        (403, "unavailable", "may not use the model"),
        (404, "unavailable", "model was not found"),
        (429, "unavailable", "rate-limited"),
        (529, "unavailable", "overloaded"),
    ],
)
def test_an_error_of_the_api_is_named(call, status, state, cause):
    reply = call({"status": status})
    assert (reply.state, reply.cost) == (state, 0) and cause in reply.why


def test_a_client_that_is_signed_out_says_so_and_the_users_key_helper_signs_it_in(call):
    reply = call(ANSWER, env={"ANTHROPIC_API_KEY": ""})
    assert reply.state == "unavailable" and "not signed in" in reply.why
    assert call(ANSWER, env={"ANTHROPIC_API_KEY": ""}, key_helper="echo made-up-key").state == "answered"


def test_a_client_that_lacks_an_option_is_too_old(call):
    reply = call(ANSWER, more=["--from-a-later-version"])
    assert reply.state == "unavailable" and "too old" in reply.why


def test_the_model_that_answered_is_recorded_and_not_the_one_asked_for(call):
    settings = json.dumps({"disableAllHooks": True, "availableModels": ["opus"]})
    reply = call(ANSWER, more=["--settings", settings])
    assert reply.state == "answered" and reply.model == call.run.requests[-1]["body"]["model"]
    assert "sonnet" not in reply.model


def test_an_older_model_that_stands_in_for_a_refused_one_is_recorded():
    usage = {"claude-sonnet-5-6": {"costUSD": 0}, "claude-sonnet-4-6": {"costUSD": 0.02}}
    result = {"subtype": "success", "structured_output": {}, "modelUsage": usage, "total_cost_usd": 0.02}
    reply = reply_of(Setup("", 1, [], {}, ""), 0, json.dumps(result), "")
    assert (reply.model, reply.cost) == ("claude-sonnet-4-6", 0.02)
