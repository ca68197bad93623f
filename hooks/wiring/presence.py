"""The shell lines that `install` puts in the client's settings: writing them, and finding them again.

On the fast path, where the plugin stands down for them.
"""

import os
import sys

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
