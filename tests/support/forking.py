"""Runs a command in a process of its own, forked from one that has already imported Django.

Importing is most of a command's time, and the suite runs about a thousand. No settings are loaded beforehand,
and no module that reads the environment, so each command still starts from its own environment.
"""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.support.forking", "tests.support.preloaded"])


def run_forked(command, *, input, cwd, env, timeout):
    """As `subprocess.run` with its output captured, for a command of the form `python SCRIPT ...`."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(input)
        process = _forks.Process(target=_become, args=(command[1:], str(cwd), env, list(map(str, streams))))
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise TimeoutExpired(command, timeout)
        return CompletedProcess(command, process.exitcode, streams[1].read_bytes(), streams[2].read_bytes())


def _become(arguments, cwd, env, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin, sys.stdout, sys.stderr = (open(n, "w" if n else "r", encoding="utf-8", closefd=False) for n in range(3))  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: os.fspath(value) for name, value in env.items()})
    multiprocessing.set_start_method(None, force=True)
    sys.dont_write_bytecode = False  # as in the cleared environment; otherwise each command compiles our modules again
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
