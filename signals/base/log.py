"""The log of hooks and the worker, which have nobody to talk to. `doctor` shows it.

Every hook loads this and few write to it, so it imports the rest only when it has to.
"""

import os
import time

MAX_LOG_BYTES = 1024 * 1024


def log_path() -> str:
    from signals.base.home import home_path

    return home_path("hooks.log")


def log_error(message: str) -> None:
    """Something was dropped, set aside or could not be done."""
    _append("ERROR", message)


def log_warning(message: str) -> None:
    """Something was odd or has to wait, and nothing was lost."""
    _append("WARNING", message)


def log_failure(doing: str, error: BaseException) -> None:
    place, trace = "", error.__traceback__
    while trace is not None:
        place = f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno})"
        trace = trace.tb_next
    log_error(f"{doing} failed: {type(error).__name__}: {error}{place}")


class Attempt:
    """Logs the failure of the step in its `with` block, which then costs neither later steps nor the user's session."""

    def __init__(self, doing: str) -> None:
        self.doing = doing

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, Exception):
            log_failure(self.doing, error)
        return isinstance(error, Exception)


def _append(level: str, message: str) -> None:
    from signals.base.files import make_folder
    from signals.base.text import printable
    from signals.base.timestamps import format_utc

    line = f"{format_utc(time.time())} {level} {printable(message, 1000)}\n"
    path = log_path()
    try:
        make_folder(os.path.dirname(path))
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
            file.write(line.encode())
            if file.tell() > MAX_LOG_BYTES:
                os.replace(path, path + ".1")
    except OSError:
        try:
            os.write(2, b"interverse: " + line.encode())
        except OSError:
            pass
