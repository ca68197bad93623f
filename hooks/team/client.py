"""One request to the team's server. A token goes over HTTPS or to this machine, and never across a redirect."""

from __future__ import annotations

import ipaddress
import json
import re
from email.message import Message
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import IO, Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, ProxyHandler, Request, build_opener

from evidence.wire.fields import Record
from hooks.api.backend import Unavailable, Unreachable
from signals.base import fastjson
from signals.base.refusal import Refusal

API = "/api/v1/"
CONNECT_SECONDS = 5
TIMEOUT_SECONDS = 30
MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_REPLY_BYTES = 32 * 1024 * 1024
REFUSED = 422
RECORD_ONLY_HEADER = "Interverse-Record-Only"

# Stricter than urlsplit, so that the host that is checked is the one that is called.
_SERVER_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:[1-9]\d{0,4})?(/[\w./~%-]*)?", re.ASCII | re.IGNORECASE)


class TokenRefused(Unavailable):
    pass


class NotPermitted(Refusal):
    """The token works, but only for sending records. Trying again later would change nothing."""


class OlderServer(Refusal):
    def __init__(self, server: str, lacks: str) -> None:
        super().__init__(
            f"{server} runs an older Interverse, which does not know {lacks}. Nothing was changed. "
            "Upgrade the server, then try again."
        )


class Throttled(Unavailable):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class TooLarge(Unavailable):
    pass


def check_server_url(server: str) -> None:
    try:
        is_url = _SERVER_URL.fullmatch(server) and urlsplit(server).port != 0
    except ValueError:
        is_url = False
    if not is_url:
        raise Unavailable(
            "The server's address must be like https://reviews.example.com, with no login or query in it."
        )
    if urlsplit(server).scheme == "http" and not _is_loopback(server):
        raise Unavailable(f"{server} is plain HTTP, over which a token is never sent except to loopback. Use https.")


def request(server: str, token: str, operation: str, body: Record) -> Record:
    check_server_url(server)
    if not (token.isascii() and token.isprintable()):
        raise TokenRefused(f"The token for {server} holds characters that no token has. Copy it again.")
    if len(data := json.dumps(body).encode()) > MAX_BODY_BYTES:
        raise TooLarge(f"It is larger than the server's limit of {MAX_BODY_BYTES:,} bytes.")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    # A proxy would see a request to loopback in plain text.
    opener = build_opener(_NoRedirects(), _Https(), ProxyHandler({} if _is_loopback(server) else None))
    try:
        with opener.open(Request(server + API + operation, data, headers), timeout=TIMEOUT_SECONDS) as reply:
            answer = _read(reply)
    except HTTPError as error:
        with error:
            raise _refusal(server, error, token, operation, body) from None
    except (OSError, HTTPException, ValueError) as error:
        why = _quoted(getattr(error, "reason", error), token)
        raise Unreachable(f"{server} cannot be reached: {why}.") from None
    if answer.get("interverse") != 1:
        raise Unavailable(f"{server} answered, but not as an Interverse server does. Check the address.")
    return answer


def _refusal(server: str, error: HTTPError, token: str, operation: str, body: Record) -> Refusal:
    try:
        said = _quoted(fastjson.as_text(_read(error).get("error")), token)
    except (OSError, HTTPException):
        said = ""
    if error.code == REFUSED and said:
        return Refusal(f"{said}.")
    if RECORD_ONLY_HEADER in error.headers:
        return NotPermitted(f"{said}.")
    if error.code == 404 and said.startswith("The operation must be one of"):
        return OlderServer(server, f"`{operation}`")
    if error.code == 400 and said.startswith("action must be one of"):
        return OlderServer(server, f"the action `{body.get('action')}`")
    if 300 <= error.code < 400:
        target = _quoted(error.headers.get("Location"), token)
        return Unavailable(f"{server} redirects to {target}. A token is never sent across a redirect.")
    message = f"{server} answered {error.code}: {said or _quoted(error.reason, token)}."
    if error.code in (401, 403) or "WWW-Authenticate" in error.headers:
        advice = f"Set INTERVERSE_TOKEN to a token that it takes, and run `install --project DIR --server {server}`."
        return TokenRefused(f"{message} {advice}")
    if error.code == 429:
        wait = error.headers.get("Retry-After", "")
        return Throttled(message, float(wait) if wait.isdecimal() else 1)
    return TooLarge(message) if error.code == 413 else Unavailable(message)


def _quoted(said: object, token: str) -> str:
    """A proxy's error page may repeat the request's headers."""
    return str(said).replace(token, "[token]").rstrip(".")


def _read(reply: Any) -> Record:
    try:
        return fastjson.as_dict(fastjson.loads(reply.read(MAX_REPLY_BYTES)))
    except ValueError:
        return {}


def _is_loopback(server: str) -> bool:
    host = urlsplit(server).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, req: Request, fp: IO[bytes], code: int, msg: str, headers: Message, newurl: str) -> None:
        return None


class _Connection(HTTPSConnection):
    """Off the VPN a server is silent. That should show sooner than a busy server's time runs out."""

    def connect(self) -> None:
        self.timeout = CONNECT_SECONDS
        super().connect()
        self.sock.settimeout(TIMEOUT_SECONDS)


class _Https(HTTPSHandler):
    def https_open(self, req: Request) -> HTTPResponse:
        return self.do_open(_Connection, req)
