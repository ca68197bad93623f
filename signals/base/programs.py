"""Runs another program, with no terminal and a time limit."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

# git needs a moment to remove its index.lock.
GRACE_SECONDS = 2


def run_program(
    command: Sequence[str], env: Mapping[str, str], seconds: float, folder: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Raises TimeoutError once it has ended the program and its children, which `subprocess.run` would leave."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            for ending in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, ending)
                    process.wait(GRACE_SECONDS)
            raise TimeoutError from None
    return subprocess.CompletedProcess(command, process.returncode, output, errors)
