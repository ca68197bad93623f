"""What a check found, and the report that is made of it."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evidence.wire.fields import Record
from signals.base.home import command_line
from signals.base.text import counted

OK, NOTE, WARNING, ERROR = "ok", "note", "warning", "error"
UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


class Result(NamedTuple):
    """An error is something that is not working. A warning may become one, or has passed."""

    level: str
    message: str
    remedy: str = ""


Checked = tuple[str, Result]


def report(results: Sequence[Checked]) -> Record:
    checks = [{"check": name, **result._asdict()} for name, result in results]
    return {"ok": all(result.level != ERROR for _, result in results), "checks": checks}


def report_lines(results: Sequence[Checked]) -> Iterator[str]:
    for name, result in results:
        yield f"[{result.level.upper() if result.level == ERROR else result.level}] {name}: {result.message}"
        if result.remedy:
            yield f"    {result.remedy}"
    levels = Counter(result.level for _, result in results)
    yield ""
    yield f"{counted(levels[ERROR], 'error')}, {counted(levels[WARNING], 'warning')}."


def run(*arguments: str) -> str:
    return f"Run {command_line(*arguments)}"


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
