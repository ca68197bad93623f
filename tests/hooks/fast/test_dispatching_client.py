"""Denials and rewrites, as the real client takes them."""

import json

import pytest

from tests.support.client import define_agent, run_client, tool
from tests.support.databases import embedded_only

pytestmark = [embedded_only, pytest.mark.slow]

ALLOWED = ["--permission-mode", "manual", "--allowedTools", "Agent,Skill,Workflow"]
HINT = "Leave the naming of variables alone."
FLOW = """export const meta = {name: 'flow', description: 'Review', phases: []}
return await agent('by flow', {agentType: 'careful'})"""


def call(description, prompt, **more):
    return tool("Agent", description=description, prompt=prompt, run_in_background=False, **more)


def converse(sandbox, *calls, prompt="begin now", args=ALLOWED):
    answers = {f"by {way}": ["No findings."] for way in ("reuse", "efficiency", "work", "call", "skill", "flow")}
    run = run_client(sandbox, {"begin now": [*([each] for each in calls), "Done."], **answers}, prompt, args=args)
    sandbox.wait_for_worker()
    return run


def requests_for(run, key):
    return [request["body"] for request in run.requests if request["key"] == key]


def define_skill(sandbox, name, header=""):
    path = sandbox.project / ".claude/skills" / name / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text(
        f"---\nname: {name}\ndescription: Review\ncontext: fork\nbackground: false\n{header}---\nby skill\n"
    )


def test_an_excluded_role_is_denied_while_another_role_and_an_implementer_run(sandbox):
    sandbox.run("install", "--no-import")
    sandbox.run("override", "apply", "role:reuse", "--yes")
    calls = {"Code reuse review": "by reuse", "Efficiency review": "by efficiency"}
    calls["Implement reuse of the parser"] = "by work"

    run = converse(sandbox, *(call(description, prompt) for description, prompt in calls.items()))

    assert [bool(requests_for(run, key)) for key in calls.values()] == [False, True, True]
    assert run.saw("has chosen to exclude role:reuse")
    runs = {(row["agent"], row["job"]) for row in sandbox.json("runs")["runs"]}
    assert runs == {("role:efficiency", "review"), ("general-purpose", "other")}


def test_an_excluded_skill_runs_neither_typed_nor_called(sandbox):
    sandbox.run("install", "--no-import")
    define_skill(sandbox, "look")
    sandbox.run("override", "apply", "skill:look", "--yes")

    typed = converse(sandbox, prompt="/look")
    assert not requests_for(typed, "by skill") and "has chosen to exclude skill:look" in typed.stdout + typed.stderr
    assert not requests_for(converse(sandbox, tool("Skill", skill="look")), "by skill")


def test_a_model_and_guidance_reach_the_subagent_until_they_are_reverted(sandbox):
    sandbox.run("install", "--no-import")
    define_agent(sandbox, "careful")
    calls = [call("Reuse review", "by reuse", model="opus"), call("Look", "by call", subagent_type="careful")]
    [plain] = requests_for(converse(sandbox, calls[1]), "by call")
    sandbox.run("override", "model", "role:reuse", "--to", "haiku", "--yes")
    sandbox.run("override", "guide", "careful", "--text", HINT, "--yes")

    adjusted = converse(sandbox, *calls)
    [moved], [guided] = requests_for(adjusted, "by reuse"), requests_for(adjusted, "by call")
    assert "haiku" in moved["model"] and json.dumps(guided).count(HINT) == 1
    assert [guided[key] for key in ("model", "tools")] == [plain[key] for key in ("model", "tools")]
    versions = {row["prompt_version"] for row in sandbox.json("runs", "careful")["runs"]}
    assert len(versions) == 1

    for agent in ("role:reuse", "careful"):
        sandbox.run("override", "revert", agent)
    reverted = converse(sandbox, *calls)
    assert "opus" in requests_for(reverted, "by reuse")[0]["model"] and not reverted.saw(HINT)
    assert sandbox.log() == ""


def test_a_rewrite_skips_no_permission_prompt(sandbox):
    sandbox.run("install", "--no-import")
    sandbox.run("override", "model", "role:reuse", "--to", "haiku", "--yes")
    asking = ["--permission-mode", "manual", "--settings", json.dumps({"permissions": {"ask": ["Agent"]}})]

    # Nobody can answer a prompt in print mode, so a call that needs one does not run.
    run = converse(sandbox, call("Reuse review", "by reuse"), args=asking)

    assert not requests_for(run, "by reuse") and run.saw("permission")


def test_guidance_reaches_runs_that_no_agent_call_starts(sandbox):
    sandbox.run("install", "--no-import")
    define_agent(sandbox, "careful")
    define_skill(sandbox, "look")
    for agent in ("careful", "skill:look"):
        sandbox.run("override", "guide", agent, "--text", HINT, "--yes")

    run = converse(sandbox, tool("Skill", skill="look"), tool("Workflow", script=FLOW))

    assert [json.dumps(requests_for(run, key)[0]).count(HINT) for key in ("by skill", "by flow")] == [1, 1]
    assert HINT not in json.dumps(requests_for(run, "begin now"))
    assert sandbox.rows("SELECT agent FROM runs WHERE is_guided ORDER BY agent") == [("careful",), ("skill:look",)]
