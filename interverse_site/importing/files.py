"""Finds the files that hold sessions, and tells whether they have changed."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from evidence.transcripts.session import run_transcripts
from evidence.wire.records import digest
from interverse_site.importing.streams import EXECUTION_FILE, is_stream
from signals.base.refusal import Refusal

_CLIENTS_NAME = re.compile(r"[0-9a-f-]{36}\.jsonl")


@dataclass(frozen=True)
class SessionFile:
    path: str
    size: int  # with its subagents' transcripts
    order: tuple[float, float]
    state: str = ""  # changes when it or one of those does
    is_stream: bool = False


def find_sessions(given: str) -> list[SessionFile]:
    """A fork repeats the dispatches of its origin, and the first to be stored keeps them: so origins come first."""
    if not os.path.exists(given):
        raise Refusal(f"{given} does not exist. Give the folder that holds Claude Code's transcripts.")
    if os.path.isfile(given):
        files = [described(given, is_stream=is_stream(given))]
    else:
        files = [described(path, is_stream=_is_stream_in_a_folder(path)) for path in _walk(given)]
    return sorted(files, key=lambda file: (file.order, file.path))


def described(path: str, *, is_stream: bool = False) -> SessionFile:
    own, runs = _size_and_time(path), [_size_and_time(run) for run in run_transcripts(path)]
    first_run = min((time for _, time in runs), default=math.inf)
    size = own[0] + sum(size for size, _ in runs)
    return SessionFile(path, size, (first_run, own[1]), digest(own, runs), is_stream)


def _walk(folder: str) -> Iterator[str]:
    """Follows links, and enters each folder once."""
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in entered:
            folders.clear()
            continue
        entered.add(real)
        sessions = {name for name in names if name.endswith(".jsonl") and not name.startswith("agent-")}
        folders[:] = [name for name in folders if f"{name}.jsonl" not in sessions and name != "subagents"]
        for name in sessions | ({EXECUTION_FILE} & set(names)):
            yield os.path.join(parent, name)


def _is_stream_in_a_folder(path: str) -> bool:
    return not _CLIENTS_NAME.fullmatch(os.path.basename(path)) and is_stream(path)


def _size_and_time(path: str) -> tuple[int, float]:
    try:
        status = os.stat(path)
    except OSError:
        return 0, math.inf
    return status.st_size, status.st_mtime
