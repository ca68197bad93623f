"""Reads sessions on every core. Their records come back in the order asked, so the rows do not depend on the cores."""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context, parent_process

from evidence.chunks import chunks
from evidence.transcripts.reading import read_session
from evidence.wire.records import READER, EvidenceRecord, SessionRecord, digest
from hooks.pipeline.session_records import SessionPlace, transcript_records
from interverse_site.importing.files import SessionFile
from signals.base.home import VERSION
from signals.base.log import log_failure
from signals.base.refusal import Refusal

# Less than this is read sooner than processes are started.
PARALLEL_BYTES = 4 * 10**6
# One process stores, and more readers than this would only wait for it.
MAX_READERS = 8
# Handing a small session to a reader takes as long as reading it, so up to this many go together.
LARGEST_LOT = 8
# What has been read waits in memory until it is stored. This many keep the readers busy while a batch is.
LOTS_AHEAD = 8 * MAX_READERS


@dataclass(frozen=True)
class Task:
    file: SessionFile
    place: SessionPlace

    @property
    def seal(self) -> str:
        """Of the files, and of all else that decides how they are read."""
        return digest(self.file.state, READER, VERSION, self.place.source, self.place.roles, self.place.stores_details)


@dataclass(frozen=True)
class SessionRead:
    records: list[EvidenceRecord]
    last: SessionRecord  # its end, or when it was last seen
    broken_lines: int
    unreadable_files: int
    bad_runs: int


@contextmanager
def read_sessions(tasks: Sequence[Task]) -> Iterator[Iterator[SessionRead | None]]:
    """Reading begins at once. None stands for a session that our own code failed on."""
    readers = min(_cores(), MAX_READERS, len(tasks))
    pool = _pool(readers) if readers > 1 and sum(task.file.size for task in tasks) >= PARALLEL_BYTES else None
    if pool is None:
        yield map(_try_to_read, tasks)
        return
    size = max(1, min(LARGEST_LOT, len(tasks) // (2 * MAX_READERS)))
    lots = (pool.submit(_read_lot, lot) for lot in chunks(tasks, size))

    def in_order(ahead: deque[Future[list[SessionRead | None]]]) -> Iterator[SessionRead | None]:
        while ahead:
            ahead.extend(islice(lots, 1))
            yield from ahead.popleft().result()

    try:
        yield in_order(deque(islice(lots, LOTS_AHEAD)))
    except BrokenExecutor:
        raise Refusal("A process that read transcripts was killed. Run the import again to go on.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _pool(readers: int) -> ProcessPoolExecutor | None:
    """None where none can be made, as in Claude Code's sandbox on macOS or without a writable /dev/shm."""
    try:
        pool = ProcessPoolExecutor(readers, get_context("fork"), initializer=_start_reader)
        pool.submit(os.getpid).result()
    except (OSError, NotImplementedError, BrokenExecutor):
        return None
    return pool


def _try_to_read(task: Task) -> SessionRead | None:
    """One session must not keep a person from all the others. It gets no receipt, so the next import tries again."""
    try:
        return _read(task)
    except Exception as error:
        log_failure(f"Reading {task.file.path}", error)
        return None


def _read(task: Task) -> SessionRead:
    place = task.place
    transcript = read_session(task.file.path, place.roles)
    records = transcript_records(place, transcript)
    if transcript.has_exited or place.source == "ci":
        last = SessionRecord(session=place.session, at=transcript.last_seen or 0, state="ended", source=place.source)
    else:
        last = SessionRecord(session=place.session, at=transcript.started or 0, state="seen", source=place.source)
    reader = transcript.reader
    return SessionRead(records, last, reader.broken_lines, reader.unreadable_files, transcript.bad_runs)


def _read_lot(lot: Sequence[Task]) -> list[SessionRead | None]:
    return list(map(_try_to_read, lot))


def _start_reader() -> None:
    os.nice(10)  # the one process that stores goes first, or it would be left with a backlog and idle cores
    gc.freeze()  # forked readers share the parent's memory, as long as their collectors leave it alone
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's processes would wait for ever for one that was killed."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
