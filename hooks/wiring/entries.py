"""Adds our hooks and status line to the client's settings, and takes them out again. Pure."""

from typing import Any

from evidence.agents import AGENT_TOOLS
from hooks.wiring.presence import our_line, status_line
from signals.base.fastjson import as_dict, as_list, as_text

Settings = dict[str, Any]

# A hook takes milliseconds. This leaves room for a loaded machine, and lifts the client's 1.5 s limit on SessionEnd.
TIMEOUT_SECONDS = 10
# The events that `install` and the plugin listen to, each with its tool matcher if it has tools.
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


def hook_groups(command: str) -> dict[str, list[Settings]]:
    """The `hooks` value that sends every event of the table to one command."""
    hook = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    return {
        event: [({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}]
        for event, matcher in HOOKED_EVENTS.items()
    }


def with_hooks(settings: Settings, command: str) -> Settings:
    ours = hook_groups(command)
    hooks = dict(as_dict(settings.get("hooks")))
    for event in {**hooks, **ours}:
        groups = _replaced(as_list(hooks.get(event)), ours.get(event, []))
        if groups:
            hooks[event] = groups
        elif as_list(hooks[event]):
            del hooks[event]
    return settings | {"hooks": hooks}


def without_hooks(settings: Settings, original: Settings) -> Settings:
    """A list or object that held only our hooks goes too, unless `original`, from before `install`, had it."""
    hooks = as_dict(settings.get("hooks"))
    kept = dict(hooks)
    for event, groups in hooks.items():
        if as_list(groups):
            kept[event] = _replaced(groups, [])
            if not kept[event] and as_dict(original.get("hooks")).get(event) != []:
                del kept[event]
    if kept == hooks:
        return settings
    if kept or "hooks" in original:
        return settings | {"hooks": kept}
    return {key: value for key, value in settings.items() if key != "hooks"}


def _replaced(groups: list[Any], ours: list[Settings]) -> list[Any]:
    """The user's groups and ours. Groups that are already right keep their order."""
    wired, theirs = [], []
    for group in groups:
        hooks = as_list(as_dict(group).get("hooks"))
        our_hooks = [hook for hook in hooks if our_line(hook, "hook")]
        if not our_hooks:
            theirs.append(group)
            continue
        wired.append(group | {"hooks": our_hooks})
        if their_hooks := [hook for hook in hooks if hook not in our_hooks]:
            theirs.append(group | {"hooks": their_hooks})
    return groups if wired == ours else theirs + ours


def with_status_line(settings: Settings, inherited: Settings) -> Settings:
    """`inherited` is the `statusLine` of another settings file, which this file's would hide."""
    own = own_status_line(settings)
    theirs = own or inherited
    command = status_line(as_text(theirs.get("command")), inherited=not own)
    current = as_dict(settings.get("statusLine"))
    return settings | {"statusLine": (current or inherited) | {"type": "command", "command": command}}


def without_status_line(settings: Settings, original: Settings) -> Settings:
    """`original`, from before `install`, may have had a `statusLine` with no command to wrap."""
    if not our_line(settings.get("statusLine"), "statusline"):
        return settings
    if own := own_status_line(settings):
        return settings | {"statusLine": own}
    if "statusLine" in original and not own_status_line(original):
        return settings | {"statusLine": original["statusLine"]}
    return {key: value for key, value in settings.items() if key != "statusLine"}


def own_status_line(settings: Settings) -> Settings:
    """The `statusLine` that the user put in this file, whether or not we have wrapped it. Empty if none."""
    entry = as_dict(settings.get("statusLine"))
    line = our_line(entry, "statusline")
    if line is None:
        return entry if entry.get("command") else {}
    return entry | {"command": line.wrapped} if line.wrapped and not line.inherited else {}
