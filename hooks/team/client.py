"""One request to the team's server. A token goes over HTTPS or to this machine, and never across a redirect."""

from __future__ import annotations

import ipaddress
import json
from email.message import Message
from http.client import HTTPException
from typing import IO, Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from evidence.fields import Record
from hooks.backends import Unavailable
from signals import fastjson
from signals.refusal import Refusal

API = "/api/v1/"
TIMEOUT_SECONDS = 30
MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_REPLY_BYTES = 32 * 1024 * 1024
REFUSED = 422


class TokenRefused(Unavailable):
    pass


class Throttled(Unavailable):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class TooLarge(Unavailable):
    pass


def check_server_url(server: str) -> None:
    try:
        parts = urlsplit(server)
        is_url = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or parts.username or parts.query or parts.fragment:
        raise Unavailable(
            "The server's address must be like https://reviews.example.com, with no login or query in it."
        )
    if parts.scheme == "http" and not _is_loopback(server):
        raise Unavailable(f"{server} is plain HTTP, over which a token is never sent except to loopback. Use https.")


def request(server: str, token: str, operation: str, body: Record) -> Record:
    check_server_url(server)
    if not (token.isascii() and token.isprintable()):
        raise TokenRefused(f"The token for {server} holds characters that no token has. Copy it again.")
    if len(data := json.dumps(body).encode()) > MAX_BODY_BYTES:
        raise TooLarge(f"It is larger than the server's limit of {MAX_BODY_BYTES:,} bytes.")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    # A proxy would see a request to loopback in plain text.
    opener = build_opener(_NoRedirects(), ProxyHandler({} if _is_loopback(server) else None))
    try:
        with opener.open(Request(server + API + operation, data, headers), timeout=TIMEOUT_SECONDS) as reply:
            answer = _read(reply)
    except HTTPError as error:
        with error:
            raise _refusal(server, error) from None
    except (OSError, HTTPException, ValueError) as error:
        raise Unavailable(f"{server} cannot be reached: {getattr(error, 'reason', error)}") from None
    if answer.get("interverse") != 1:
        raise Unavailable(f"{server} answered, but not as an Interverse server does. Check the address.")
    return answer


def _refusal(server: str, error: HTTPError) -> Refusal:
    try:
        said = fastjson.as_text(_read(error).get("error"))
    except (OSError, HTTPException):
        said = ""
    if error.code == REFUSED and said:
        return Refusal(said)
    if 300 <= error.code < 400:
        return Unavailable(
            f"{server} redirects to {error.headers.get('Location')}. A token is never sent across a redirect."
        )
    message = f"{server} answered {error.code}: {said or error.reason}"
    if error.code == 429:
        wait = error.headers.get("Retry-After", "")
        return Throttled(message, float(wait) if wait.isdecimal() else 1)
    return {401: TokenRefused, 403: TokenRefused, 413: TooLarge}.get(error.code, Unavailable)(message)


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
