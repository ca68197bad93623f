"""What a check found."""

import time
from typing import NamedTuple

from signals.base.home import command_line
from signals.base.text import counted

OK, NOTE, WARNING, ERROR = "ok", "note", "warning", "error"
UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


class Result(NamedTuple):
    """An error is something that is not working. A warning may become one, or has passed."""

    level: str
    message: str
    remedy: str = ""


def run(*arguments: str) -> str:
    return f"Run {command_line(*arguments)}"


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
