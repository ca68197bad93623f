"""Live signals through the real client, after `install`."""

import json

from tests.hooks.real_client import needs_client
from tests.support.client import define_agent, run_client, tool

pytestmark = needs_client


def test_a_pressure_warning_reaches_the_model(sandbox):
    sandbox.run("install")
    look = [tool("Bash", command="sleep 0.5", description="Wait")]
    turn = {"content": look, "usage": {"cache_read_input_tokens": 300_000}}
    run = run_client(sandbox, {"look around": [turn, turn, "Done."]}, "look around", args=["--allowedTools", "Bash"])
    assert run.returncode == 0, run.stderr
    assert json.dumps(run.requests[-1]["body"]).count("Context pressure is orange: 300,210 tokens") == 1
    assert run.saw("Checkpoint: save your decisions")


def test_a_budget_warning_reaches_the_model_and_a_resumed_shell_knows_what_is_left(sandbox):
    sandbox.run("install")
    define_agent(sandbox, "fd-safety")
    review = tool("Agent", subagent_type="fd-safety", description="Review", prompt="check it", run_in_background=False)
    script = {
        "review the cart": [[review], "Done."],
        "check it": [{"content": "No findings.", "usage": {"output_tokens": 640}}],
        "what is left": [[tool("Bash", command="printenv FLUX_BUDGET_REMAINING | sed s/^/left=/")], "Done."],
    }
    allowed, env = ["--allowedTools", "Agent,Bash"], {"INTERSTAT_TOKEN_BUDGET": "1000"}
    assert run_client(sandbox, script, "review the cart", args=allowed, env=env).saw("85% (850 of 1,000 tokens)")
    assert run_client(sandbox, script, "what is left", args=["--continue", *allowed], env=env).saw("left=150")
