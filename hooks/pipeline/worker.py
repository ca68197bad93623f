"""The worker: collects the spool, then stores it. One runs at a time, and no wake-up is missed."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hooks.queue.spool import INHERITED_LOCK, OUTBOX, SPOOL, has_backlog, wake_worker, worker_lock
from signals.base.files import TEMPORARY_PREFIX, Lock, files_in
from signals.base.home import home_path
from signals.base.log import Attempt
from signals.base.refusal import Refusal
from signals.base.timestamps import DAY_SECONDS

LOCK_SECONDS = 120
BACKLOG_SECONDS = 5
DAYS_KEPT = {"sessions/*": 30, f"{SPOOL}/{TEMPORARY_PREFIX}*": 1, f"{OUTBOX}/{TEMPORARY_PREFIX}*": 1}


def run_detached(*, patient: bool) -> None:
    """As started by `wake_worker`, which hands over the lock."""
    from hooks.reading.turn import take_turn

    lock = worker_lock()
    with Attempt("The worker"):
        if _inherits(lock) or lock.acquire():
            os.environ["INTERVERSE_HOME"] = home_path()  # it may be relative
            os.chdir(home_path())
            _work(lock, patient)
            if take_turn():
                run_worker()


def run_worker(*, takes_all: bool = False) -> list[str]:
    """In this process, after any worker that is running. Returns why anything is still waiting.

    With `takes_all`, events that wait for another database are stored in this process's.
    """
    lock = worker_lock(LOCK_SECONDS)
    if not lock.acquire():
        raise Refusal(f"Another worker has been running for {LOCK_SECONDS} seconds. Nothing is lost; try again later.")
    return _work(lock, patient=False, takes_all=takes_all)


def store_backlog(warn: Callable[[str], None]) -> None:
    """Waits a few seconds at most, so that a command sees what hooks have already sent."""
    deadline = time.monotonic() + BACKLOG_SECONDS
    if not has_backlog() and not os.path.exists(worker_lock().path):
        return
    is_idle = _wait_for_worker(deadline)
    if is_idle and has_backlog():
        wake_worker("--now")
        is_idle = _wait_for_worker(deadline)
    if is_idle and files_in(SPOOL):
        wake_worker()
    if has_backlog():
        warn(f"Some events are not stored yet, so the figures may be behind. {home_path('hooks.log')} may say why.")


def _wait_for_worker(deadline: float) -> bool:
    lock = worker_lock(max(deadline - time.monotonic(), 0))
    is_free = lock.acquire()
    lock.release()
    return is_free


def _inherits(lock: Lock) -> bool:
    try:
        if not os.path.samestat(os.fstat(INHERITED_LOCK), os.stat(lock.path)):
            return False
    except OSError:
        return False
    os.set_inheritable(INHERITED_LOCK, False)
    lock.descriptor = INHERITED_LOCK
    return True


def _work(lock: Lock, patient: bool, takes_all: bool = False) -> list[str]:
    from hooks.pipeline.collecting import collect_spool
    from hooks.pipeline.delivery import deliver_outbox, take_other_databases_records

    database = None
    left: dict[str, str] = {}
    while True:
        # Entries that waited for the end of their turn are looked at again, with those that have come since.
        left = {path: why for path, why in left.items() if why}
        try:
            collect_spool(left, patient=patient)
            if takes_all:
                take_other_databases_records()
            delivery = deliver_outbox(patient=patient)
            database = delivery.database or database
            _tidy()
        finally:
            lock.release()
        # A hook that found the lock taken woke no worker, so look again after letting go of it.
        has_new_events = any(path not in left for path in files_in(SPOOL))
        lock.timeout = 0
        if not has_new_events or not lock.acquire():
            break
    # Outside the lock: a slow mail server must not delay the next event.
    if database:
        database.catch_up()
    return [*dict.fromkeys(filter(None, left.values())), *delivery.problems]


def _tidy() -> None:
    """Once a day, deletes the state of old sessions and the halves of files whose writer was killed."""
    stamp, now = Path(home_path("locks", "tidied")), time.time()
    if stamp.exists() and now - stamp.stat().st_mtime < DAY_SECONDS:
        return
    stamp.write_text("")
    for pattern, days in DAYS_KEPT.items():
        for path in Path(home_path()).glob(pattern):
            with suppress(OSError):  # renamed by a hook in the meantime
                if now - path.stat().st_mtime > days * DAY_SECONDS:
                    path.unlink()
