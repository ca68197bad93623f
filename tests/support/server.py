"""A real `serve` on loopback, and a visitor who talks HTTP to it."""

import json
import re
import subprocess
import time
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from tests.support.databases import query

START_SECONDS = 120


@dataclass
class Reply:
    status: int
    headers: Message
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server:
    """Use it in a `with`. It has the sandbox's home and database, and keeps its port when it is started again."""

    def __init__(self, sandbox):
        self.sandbox, self.port, self.process = sandbox, 0, None
        self.output = sandbox.root / "server.out"
        self.cookies = SimpleCookie()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        with self.output.open("ab") as output:
            already = output.tell()
            self.process = subprocess.Popen(
                self.sandbox.command("serve", "--port", self.port),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.sandbox.root,
                env=self.sandbox.env,
            )
        deadline = time.monotonic() + START_SECONDS
        while not (found := re.search(rb"is at http://127.0.0.1:(\d+)/", self.output.read_bytes()[already:])):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(self.output.read_text())
            time.sleep(0.02)
        self.port = int(found[1])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def rows(self, sql):
        return query(self.sandbox.env.get("DATABASE_URL") or self.sandbox.home / "interverse.db", sql)

    def token(self, name, *projects):
        bound = [word for project in projects for word in ("--project", project)]
        return self.sandbox.run("token", "create", name, *bound).stdout.strip()

    def request(self, method, path, body=None, headers=None):
        """Follows no redirect."""
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items())
        connection = HTTPConnection("127.0.0.1", self.port, timeout=START_SECONDS)
        try:
            connection.request(method, path, body, {"Cookie": cookies} | (headers or {}))
            reply = connection.getresponse()
            for cookie in reply.headers.get_all("Set-Cookie", []):
                self.cookies.load(cookie)
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def api(self, operation, token, body):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return self.request("POST", f"/api/v1/{operation}", data, {"Authorization": f"Bearer {token}"} if token else {})

    def get(self, path):
        return self.request("GET", path)

    def submit(self, path, **fields):
        """Post a form, as a browser that has been shown one does."""
        fields["csrfmiddlewaretoken"] = self.cookies["interverse_csrf"].value
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", path, urlencode(fields, doseq=True), headers)

    def sign_in(self):
        """As the administrator that the first start made."""
        name, password = re.search(r"Username: (\S+)\s+Password: (\S+)", self.output.read_text()).groups()
        login = self.get("/admin/").headers["Location"]
        self.get(login)
        assert self.submit(login, username=name, password=password).status == 302
