"""Our hooks and status line in the client's settings: putting them in, finding them and taking them out.

On the fast path, where the plugin stands down for them.
"""

import os
import sys

from evidence.agents import AGENT_TOOLS
from signals.base.client_settings import own_settings
from signals.base.fastjson import JsonObject, as_dict, as_list, as_text
from signals.base.home import launcher, shell_quote

FLAGS = ["-E", "-S"]
LAUNCHERS = ("/manage.py", "/interverse_site/__main__.py")
INHERITED = ["#", "inherited"]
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


class OurLine:
    """A line written by any copy of Interverse, wherever that copy was."""

    def __init__(self, python: str, script: str, arguments: list[str]) -> None:
        self.paths = (python, script)
        self.missing_paths = [path for path in self.paths if not os.path.exists(path)]
        self.wrapped = arguments[1] if len(arguments) > 1 and arguments[0] == "--after" else ""
        self.inherited = arguments[2:] == INHERITED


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
    files = own_settings(os.environ.get("CLAUDE_PROJECT_DIR") or ".").values()
    return any(not line.missing_paths for settings in files for line in our_hooks(settings))


def our_hooks(settings: JsonObject) -> list[OurLine]:
    return [line for _event, _matcher, hook in all_hooks(settings) if (line := our_line(hook, "hook"))]


def all_hooks(settings: JsonObject) -> list[tuple[str, str, JsonObject]]:
    """Each with its event and its matcher."""
    found = []
    for event, groups in as_dict(settings.get("hooks")).items():
        for group in map(as_dict, as_list(groups)):
            matcher = as_text(group.get("matcher")) or "*"
            found += [(event, matcher, as_dict(hook)) for hook in as_list(group.get("hooks"))]
    return found


def hook_groups(command: str) -> dict[str, list[JsonObject]]:
    """The `hooks` value that sends every event of the table to one command."""
    hook = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    return {
        event: [({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}]
        for event, matcher in HOOKED_EVENTS.items()
    }


def wired(settings: JsonObject, inherited: JsonObject) -> JsonObject:
    """`inherited` is the `statusLine` of another settings file, which this file's would hide."""
    own = own_status_line(settings)
    command = status_line(as_text((own or inherited).get("command")), inherited=not own)
    line = (settings.get("statusLine") or inherited) | {"type": "command", "command": command}
    return settings | {"hooks": _hooks_with(settings, hook_groups(hook_line()), original={}), "statusLine": line}


def unwired(settings: JsonObject, original: JsonObject) -> JsonObject:
    """What held only our entries goes too, unless `original`, from before `install`, had it."""
    kept = dict(settings)
    if our_hooks(settings):
        kept["hooks"] = _hooks_with(settings, {}, original)
        if not kept["hooks"] and "hooks" not in original:
            del kept["hooks"]
    if own := own_status_line(settings):
        kept["statusLine"] = own
    elif our_line(settings.get("statusLine"), "statusline"):
        if "statusLine" in original and not own_status_line(original):  # it had no command to wrap
            kept["statusLine"] = original["statusLine"]
        else:
            del kept["statusLine"]
    return kept


def _hooks_with(settings: JsonObject, ours: dict[str, list[JsonObject]], original: JsonObject) -> JsonObject:
    """The user's hooks, and `ours` in place of any that were ours. Groups that are already right keep their order."""
    hooks = dict(settings.get("hooks", {}))
    for event in hooks | ours:
        present, theirs = [], []
        for group in hooks.get(event, []):
            our_part = [hook for hook in group.get("hooks", []) if our_line(hook, "hook")]
            if not our_part:
                theirs.append(group)
                continue
            present.append(group | {"hooks": our_part})
            if their_part := [hook for hook in group["hooks"] if hook not in our_part]:
                theirs.append(group | {"hooks": their_part})
        if present != ours.get(event, []):
            hooks[event] = theirs + ours.get(event, [])
            if not hooks[event] and original.get("hooks", {}).get(event) != []:
                del hooks[event]
    return hooks


def own_status_line(settings: JsonObject) -> JsonObject:
    """The `statusLine` that the user put in this file, whether or not we have wrapped it. Empty if none."""
    entry = as_dict(settings.get("statusLine"))
    line = our_line(entry, "statusline")
    if line is None:
        return entry if entry.get("command") else {}
    return entry | {"command": line.wrapped} if line.wrapped and not line.inherited else {}
