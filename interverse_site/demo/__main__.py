"""The demo's own process: makes its folder, fills it, serves it and removes it."""

import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from interverse_site import DEFAULT_PORT, SETTINGS_MODULE
from interverse_site.demo.launch import clear_environment
from signals.base.refusal import Refusal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main(port: int | None) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    clear_environment()
    folder = Path(tempfile.mkdtemp(prefix="interverse-demo-")).resolve()
    try:
        os.environ.update(HOME=str(folder), DJANGO_SETTINGS_MODULE=SETTINGS_MODULE)
        os.chdir(folder)
        serve_demo(_fill(folder), port)
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        # From here on, the server's threads find no home in which to make the folder anew.
        clear_environment()
        shutil.rmtree(folder, ignore_errors=True)


def _fill(folder: Path) -> Path:
    from evidence.db.database import prepare_database

    print("Simulating seven weeks of code reviews...", flush=True)
    prepare_database()

    from interverse_site.demo.history import simulate_history
    from interverse_site.demo.live import install_plugins, keep_signalling

    repository = simulate_history(folder, time.time())
    install_plugins()
    keep_signalling()
    return repository


def serve_demo(repository: Path, port: int | None) -> None:
    from interverse_site.server import PortTaken, serve

    print("Everything in this demo is simulated. Ctrl-C stops it and removes its files.")
    print(f"Its repository is {repository}")
    try:
        serve(DEFAULT_PORT if port is None else port, print)
    except PortTaken:
        if port is not None:
            raise
        serve(0, print)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if sys.argv[1:] else None)
    except (Refusal, OSError) as error:
        sys.exit(f"CommandError: {error}")
