"""Adds our hooks and status line to the client's settings, and takes them out again. Pure."""

import os
import sys

from evidence.agents import AGENT_TOOLS
from signals.base.checkout import find_checkout
from signals.base.fastjson import JsonObject, as_dict, as_list, as_text
from signals.base.files import read_object
from signals.base.home import client_config_path, launcher, shell_quote

FLAGS = ["-E", "-S"]
LAUNCHERS = ("/manage.py", "/interverse_site/__main__.py")
INHERITED = ["#", "inherited"]
SETTINGS_LIMIT = 16 * 1024 * 1024
LOCAL_SETTINGS = ".claude/settings.local.json"


class OurLine:
    """A line written by any copy of Interverse, wherever that copy was."""

    def __init__(self, python: str, script: str, arguments: list[str]) -> None:
        self.paths = (python, script)
        self.wrapped = arguments[1] if len(arguments) > 1 and arguments[0] == "--after" else ""
        self.inherited = arguments[2:] == INHERITED

    def missing_paths(self) -> list[str]:
        return [path for path in self.paths if not os.path.exists(path)]


def hook_line() -> str:
    # Python exits 2 when its script is gone, and the client takes 2 as an order to block the prompt or tool.
    return _line("hook") + " || true"


def status_line(wrapped: str = "", *, inherited: bool = False) -> str:
    """`inherited` marks a wrapped command that lives in another settings file, so is not to be restored here."""
    if not wrapped:
        return _line("statusline")
    return " ".join([_line("statusline", "--after", wrapped), *(INHERITED if inherited else [])])


def our_line(entry: object, subcommand: str) -> OurLine | None:
    """Reads a hook or a `statusLine` from the settings. None if it is somebody else's."""
    command = as_text(as_dict(entry).get("command"))
    words = _words(command) if " -E -S " in command else []
    if words[1:3] == FLAGS and words[4:5] == [subcommand] and words[3].endswith(LAUNCHERS):
        return OurLine(words[0], words[3], words[5:])
    return None


def _line(*arguments: str) -> str:
    return " ".join(map(shell_quote, [sys.executable, *FLAGS, launcher(), *arguments]))


def _words(line: str) -> list[str]:
    """Undoes `shell_quote`."""
    words: list[list[str]] = [[]]
    quote = ""
    for character in line:
        if character == quote:
            quote = ""
        elif not quote and character in "'\"":
            quote = character
        elif not quote and character == " ":
            words.append([])
        else:
            words[-1].append(character)
    return ["".join(word) for word in words]


def installed_hooks_present() -> bool:
    """Whether this session's settings hold hooks of ours that can still run."""
    project = os.environ.get("CLAUDE_PROJECT_DIR") or "."
    return any(
        not line.missing_paths()
        for path in (client_config_path("settings.json"), *local_settings(project))
        for _event, line in our_hooks(read_object(path, SETTINGS_LIMIT))
    )


def local_settings(project: str) -> list[str]:
    """In a subfolder or a worktree, the client reads the main checkout's local settings as well."""
    folders = dict.fromkeys([find_checkout(project).main, os.path.realpath(project)])
    return [os.path.join(folder, LOCAL_SETTINGS) for folder in folders]


def our_hooks(settings: JsonObject) -> list[tuple[str, OurLine]]:
    return [(event, line) for event, hook in all_hooks(settings) if (line := our_line(hook, "hook"))]


def all_hooks(settings: JsonObject) -> list[tuple[str, JsonObject]]:
    found = []
    for event, groups in as_dict(settings.get("hooks")).items():
        for group in as_list(groups):
            found += [(event, as_dict(hook)) for hook in as_list(as_dict(group).get("hooks"))]
    return found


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


def hook_groups(command: str) -> dict[str, list[JsonObject]]:
    """The `hooks` value that sends every event of the table to one command."""
    hook = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    return {
        event: [({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}]
        for event, matcher in HOOKED_EVENTS.items()
    }


def with_hooks(settings: JsonObject, command: str) -> JsonObject:
    ours = hook_groups(command)
    hooks = dict(as_dict(settings.get("hooks")))
    for event in {**hooks, **ours}:
        groups = _replaced(as_list(hooks.get(event)), ours.get(event, []))
        if groups:
            hooks[event] = groups
        elif as_list(hooks[event]):
            del hooks[event]
    return settings | {"hooks": hooks}


def without_hooks(settings: JsonObject, original: JsonObject) -> JsonObject:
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


def _replaced(groups: list, ours: list[JsonObject]) -> list:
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


def with_status_line(settings: JsonObject, inherited: JsonObject) -> JsonObject:
    """`inherited` is the `statusLine` of another settings file, which this file's would hide."""
    own = own_status_line(settings)
    theirs = own or inherited
    command = status_line(as_text(theirs.get("command")), inherited=not own)
    current = as_dict(settings.get("statusLine"))
    return settings | {"statusLine": (current or inherited) | {"type": "command", "command": command}}


def without_status_line(settings: JsonObject, original: JsonObject) -> JsonObject:
    """`original`, from before `install`, may have had a `statusLine` with no command to wrap."""
    if not our_line(settings.get("statusLine"), "statusline"):
        return settings
    if own := own_status_line(settings):
        return settings | {"statusLine": own}
    if "statusLine" in original and not own_status_line(original):
        return settings | {"statusLine": original["statusLine"]}
    return {key: value for key, value in settings.items() if key != "statusLine"}


def own_status_line(settings: JsonObject) -> JsonObject:
    """The `statusLine` that the user put in this file, whether or not we have wrapped it. Empty if none."""
    entry = as_dict(settings.get("statusLine"))
    line = our_line(entry, "statusline")
    if line is None:
        return entry if entry.get("command") else {}
    return entry | {"command": line.wrapped} if line.wrapped and not line.inherited else {}
