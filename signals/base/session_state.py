"""What hooks remember about a session from one event to the next. On the fast path."""

from signals.base import fastjson
from signals.base.fastjson import JsonObject
from signals.base.files import Lock, file_name, read_object
from signals.base.home import home_path

LOCK_SECONDS = 5
MAX_STATE_BYTES = 8 * 1024 * 1024
KEPT, FAILED = ".read", ".unread"  # a model's checked answer, and why there is none
FOLLOWED = ".followed"  # its turns are worth reading: it has findings, or may be reviewing by itself


def state_path(session_id: str, suffix: str) -> str:
    return home_path("sessions", file_name(session_id) + suffix)


def read_state(path: str, defaults: JsonObject) -> JsonObject:
    """The keys of `defaults`. Whatever is missing, damaged or of another type takes its default."""
    stored = read_object(path, MAX_STATE_BYTES)
    return {key: stored[key] if _is_like(stored.get(key), default) else default for key, default in defaults.items()}


class LockedState:
    """`with LockedState(path, defaults) as state:` saves changes to the dict's own keys, unless the block raises.

    The file is its own lock, so it is rewritten in place: a renamed file would leave waiters on the old one.
    """

    def __init__(self, path: str, defaults: JsonObject) -> None:
        self.path, self.defaults, self.lock = path, defaults, Lock(path, LOCK_SECONDS)

    def __enter__(self) -> JsonObject:
        self.lock.__enter__()
        self.saved = read_state(self.path, self.defaults)
        self.state = dict(self.saved)
        return self.state

    def __exit__(self, error_type: object, *_error: object) -> None:
        try:
            if error_type is None and self.state != self.saved:
                with open(self.path, "r+b") as file:
                    file.write(fastjson.dumps(self.state).encode() + b"\n")
                    file.truncate()
        finally:
            self.lock.release()


def _is_like(value: object, default: object) -> bool:
    if type(default) in (int, float):
        number = fastjson.as_number(value)
        return number is not None and number >= 0 and (isinstance(default, float) or isinstance(value, int))
    return type(value) is type(default)
