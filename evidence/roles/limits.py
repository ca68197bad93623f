"""Where the client gives a hook no way to stop a reviewer, or to change its dispatch."""

from collections.abc import Iterable

from evidence.agents import ROLE_PREFIX, SKILL_PREFIX, agent_key, built_in_type

WORKFLOW = "workflow"  # a run's workflow, when the Workflow tool started it
MAIN_THREAD = "--agent"  # and when it was the session's own thread


def limits_of(agent: str, kind: str = "exclude", workflows: Iterable[str] = (), types: Iterable[str] = ()) -> str:
    """Sentences for a person who overrides this reviewer, or "". Its runs had these `workflows` and agent `types`."""
    key, seen = agent_key(agent), set(workflows)
    sentences = []
    if key.startswith(SKILL_PREFIX) and kind == "model":
        sentences.append(
            f"Claude Code gives no way to change the model of a forked skill, so {agent} keeps its own. "
            "Set `model` in the skill's front matter."
        )
    if kind == "model" and "fork" in {key, *types}:
        sentences.append(f"Where {agent} runs as a fork of the session, Claude Code keeps it on the session's model.")
    if built_in_type(agent):
        sentences.append(
            f"Only Agent calls to {agent} that have no role and are not plainly other work are affected. "
            "Claude Code gives no way to reach those that a skill or a workflow starts."
        )
    if MAIN_THREAD in seen:
        sentences.append(f"{agent} has also run as the session itself (`claude --agent`), which no hook can reach.")
    if WORKFLOW in seen and kind == "exclude":
        sentences.append(
            f"Claude Code gives no way to stop one agent of a Workflow. A script that names {agent} is refused whole, "
            "and one that works out the name as it runs is not stopped."
        )
    elif WORKFLOW in seen and (kind != "guidance" or key.startswith(ROLE_PREFIX)):
        sentences.append(f"Claude Code gives no way to change {agent} inside a Workflow, where it has also run.")
    return " ".join(sentences)
