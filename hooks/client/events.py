"""The one table of the client's events that Interverse listens to. `install` and the plugin are made from it."""

from evidence.agents import AGENT_TOOLS

# Event -> tool matcher; None where the event has no tool.
HOOKED_EVENTS: dict[str, str | None] = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "UserPromptExpansion": None,
    "PreToolUse": "|".join((*AGENT_TOOLS, "Skill", "Workflow")),
    "PostToolUse": "*",
    "PostToolUseFailure": "*",
    "SubagentStart": None,
    "SubagentStop": None,
    "Stop": None,
    "SessionEnd": None,
}
