"""The shell lines that `install` puts in the client's settings: writing them, and knowing them again.

On the fast path, so without `shlex`.
"""

from __future__ import annotations

import os
import sys

from signals.base.fastjson import as_dict, as_text
from signals.base.home import launcher, shell_quote

FLAGS = ["-E", "-S"]
LAUNCHERS = ("/manage.py", "/interverse_site/__main__.py")
INHERITED = ["#", "inherited"]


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
