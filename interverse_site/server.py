"""Runs the site on loopback, with the work that time alone brings about."""

from __future__ import annotations

import gc
import logging
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import close_old_connections, transaction
from waitress.server import create_server

from hooks.api.local import LocalBackend
from hooks.queue.spool import has_backlog
from interverse_site.environment import read_environment
from signals.base.home import command_line, launcher
from signals.base.log import log_failure
from signals.base.refusal import Refusal

HOST = "127.0.0.1"
THREADS = 12  # enough that pages are served while eight laptops send their backlogs
CATCH_UP_SECONDS = 5
BACKLOG_SECONDS = 60
# Up to here a body is read to its end, so that its sender gets the endpoint's own answer and not a broken pipe.
MAX_BUFFERED_BYTES = 64 * 1024 * 1024


def serve(port: int, say: Callable[[str], None]) -> None:
    """Until it is interrupted or terminated. Port 0 takes a free one."""
    from interverse_site.wsgi import application

    if not 0 <= port <= 65535:
        raise Refusal(f"A port is from 0 to 65535, not {port}.")
    try:
        server = create_server(
            application, host=HOST, port=port, threads=THREADS, max_request_body_size=MAX_BUFFERED_BYTES, **_proxy()
        )
    except OSError as error:
        raise Refusal(f"Cannot listen on {HOST}:{port}: {error}. Choose another port with --port.") from None
    address = f"http://{HOST}:{getattr(server, 'effective_port', port)}"
    if not read_environment().str("INTERVERSE_URL", "").strip():
        settings.INTERVERSE_URL = address  # for the links in notifications
    for line in [f"Interverse is at {address}/", *_first_sign_in()]:
        say(line)
    sys.stdout.flush()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    for task, seconds in ((_catch_up, CATCH_UP_SECONDS), (_store_backlog, BACKLOG_SECONDS)):
        threading.Thread(target=_repeat, args=(task, seconds), daemon=True).start()
    gc.freeze()  # what is loaded by now stays, so the collector need not look at it again
    server.run()


def _proxy() -> dict[str, Any]:
    """Behind HTTPS, only the proxy on this machine knows a request's scheme and sender."""
    if settings.INTERVERSE_URL.startswith("https://"):
        return {"trusted_proxy": HOST, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
    return {}


def _first_sign_in() -> list[str]:
    with transaction.atomic():
        if existing := User.objects.filter(is_superuser=True).order_by("id").first():
            return [f"For a lost password: {command_line('changepassword', existing.username)}"]
        name = f"admin-{secrets.token_hex(2)}" if User.objects.filter(username="admin").exists() else "admin"
        password = secrets.token_urlsafe(15)
        User.objects.create_superuser(name, password=password)
    return [
        "Sign in as the administrator. The password is shown only now.",
        f"  Username: {name}",
        f"  Password: {password}",
    ]


def _repeat(task: Callable[[], None], seconds: float) -> None:
    while True:
        try:
            task()
        except Exception as error:
            log_failure("The server's background work", error)
        time.sleep(seconds)


def _catch_up() -> None:
    close_old_connections()
    LocalBackend("").catch_up()


def _store_backlog() -> None:
    """This machine's own. Not by `wake_worker`, whose children a process that lives on would leave as zombies."""
    if has_backlog():
        subprocess.run([sys.executable, "-E", launcher(), "record_sample", "--detached"], stdin=subprocess.DEVNULL)
