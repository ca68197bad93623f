"""Runs the status line that the user had before Interverse. On the fast path, so without `subprocess`."""

from __future__ import annotations

import os
import time

from signals.base.files import read_bytes

TIME_LIMIT_SECONDS = 5.0
MAX_OUTPUT_BYTES = 64 * 1024
POLL_SECONDS = 0.002
SIGKILL, SIGPIPE = 9, 13


def run_user_line(command: str, stdin: bytes, seconds: float = TIME_LIMIT_SECONDS) -> bytes:
    """What the command has printed by the time it ends or reaches a limit, whatever its exit code."""
    child_in, feed = os.pipe()
    drain, child_out = os.pipe()
    wiring = [(os.POSIX_SPAWN_DUP2, child_in, 0), (os.POSIX_SPAWN_DUP2, child_out, 1)]
    shell = ["/bin/sh", "-c", command]
    pid = os.posix_spawn(shell[0], shell, os.environ, file_actions=wiring, setpgroup=0, setsigdef=[SIGPIPE])
    os.close(child_in)
    os.close(child_out)
    os.set_blocking(feed, False)
    os.set_blocking(drain, False)
    with open(feed, "wb", buffering=0) as writer, open(drain, "rb", buffering=0) as reader:
        output, ended, deadline = b"", False, time.monotonic() + seconds
        while not ended and len(output) < MAX_OUTPUT_BYTES and time.monotonic() < deadline:
            if not writer.closed and not (stdin := _feed(feed, stdin)):
                writer.close()
            time.sleep(POLL_SECONDS)
            # Not the end of the pipe: a job that it left in the background may hold that open.
            ended = os.waitpid(pid, os.WNOHANG)[0] != 0
            output += reader.read(MAX_OUTPUT_BYTES - len(output)) or b""
        if not ended:
            _stop(pid)
    return output


def is_interline(command: str) -> bool:
    """By its name or, since it is often copied to `statusline.sh`, by the settings file that the script reads."""
    unquoted = command.replace('"', " ").replace("'", " ")
    words = {*command.split('"'), *command.split("'"), *unquoted.split()}
    return "interline" in command.lower() or any(map(_reads_interline_settings, words))


def _reads_interline_settings(word: str) -> bool:
    try:
        return "/" in word and b"interline.json" in read_bytes(os.path.expanduser(_expanded(word)), 256 * 1024)
    except OSError:
        return False


def _expanded(word: str) -> str:
    """`os.path.expandvars` would import `re`."""
    return word.replace("${HOME}", "~", 1).replace("$HOME", "~", 1)


def _feed(descriptor: int, data: bytes) -> bytes:
    """Returns what is left to write."""
    try:
        return data[os.write(descriptor, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return b""


def _stop(pid: int) -> None:
    try:
        os.killpg(pid, SIGKILL)
    except (ProcessLookupError, PermissionError):  # it ended in the meantime
        pass
    os.waitpid(pid, 0)
