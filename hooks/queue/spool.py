"""The spool's folders, and the start of the one worker that empties them. On the fast path."""

import os
import sys
import time

from signals.base.files import Lock, files_in
from signals.base.home import home_path, launcher
from signals.base.log import log_path

SPOOL, OUTBOX, SET_ASIDE = "spool", "outbox", "set-aside"
HELD = "held"  # where version 0.2 kept parcels that waited for their server to be upgraded
INHERITED_LOCK = 3


def new_name() -> str:
    """Names sort by age."""
    return f"{time.time_ns():020d}-{os.urandom(4).hex()}.json"


def parcel_files() -> list[str]:
    return files_in(HELD) + files_in(OUTBOX)


def has_backlog() -> bool:
    return bool(files_in(SPOOL) or parcel_files())


def worker_lock(seconds: float = 0) -> Lock:
    """Whoever lets go of it must look at the spool again: a hook that found it held has started no worker."""
    return Lock(home_path("locks", "worker"), seconds)


def wake_worker(*options: str) -> None:
    """Starts `record_sample` detached, unless it is running. It inherits the lock, so many hooks start one worker."""
    lock = worker_lock()
    if not lock.acquire():
        return
    command = [sys.executable, "-E", launcher(), "record_sample", "--detached", *options]
    files = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, log_path(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
        (os.POSIX_SPAWN_DUP2, lock.descriptor, INHERITED_LOCK),
    ]
    try:
        os.set_inheritable(lock.descriptor, True)
        os.posix_spawn(command[0], command, os.environ, file_actions=files, setsid=True)
    except NotImplementedError:
        # Pythons built for an old C library, as conda-forge's are. A group of its own also outlives the hook's.
        os.posix_spawn(command[0], command, os.environ, file_actions=files, setpgroup=0)
    finally:
        lock.release()
