"""Runs another program, with no terminal and a time limit."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

from signals.base.fastjson import decode

# git needs a moment to remove its index.lock.
GRACE_SECONDS = 2
MAX_OUTPUT_BYTES = 64 * 1024 * 1024  # a program may write without end


def run_program(
    command: Sequence[str], env: Mapping[str, str], seconds: float, folder: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Raises TimeoutError once it has ended the program and its children, which `subprocess.run` would leave.

    Its output goes to files: a job that it leaves in the background, as git hooks do, would hold a pipe open.
    """
    with TemporaryFile() as output, TemporaryFile() as errors:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, start_new_session=True
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            end_program(process)
            raise TimeoutError from None
        return subprocess.CompletedProcess(command, process.returncode, text_in(output), text_in(errors))


def end_program(process: subprocess.Popen[bytes]) -> None:
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(GRACE_SECONDS)


def text_in(file: IO[bytes], limit: int = MAX_OUTPUT_BYTES) -> str:
    """Without moving the file's position, which a background job shares."""
    written = os.pread(file.fileno(), min(os.fstat(file.fileno()).st_size, limit), 0)
    return decode(written).replace("\r\n", "\n")
