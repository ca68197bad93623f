import json
from unittest import mock

import pytest

from canaries.kinds import GUIDANCE
from canaries.routing.routing_entries import Entry
from hooks.fast.alerts import untold_troubles
from hooks.fast.dispatching import answer_dispatch, rival_warning
from signals.base.checkout import find_checkout
from signals.base.notices import write_notices

FORKING = "---\r\nname: {name}\r\ncontext: fork\r\nagent: '{agent}'  # the reviewer\r\n---\r\nLook.\r\n"
HINT = {"action": "guidance", "text": "Leave naming alone."}


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def override(self, *excluded, adjustments=()):
        overrides = [{"agent": agent, "action": "exclude"} for agent in excluded]
        self.write(".claude/routing-overrides.json", json.dumps({"overrides": overrides, "adjustments": adjustments}))

    def configure(self, **settings):
        self.write(".clavain/interspect/confidence.json", json.dumps(settings))

    def notify(self, **notices):
        write_notices(find_checkout(str(self.root)).project_key, notices)

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(self.root), "prompt_id": "p1"}
        with mock.patch("hooks.queue.spool.wake_worker"):
            return answer_dispatch(payload | fields, 0)

    def call(self, tool="Agent", **given):
        return (self.send("PreToolUse", tool_name=tool, tool_input=given) or {}).get("hookSpecificOutput", {})

    def denies(self, tool="Agent", **given):
        return self.call(tool, **given).get("permissionDecision") == "deny"

    def blocks(self, command):
        return (self.send("UserPromptExpansion", command_name=command) or {}).get("decision") == "block"

    def start(self, agent, **fields):
        answer = self.send("SubagentStart", agent_type=agent, **fields)
        return answer and answer["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_an_exclusion_holds_under_every_spelling(project):
    project.override("cart_reviewer", "fd-safety")
    for spelling in ("cart-reviewer", "Cart Reviewer", "CartReviewer", "interflux:FD Safety"):
        assert project.denies(subagent_type=spelling)
    assert not project.denies(subagent_type="shop:cart-reviewer")


def test_only_a_sure_review_by_the_excluded_role_is_denied(project):
    project.override("role:reuse")
    assert project.denies(description="Code reuse review", prompt="Look at the diff.")
    assert project.denies("Task", subagent_type="Explore", description="Reuse review H2", prompt="Look.")
    assert project.denies(name="reuse-reviewer", team_name="shop", description="Cart", prompt="Look.")
    for description in ("Efficiency review", "Implement reuse of the parser", "Reuse review and fix"):
        assert not project.denies(description=description, prompt="Look at the diff.")
    assert not project.denies(subagent_type="code-reviewer", description="Reuse review", prompt="Look.")


def test_excluding_a_generic_type_spares_its_roles_and_its_other_work(project):
    project.override("general-purpose")
    assert project.denies(description="Review the change", prompt="Look.")
    assert not project.denies(description="Reuse review", prompt="Look.")
    assert not project.denies(description="Implement search", prompt="Look.")


def test_a_generic_stand_in_for_an_excluded_agent_is_denied(project):
    project.override("fd-safety")
    assert project.denies(description="fd-safety review", prompt="Look.")


def test_the_projects_phrases_and_the_consoles_renames_hold(project):
    project.override("role:fresh-eyes", "role:reuse")
    project.configure(reviewer_roles={"second opinion": "fresh eyes"})
    project.notify(role_names={"role:reuse": "role:dry"})
    assert project.denies(description="Second opinion on the cart", prompt="Look.")
    assert project.denies(description="Reuse review", prompt="Look.")


def test_a_forked_skill_is_stopped_typed_or_called(project):
    project.override("skill:code-review")
    assert project.blocks("code-review") and not project.blocks("simplify")
    assert project.denies("Skill", skill="code-review") and project.denies("Skill", skill="review")
    assert not project.denies("Skill", skill="../code-review")


def test_a_skill_that_forks_into_an_excluded_agent_is_stopped_under_each_of_its_names(project, user_home):
    project.override("fd-style")
    project.write(".claude/skills/folder/SKILL.md", "\ufeff" + FORKING.format(name="look", agent="fd-style"))
    project.write(".claude/commands/team/look.md", FORKING.format(name="", agent="fd-style"))
    project.write(".claude/skills/inline/SKILL.md", "---\nagent: fd-style\n---\ncontext: fork\n")
    plugin = Project(user_home / ".claude/plugins/cache/market/flux/1.0")
    plugin.write("skills/deep/SKILL.md", FORKING.format(name="deep", agent="flux:fd-style"))
    for name in ("folder", "look", "team:look", "flux:deep", "deep"):
        assert project.denies("Skill", skill=name) and project.blocks(name)
    assert not project.denies("Skill", skill="inline")


def test_a_persons_own_skill_hides_the_projects(project, user_home):
    project.override("fd-style")
    project.write(".claude/skills/look/SKILL.md", FORKING.format(name="look", agent="fd-style"))
    Project(user_home).write(".claude/skills/look/SKILL.md", FORKING.format(name="look", agent="fd-safety"))
    assert not project.denies("Skill", skill="look")


@pytest.mark.parametrize(
    "script, is_denied",
    [
        ("await agent('Look', {agentType: 'fd-style'})", True),
        ('await agent(`It\\`s ${x}`, {"agentType":\n "fd-style"})', True),
        ("['fd-safety', 'fd-style'].map(type => agent('Look', {agentType: type}))", True),
        ("agent('Look', {label: 'review:bugs', schema: {type: 'object'}})", True),
        ("agent('Look', {label: 'review:bugs', agentType: 'fd-safety'})", False),
        ("agent('Fix', {label: 'fix:bugs'})", False),
        ("// agent('Look', {agentType: 'fd-style'})\nagent('Look')", False),
        ("/* agentType: 'fd-style' */ agent(\"Do not use agentType: 'fd-style'\")", False),
        ("agent('fd-style', {agentType: 'fd-safety'})", False),
        ("}} agent('never closed", False),
    ],
)
def test_a_workflow_is_denied_if_it_names_the_reviewer(project, script, is_denied):
    project.override("fd-style", "role:bugs")
    project.write(".claude/workflows/saved.js", script)
    for given in ({"script": script}, {"name": "saved"}, {"scriptPath": ".claude/workflows/saved.js"}):
        assert project.denies("Workflow", **given) == is_denied


def test_a_workflow_is_denied_if_its_arguments_name_the_agent(project):
    project.override("fd-style")
    assert project.denies("Workflow", script="agent('Look', {agentType: args.by[0]})", args={"by": ["fd-style"]})


def test_a_rewrite_passes_every_other_field_on_and_grants_nothing(project):
    project.override(adjustments=[{"agent": "role:reuse", "action": "model", "model": "haiku"}])
    given = {"description": "Reuse review", "prompt": "Café \ud800", "model": "opus", "later": {"field": [1.5, None]}}
    assert project.call(**given) == {"hookEventName": "PreToolUse", "updatedInput": given | {"model": "haiku"}}
    assert project.call(description="Implement reuse", prompt="Go.") == {}


def test_a_broken_or_reverted_adjustment_leaves_the_dispatch_alone(project):
    reverted = {"agent": "c", "action": "model", "model": "haiku"}
    project.override(adjustments=[7, {"agent": "a", "action": "model", "model": "gpt"}, {"agent": "b"}, reverted])
    project.notify(reverted=[Entry(reverted).id])
    assert [project.call(subagent_type=agent, prompt="Look.") for agent in "abc"] == [{}, {}, {}]


def test_nothing_is_enforced_where_the_project_says_so(project):
    project.override("a", adjustments=[{"agent": "b", **HINT}])
    project.configure(enforce_overrides=False)
    assert [project.call(subagent_type=agent, prompt="Look.") for agent in "ab"] == [{}, {}]


def test_guidance_reaches_each_run_once(project):
    project.override(adjustments=[{"agent": "careful", **HINT}])
    project.notify(guided_reviewers=["careful"])
    text = GUIDANCE.added_text(HINT)
    guided = project.call(subagent_type="Careful", prompt="Look.")["updatedInput"]
    assert guided["prompt"] == f"Look.\n\n{text}"
    assert [project.start("careful"), project.start("careful"), project.start("other")] == [None, text, None]
    assert project.call(**guided) == {}


def test_a_call_that_never_started_costs_a_later_turn_no_guidance(project):
    project.override(adjustments=[{"agent": "careful", **HINT}])
    project.notify(guided_reviewers=["careful"])
    project.call(subagent_type="careful", prompt="Look.")
    assert project.start("careful", prompt_id="p2")


def test_a_skills_guidance_reaches_its_fork_and_no_other_generic_agent(project):
    project.override(adjustments=[{"agent": "skill:code-review", **HINT}])
    assert project.start("general-purpose") is None
    assert list(project.send("UserPromptExpansion", command_name="code-review")) == ["systemMessage"]
    assert [project.start("general-purpose"), project.start("general-purpose")] == [GUIDANCE.added_text(HINT), None]


def test_a_skill_of_the_package_that_the_session_began_in_is_stopped(project, monkeypatch):
    project.override("fd-style")
    project.write(".git/HEAD", "ref: refs/heads/main")
    project.write("web/.claude/skills/look/SKILL.md", FORKING.format(name="look", agent="fd-style"))
    assert not project.blocks("look")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root / "web" / "src"))
    assert project.blocks("look") and project.denies("Skill", skill="look")


@pytest.mark.parametrize(
    ("agent", "description"),
    [("general-purpose", "Implement search"), ("general-purpose", "Cart"), ("fd-style", "Fix it"), ("deployer", "Go")],
)
def test_guidance_reaches_no_run_that_is_not_a_review(project, agent, description):
    project.override(adjustments=[{"agent": agent, **HINT}])
    assert project.call(subagent_type=agent, description=description, prompt=f"{description}.") == {}
    assert not (project.send("SubagentStart", agent_type=agent) or {}).get("hookSpecificOutput")
    assert project.call(subagent_type=agent, description="Review the change", prompt="Look.")["updatedInput"]


def test_guidance_is_shown_to_a_person_once_and_again_when_it_changes(project, monkeypatch):
    def told(text, session):
        project.override(adjustments=[{"agent": "fd-style", "action": "guidance", "text": text}])
        return "".join(untold_troubles({"session_id": session, "cwd": str(project.root)}))

    with monkeypatch.context() as headless:
        headless.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
        told("One.\nTwo.", "s0")
    assert told("One.\nTwo.", "s1").endswith("fd-style:\nOne.\nTwo.") and told("One.\nTwo.", "s2") == ""
    project.override(adjustments=[{"agent": agent, **HINT} for agent in (*"abcdef", "fd-style")])
    given = {"subagent_type": "fd-style", "prompt": "Review."}
    first, second = (project.send("PreToolUse", tool_name="Agent", tool_input=given) for _ in range(2))
    assert first["systemMessage"].endswith(f"fd-style:\n{HINT['text']}") and "systemMessage" not in second


def test_a_broken_routing_file_is_announced_once_per_session(project):
    project.write(".claude/routing-overrides.json", '{"overrides": [],}')
    assert "no override holds" in project.send("PreToolUse", tool_name="Agent")["systemMessage"]
    assert project.send("PreToolUse", tool_name="Agent") is None
    [told] = untold_troubles({"session_id": "s2", "cwd": str(project.root)})
    assert "cannot be read as JSON" in told


def test_beside_another_hook_a_named_agent_gets_its_guidance_as_it_starts(project):
    project.override(adjustments=[{"agent": "fd-style", **HINT}])
    theirs = {"matcher": "Agent", "hooks": [{"type": "command", "command": "house-rules"}]}
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [theirs]}}))
    assert project.call(subagent_type="fd-style", prompt="Review.") == {}
    assert project.start("fd-style") == GUIDANCE.added_text(HINT)
    assert "settings.json" in rival_warning(str(project.root), "fd-style", "model")
