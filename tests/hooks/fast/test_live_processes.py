"""Live signals through real hook processes, as the client runs them."""

import json
import subprocess
import time

import pytest

from tests.hooks.live_session import LiveSession, append


@pytest.fixture
def session(sandbox):
    return LiveSession(sandbox.project, time.time())


def published(sandbox, channel):
    return json.loads((sandbox.user_home / ".interband" / channel / "s1.json").read_text())["payload"]


def all_at_once(sandbox, event, count):
    """Each process waits on its stdin until all have started."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": sandbox.env, "text": True}
    hooks = [subprocess.Popen(sandbox.command("hook"), **options) for _ in range(count)]
    for hook in hooks:
        hook.stdin.write(json.dumps(event))
        hook.stdin.flush()
    for hook in hooks:
        hook.stdin.close()
    answers = []
    for hook in hooks:
        with hook:
            answers.append(hook.stdout.read())
    return "".join(answers)


def test_32_calls_at_once_count_as_32_and_give_each_warning_and_the_checkpoint_once(sandbox, session):
    sandbox.env["INTERSTAT_TOKEN_BUDGET"] = "1000"
    session.reply(300_000)
    session.spend(600)
    answers = all_at_once(sandbox, session.payload("post_tool_use_bash"), 32)
    assert [answers.count(text) for text in ("pressure is orange", "Checkpoint:", "Token budget")] == [1, 1, 1]
    assert published(sandbox, "intercheck/pressure")["calls"] == 32
    assert published(sandbox, "intercheck/checkpoint")["trigger"] == "orange_pressure"
    assert published(sandbox, "interstat/budget")["total_tokens"] == 600
    assert sandbox.log() == ""


def test_the_status_lines_figures_reach_the_model_where_the_client_looks(sandbox, session):
    sandbox.run("statusline", stdin=session.payload("statusline_1m_model_300k_is_75_percent"))
    answer = sandbox.hook(session.payload("post_tool_use_read"))
    assert list(answer) == ["hookSpecificOutput"]
    assert answer["hookSpecificOutput"]["hookEventName"] == "PostToolUse"
    assert "300,000 tokens, 81% of the way" in answer["hookSpecificOutput"]["additionalContext"]


def run_and_list_imports(sandbox, arguments, sent, **env):
    python, script = sandbox.command()
    done = subprocess.run(
        [python, "-E", "-S", "-X", "importtime", script, *arguments],
        input=json.dumps(sent),
        env=sandbox.env | env,
        capture_output=True,
        text=True,
    )
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_subagents_tool_call_loads_nothing_that_touches_a_file(sandbox, session):
    _, imported = run_and_list_imports(sandbox, ["hook"], session.payload("post_tool_use_read_inside_subagent"))
    assert {name for name in imported if name.startswith("signals.base.")} == {
        "signals.base.fastjson",
        "signals.base.log",
    }


def test_the_plugin_stands_down_before_it_loads_what_answers_an_event(sandbox, session):
    sandbox.run("install")
    _, imported = run_and_list_imports(sandbox, ["hook", "--plugin"], session.payload("post_tool_use_bash"))
    assert "hooks.wiring.entries" in imported
    assert not imported & {"hooks.fast.context", "signals.base.session_state", "signals.base.text"}


@pytest.mark.parametrize(
    ("arguments", "event"),
    [(["hook"], "post_tool_use_bash"), (["statusline", "--after", "echo hi"], "statusline_200k_model")],
)
def test_a_first_run_imports_nothing_slow(sandbox, session, arguments, event):
    session.reply(360_000)
    session.spend(600)
    append(session.transcript, '{"type": "assistant", "message": {"usage": {"input_')
    printed, imported = run_and_list_imports(sandbox, arguments, session.payload(event), INTERSTAT_TOKEN_BUDGET="1000")
    assert "red" in printed and "signals.live.pressure" in imported
    assert not imported & {"json", "re", "typing", "collections", "subprocess", "datetime", "enum", "django"}
