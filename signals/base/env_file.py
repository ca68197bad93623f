"""The optional `.env` in the home folder."""

from __future__ import annotations

import re
from collections.abc import Iterator

from signals.base.fastjson import decode
from signals.base.files import read_bytes
from signals.base.home import home_path
from signals.base.refusal import Refusal

_ASSIGNMENT = re.compile(r"(?:export\s+)?(\w+)\s*=(.*)")
_OUR_NAME = re.compile(r"(?:(?:export|set|setenv)\s+|\$env:)?(INTERVERSE_\w+|DATABASE_URL)\b", re.IGNORECASE)
_QUOTED = re.compile(r"""(?:'(.*?)'|"((?:[^\\]|\\.)*?)")(?:\s*+#.*)?""")
_COMMENT = re.compile(r"\s#.*")
_ESCAPE = re.compile(r"\\([^rnt])")


def read_env_file() -> dict[str, str]:
    """Refuses a file in which a setting cannot be read: to take it as not set would send records elsewhere."""
    values = {}
    for number, line in _lines():
        if found := _ASSIGNMENT.fullmatch(line):
            values[found[1].upper()] = _value(found[2], number)
        elif found := _OUR_NAME.match(line):
            raise _damaged(number, f"write it as {found[1].upper()}=value")
    return values


def ignored_lines() -> list[int]:
    return [number for number, line in _lines() if not _ASSIGNMENT.fullmatch(line)]


def _lines() -> Iterator[tuple[int, str]]:
    """Without blank lines and comments."""
    path = home_path(".env")
    try:
        text = decode(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error}") from None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if "\0" in line:
            raise _damaged(number, "it is not text. Save the file as UTF-8")
        if line and not line.startswith("#"):
            yield number, line


def _value(written: str, number: int) -> str:
    """As in a shell, `#` starts a comment only after a space, so a password may hold one."""
    if not written.lstrip().startswith(("'", '"')):
        return _COMMENT.sub("", written).strip()
    if not (quoted := _QUOTED.fullmatch(written.lstrip())):
        raise _damaged(number, "its value must end with the quote that it starts with")
    return quoted[1] if quoted[2] is None else _ESCAPE.sub(r"\1", quoted[2])


def _damaged(number: int, remedy: str) -> Refusal:
    """The line is not quoted, since it may hold a secret."""
    return Refusal(f"Line {number} of {home_path('.env')} cannot be read: {remedy}.")
