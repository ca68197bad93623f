"""`fuse.py EFFECT N WHEN COMMAND...` runs a command, which SIGKILLs itself before or after its Nth such effect.

A kill from outside would mostly hit a process that is starting or idle. In a server, only requests count.
"""

import itertools
import os
import signal
import sys
import threading
from importlib import import_module

EVENTS = {"before": ("call", "c_call"), "after": ("return", "c_return")}


def fuse(effect, number, when, threads):
    """An effect is a Python function's name, such as Django's `_commit`, or a built-in's, such as `posix.unlink`."""
    counter = itertools.count(1)

    def watch(frame, event, called):
        if event in EVENTS[when]:
            name = _built_in(called) if event.startswith("c_") else frame.f_code.co_name
            if name == effect and threading.current_thread().name.startswith(threads) and next(counter) == number:
                os.kill(os.getpid(), signal.SIGKILL)

    return watch


def _built_in(function):
    return f"{function.__module__}.{function.__name__}" if function.__module__ else function.__qualname__


def main():
    effect, number, when = sys.argv[1:4]
    del sys.argv[1:4]
    sys.path[0] = os.path.dirname(os.path.dirname(sys.path[0]))
    is_server = sys.argv[1] == "serve"
    for module in ("hooks.pipeline.collecting", "hooks.pipeline.delivery", "hooks.team.remote"):
        import_module(module)  # beforehand, since imports are slow under a profiler
    watch = fuse(effect, int(number), when, ("waitress", "storing") if is_server else "MainThread")
    (threading.setprofile if is_server else sys.setprofile)(watch)
    import_module("interverse_site.entry").main()


if __name__ == "__main__":
    main()
