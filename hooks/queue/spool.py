"""The spool's folders, and the start of the one worker that empties them. On the fast path."""

import os
import sys
import time

from signals.base.files import Lock, list_folder
from signals.base.home import home_path, launcher

SPOOL, OUTBOX, SET_ASIDE = "spool", "outbox", "set-aside"
INHERITED_LOCK = 3


def new_name() -> str:
    """Names sort by age."""
    return f"{time.time_ns():020d}-{os.urandom(4).hex()}.json"


def waiting(folder: str) -> list[str]:
    return [home_path(folder, name) for name in list_folder(home_path(folder))]


def has_backlog() -> bool:
    return bool(waiting(SPOOL) or waiting(OUTBOX))


def worker_lock(seconds: float = 0) -> Lock:
    """Whoever lets go of it must look at the spool again: a hook that found it held has started no worker."""
    return Lock(home_path("locks", "worker"), seconds)


def wake_worker(*options: str) -> None:
    """Starts `record_sample` detached, unless it is running. It inherits the lock, so many hooks start one worker."""
    lock = worker_lock()
    if not lock.acquire():
        return
    try:
        os.set_inheritable(lock.descriptor, True)
        _start_detached([sys.executable, "-E", launcher(), "record_sample", "--detached", *options], lock.descriptor)
    finally:
        lock.release()


def _start_detached(command: list[str], lock_descriptor: int) -> None:
    files = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, home_path("hooks.log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
        (os.POSIX_SPAWN_DUP2, lock_descriptor, INHERITED_LOCK),
    ]
    try:
        os.posix_spawn(command[0], command, os.environ, file_actions=files, setsid=True)
    except NotImplementedError:
        # Pythons built for an old C library, as conda-forge's are. A group of its own also outlives the hook's.
        os.posix_spawn(command[0], command, os.environ, file_actions=files, setpgroup=0)
