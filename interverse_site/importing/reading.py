"""Reads sessions on every core. Their records come back in the order asked, so the rows do not depend on the cores."""

from __future__ import annotations

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from evidence.transcripts.lines import LineReader
from evidence.transcripts.session import read_session
from evidence.wire.kinds import EvidenceRecord, SessionRecord
from hooks.pipeline.place import SessionPlace
from interverse_site.importing.files import SessionFile
from signals.base.log import log_failure
from signals.base.refusal import Refusal

# Less than this is read sooner than processes are started.
PARALLEL_BYTES = 4 * 10**6
# One process stores, and more readers than this would only wait for it.
MAX_READERS = 8
# Handing a small session to a reader takes as long as reading it, so they go in lots of about this size.
LOT_BYTES = 4 * 10**6
# Enough to keep the others busy while one reads a very long session.
LOTS_AHEAD = 50


@dataclass(frozen=True)
class Task:
    file: SessionFile
    place: SessionPlace


@dataclass(frozen=True)
class SessionRead:
    records: list[EvidenceRecord]
    last: SessionRecord  # its end, or when it was last seen
    reader: LineReader  # with the count of what it could not read


def read_sessions(tasks: Sequence[Task]) -> Generator[SessionRead | None]:
    """None for a session that our own code failed on."""
    readers = min(_cores(), MAX_READERS, len(tasks))
    if readers < 2 or sum(task.file.size for task in tasks) < PARALLEL_BYTES:
        yield from map(_try_to_read, tasks)
    else:
        yield from _read_in_parallel(tasks, readers)


def _try_to_read(task: Task) -> SessionRead | None:
    """One session must not keep a person from all the others. It gets no receipt, so the next import tries again."""
    try:
        return _read(task)
    except Exception as error:
        log_failure(f"Reading {task.file.path}", error)
        return None


def _read(task: Task) -> SessionRead:
    # Loading the readers of reports and fates would be a good part of an import that finds nothing new.
    from hooks.pipeline.session_records import session_record, transcript_records

    place, reader = task.place, LineReader()
    transcript = read_session(task.file.path, reader)
    records = list(transcript_records(place, transcript, reader))
    state = "ended" if transcript.has_exited or place.source == "ci" else "seen"
    at = transcript.last_seen if state == "ended" else transcript.started
    return SessionRead(records, session_record(place.session, at or 0, state, source=place.source), reader)


def _read_in_parallel(tasks: Sequence[Task], readers: int) -> Iterator[SessionRead | None]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    # Forked readers share this process's memory, as long as their collectors leave it alone.
    pool = ProcessPoolExecutor(readers, get_context("fork"), initializer=_start_reader)
    ahead: deque[Future[list[SessionRead | None]]] = deque()
    try:
        for lot in _lots(tasks):
            ahead.append(pool.submit(_read_lot, lot))
            if len(ahead) >= LOTS_AHEAD:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()
    except BrokenExecutor:
        raise Refusal("A process that read transcripts was killed. Run the import again to go on.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _lots(tasks: Sequence[Task]) -> Iterator[list[Task]]:
    lot: list[Task] = []
    size = 0
    for task in tasks:
        lot.append(task)
        size += task.file.size
        if size >= LOT_BYTES:
            yield lot
            lot, size = [], 0
    if lot:
        yield lot


def _read_lot(lot: list[Task]) -> list[SessionRead | None]:
    return [_try_to_read(task) for task in lot]


def _start_reader() -> None:
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's processes would wait for ever for one that was killed."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
