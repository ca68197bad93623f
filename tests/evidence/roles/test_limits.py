from evidence.roles.limits import MAIN_THREAD, WORKFLOW, limits_of


def test_a_reviewer_that_only_agent_calls_start_has_no_limits():
    assert limits_of("role:reuse", workflows=["simplify"]) == limits_of("skill:code-review") == ""


def test_each_way_of_running_that_no_hook_can_reach_is_named():
    assert "claude --agent" in limits_of("fd-safety", workflows=[MAIN_THREAD])
    assert "one agent of a Workflow" in limits_of("fd-safety", workflows=[WORKFLOW])
    assert "model of a forked skill" in limits_of("skill:code-review", "model")
    assert "as a fork" in limits_of("role:reuse", "model", types=["fork"])
    assert "have no role" in limits_of("Explore")


def test_guidance_reaches_a_workflows_agent_only_by_its_type():
    assert limits_of("fd-safety", "guidance", [WORKFLOW]) == ""
    assert "no way to change" in limits_of("role:bugs", "guidance", [WORKFLOW])
