import json

import pytest

from tests.support.client import define_agent, run_client, tool
from tests.support.databases import embedded_only

pytestmark = [embedded_only, pytest.mark.slow]


def review(sandbox):
    dispatch = tool("Agent", subagent_type="fd-safety", description="Review", prompt="Review cart.py")
    script = {"look at the cart": [[dispatch], "Waiting."], "Review cart.py": ["- P1: Negative prices are accepted"]}
    run = run_client(sandbox, script, "look at the cart", args=["--allowedTools", "Agent"])
    assert run.returncode == 0, run.stderr
    return sandbox.json("status")["canaries"]


def test_an_edit_of_an_agents_definition_starts_an_observed_canary(sandbox):
    settings = sandbox.project / ".clavain/interspect/confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"canary_min_baseline": 2}))
    sandbox.run("install")
    define_agent(sandbox, "fd-safety")
    assert [review(sandbox), review(sandbox)] == [[], []]

    definition = sandbox.user_home / ".claude/agents/fd-safety.md"
    definition.write_text(definition.read_text() + "Report only what you are sure of.\n")
    [canary] = review(sandbox)
    assert (canary["kind"], canary["status"], canary["uses_so_far"]) == ("observed", "active", 1)
    assert canary["subject"] == "the edit of fd-safety's prompt"
