"""The optional `.env` in the home folder."""

from __future__ import annotations

import io

import environ

from signals.base.fastjson import decode
from signals.base.files import read_bytes
from signals.base.home import home_path
from signals.base.refusal import Refusal


def read_env_file() -> dict[str, str]:
    path = home_path(".env")
    try:
        text = decode(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error}") from None

    class Values(environ.Env):
        ENVIRON: dict[str, str] = {}

    Values.read_env(io.StringIO("\n".join(map(_tidy, text.splitlines()))), overwrite=True)
    return Values.ENVIRON


def _tidy(line: str) -> str:
    """django-environ skips a line with an indent, or with spaces around its equals sign."""
    name, equals, value = line.partition("=")
    name = name.strip().removeprefix("export ").strip()
    return f"{name.upper()}={value.strip()}" if equals and name.isidentifier() else ""
