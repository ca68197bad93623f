"""A server and laptops that cost little to start, for tests of what they say to each other."""

import fcntl
import threading
from http.cookies import SimpleCookie
from wsgiref.simple_server import WSGIRequestHandler, make_server

from django.core.handlers.wsgi import WSGIHandler
from django.db import connection

from hooks.team.tokens import create_token, revoke_token
from tests.support.sandbox import Sandbox
from tests.support.server import Server


class ServerInThisProcess(Server):
    """The site on a loopback port, with the test's own database. It has none of the rounds that `serve` makes."""

    def __init__(self):
        self.port, self.cookies, self._listener = 0, SimpleCookie(), None

    def start(self):
        self._listener = make_server("127.0.0.1", self.port, WSGIHandler(), handler_class=_Silent)
        self.port = self._listener.server_port
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        return self

    def kill(self):
        self._listener.shutdown()
        self._thread.join()
        self._listener.server_close()

    def rows(self, sql):
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall()

    def token(self, name, *projects, record_only=False):
        return create_token(name, projects, record_only=record_only)[1]

    def revoke(self, name):
        revoke_token(name)

    def _serve(self):
        self._listener.serve_forever(poll_interval=0.005)
        connection.close()


class _Silent(WSGIRequestHandler):
    def log_message(self, *_):
        pass


class QuietLaptop(Sandbox):
    """Its hooks start no worker. One runs when a session ends, and before the test looks at anything."""

    _env_of_last_hook = None

    def hook(self, payload, env=None):
        super().wait_for_worker()
        self._env_of_last_hook = None
        (self.home / "locks").mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.home / "locks/worker").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            answer = super().hook(payload, env)
        self._env_of_last_hook = env or {}
        if payload["hook_event_name"] == "SessionEnd":
            self.wait_for_worker()
        return answer

    def wait_for_worker(self):
        super().wait_for_worker()
        env, self._env_of_last_hook = self._env_of_last_hook, None
        if env is not None and any(self.home.glob("spool/*")):
            self.run("record_sample", "--detached", env=env)
