"""Cuts the demo off from the user's settings. Nothing here needs Django."""

import os
import sys
from typing import NoReturn

# What Python and git need in order to run at all.
KEPT = ("PATH", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "PYTHONHOME")


def clear_environment() -> None:
    """HOME is set, because without it Python and git would look the real one up."""
    for name in set(os.environ).difference(KEPT):
        del os.environ[name]
    os.environ.update(HOME=os.devnull, GIT_CONFIG_NOSYSTEM="1", INTERVERSE_DEMO="1")


def launch(port: int | None) -> NoReturn:
    """Replaces this process, whose settings are loaded already, with one that makes a home of its own first."""
    clear_environment()
    program = [sys.executable, "-P", "-m", "interverse_site.demo", *([] if port is None else [str(port)])]
    os.execve(sys.executable, program, os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})
