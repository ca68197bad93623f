"""Popular review workflows, captured from the real client, give the same runs through hooks as through an import."""

import json
from datetime import datetime

import pytest

from evidence.models import Project, Run
from tests.support.paths import shared

pytestmark = pytest.mark.usefixtures("unevaluated")

# Each run's reviewer and its number of findings.
CAPTURES = {
    "block_slash_command": [],
    "builtin_code_review": [("skill:code-review", 3)],
    "builtin_code_review_clean": [("skill:code-review", 0)],
    "builtin_code_review_low": [("skill:code-review", 2)],
    "builtin_code_review_max": [
        ("role:line-by-line", 1),
        ("role:removed-behavior", 1),
        ("role:verifier", None),
        ("skill:code-review", 1),
    ],
    "compound_roles": [("role:correctness", 2), ("role:maintainability", 1), ("role:security", 1)],
    "edits": [("general-purpose", None)],
    "fork_type": [("fork", 2)],
    "forked_skill": [("perf-reviewer", 2)],
    "interactive_and_teams": [("careful", 2), ("role:security", 2), ("skill:code-review", 3), ("spammer", 2)],
    "report_findings": [("pr-review-toolkit:code-reviewer", 3)],
    "same_line": [("careful", 1), ("pr-review-toolkit:comment-analyzer", 1)],
    "simplify": [("role:altitude", 0), ("role:efficiency", 0), ("role:reuse", 1), ("role:simplification", 1)],
    "subagent_start_context": [("careful", 0)],
    "superpowers_roles": [("general-purpose", None), ("general-purpose", 2), ("role:quality-spec", 2)],
    "updated_input": [("careful", 0)],
    "workflow": [("claude-security:scan-researcher", 1), ("pr-review-toolkit:comment-analyzer", 1), ("role:bugs", 3)],
}
COMPARED = (
    *("agent", "finding_count", "run_id", "tool_use_id", "subagent_type", "description", "job", "workflow", "model"),
    *("prompt_version", "usage", "unfinished", "p0_count", "p1_count", "p2_count", "p3_count"),
)


def moved_here(laptop, name):
    """Copies the capture's transcripts to where its events, which are returned, say that they are."""
    capture = shared("data", "workflows", name)
    folder = laptop.user_home / ".claude/projects/-home-dev-shop"

    def here(text):
        return text.replace("/home/dev/shop", str(laptop.project)).replace("/home/dev", str(laptop.user_home))

    for path in capture.rglob("*.json*"):
        if path.name != "hooks.jsonl":
            copy = folder / path.relative_to(capture)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(here(path.read_text()))
    return [json.loads(line) for line in here((capture / "hooks.jsonl").read_text()).splitlines()]


def stored_runs():
    return list(Run.objects.order_by("agent", "run_id").values_list(*COMPARED))


@pytest.mark.parametrize("name", CAPTURES)
def test_hooks_and_an_import_give_the_same_runs(laptop, name):
    *events, end = moved_here(laptop, name)
    laptop.clock.move_to(datetime.fromisoformat("2026-12-25T11:40:00Z"))
    env = {"CLAUDE_PROJECT_DIR": str(laptop.project)}
    for event in events:
        laptop.hook(event, env)
    before_the_end = stored_runs()
    laptop.hook(end, env)
    from_hooks = stored_runs()
    assert not any(laptop.json("import_transcripts")["added"].values())
    assert stored_runs() == from_hooks

    Project.objects.all().delete()
    laptop.run("import_transcripts")
    assert stored_runs() == from_hooks == before_the_end
    assert [run[:2] for run in from_hooks] == CAPTURES[name]
