"""Runs the site on loopback. In the background it evaluates canaries, sends notifications and stores the backlog."""

import logging
import os
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.contrib.auth.models import User
from django.db import close_old_connections, transaction
from waitress.server import create_server

from hooks.api.operations import LocalBackend
from hooks.queue.spool import has_backlog
from signals.base.files import write_atomic
from signals.base.home import command_line, home_path, launcher
from signals.base.log import log_failure
from signals.base.refusal import Refusal

HOST = "127.0.0.1"
THREADS = 12  # enough that pages are served while eight laptops send their backlogs
CATCH_UP_SECONDS = 5
BACKLOG_SECONDS = 60
# Up to here a body is read to its end, so that its sender gets the endpoint's own answer and not a broken pipe.
MAX_BUFFERED_BYTES = 64 * 1024 * 1024


class PortTaken(Refusal):
    pass


def serve(port: int, say: Callable[[str], None]) -> None:
    """Until it is interrupted or terminated. Port 0 takes a free one."""
    from interverse_site.wsgi import application

    if not 0 <= port <= 65535:
        raise Refusal(f"A port is from 0 to 65535, not {port}.")
    try:
        server = create_server(
            _naming_senders(application),
            host=HOST,
            port=port,
            threads=THREADS,
            max_request_body_size=MAX_BUFFERED_BYTES,
            **_proxy(),
        )
    except OSError as error:
        raise PortTaken(f"Cannot listen on {HOST}:{port}: {error}. Choose another port with --port.") from None
    address = f"http://{HOST}:{getattr(server, 'effective_port', port)}"
    if not settings.HAS_PUBLIC_URL:
        settings.INTERVERSE_URL = address  # for the links in notifications
    for line in [f"Interverse is at {address}/", *_first_sign_in()]:
        say(line)
    sys.stdout.flush()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    for task, seconds in ((_catch_up, CATCH_UP_SECONDS), (_store_backlog, BACKLOG_SECONDS)):
        threading.Thread(target=_repeat, args=(task, seconds), daemon=True).start()
    server.run()


def sender_address(forwarded_for: str) -> str:
    """The last address in the header, which is the one that our proxy added. Empty if that is no address."""
    last = forwarded_for.rpartition(",")[2].strip().strip('"')
    for written in (last, last.rpartition(":")[0]):  # the second is without a port
        with suppress(ValueError):
            address = ip_address(written.strip("[]"))
            return str(getattr(address, "ipv4_mapped", None) or address)
    return ""


def _naming_senders(application: WSGIApplication) -> WSGIApplication:
    """A dual-stack proxy writes `::ffff:192.0.2.1`, which waitress reads as the host `::ffff` and a port.

    The header is there only where the proxy is trusted.
    """

    def with_sender(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if sender := sender_address(environ.get("HTTP_X_FORWARDED_FOR", "")):
            environ["REMOTE_ADDR"] = sender
        return application(environ, start_response)

    return with_sender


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
    if "JOURNAL_STREAM" in os.environ and not sys.stdout.isatty():  # systemd would keep it, where others can read it
        write_atomic(path := home_path("first-password"), f"{password}\n".encode())
        return [f"Sign in as {name}, with the password in {path}. Then delete that file."]
    advice = "Sign in as the administrator. The password is shown only now."
    return [advice, f"  Username: {name}", f"  Password: {password}"]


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
    """Waits for the worker. `wake_worker` does not, so a server that lives on would collect zombies."""
    if has_backlog():
        subprocess.run([sys.executable, "-E", launcher(), "record_sample", "--detached"], stdin=subprocess.DEVNULL)
