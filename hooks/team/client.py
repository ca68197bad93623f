"""One request to the team's server. A token goes over HTTPS or to this machine, and never across a redirect."""

import ipaddress
import json
import re
import time
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import httpx2

from evidence.wire.fields import Record
from hooks.api.backend import Unavailable, Unreachable
from signals.base import fastjson
from signals.base.refusal import Refusal

# Each side gives its level. Version 0.2 gives 2, and version 0.1 none.
LEVEL = 3
# Off the VPN a server is silent. That should show sooner than a busy server's time runs out.
TIMEOUT = httpx2.Timeout(30, connect=5)
MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_REPLY_BYTES = 32 * 1024 * 1024
THROTTLED_TRIES, LONGEST_WAIT_SECONDS = 5, 5
REFUSED = 422
RECORD_ONLY_HEADER = "Interverse-Record-Only"

# Stricter than a URL parser, so that the host that is checked is the one that is called.
_SERVER_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(?::([1-9]\d{0,4}))?(?:/[\w./~%-]*)?", re.ASCII | re.I)


class TokenRefused(Unavailable):
    pass


class NotPermitted(Refusal):
    """The token works, but only for sending records. Trying again later would change nothing."""


class OlderServer(Unavailable):
    pass


class TooLarge(Unavailable):
    pass


def check_server_url(server: str) -> None:
    if not (parts := _SERVER_URL.fullmatch(server)) or int(parts[2] or 0) > 65535:
        raise Unavailable("The server's address must be like https://reviews.example.com, with no login or query.")
    if server.lower().startswith("http:") and not _is_loopback(parts[1].strip("[]").lower()):
        raise Unavailable(f"{server} is plain HTTP, over which a token is never sent except to loopback. Use https.")


def request(server: str, token: str, operation: str, body: Record) -> Record:
    """A short wait that the server asks for is kept."""
    check_server_url(server)
    if not (token.isascii() and token.isprintable()):
        raise TokenRefused(f"The token for {server} holds characters that no token has. Copy it again.")
    if len(data := json.dumps(body | {"level": LEVEL}).encode()) > MAX_BODY_BYTES:
        raise TooLarge(f"It is larger than the server's limit of {MAX_BODY_BYTES:,} bytes.")
    for tries_left in reversed(range(THROTTLED_TRIES)):
        try:
            reply, answer = _post(httpx2.URL(f"{server}/api/v1/{operation}"), token, data)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
            raise Unreachable(f"{server} cannot be reached: {_quoted(error, token)}.") from None
        wait = int(asked) if (asked := reply.headers.get("Retry-After", "")).isdecimal() else 1
        if reply.status_code != 429 or wait > LONGEST_WAIT_SECONDS or not tries_left:
            break
        time.sleep(wait)
    if not reply.is_success:
        raise _refusal(server, reply, _quoted(fastjson.as_text(answer.get("error")), token), token)
    if answer.pop("interverse", None) != 1:
        raise Unavailable(f"{server} answered, but not as an Interverse server does. Check the address.")
    if answer.pop("level", 0) < LEVEL:
        raise OlderServer(f"{server} runs an older Interverse, and must be upgraded.")
    return answer


def _post(url: httpx2.URL, token: str, data: bytes) -> tuple[httpx2.Response, Record]:
    # A proxy would see a request to loopback in plain text.
    proxy = None if _is_loopback(url.host) or proxy_bypass(url.host) else getproxies().get("https")
    proxy = f"http://{proxy}" if proxy and "://" not in proxy else proxy
    transport = httpx2.HTTPTransport(proxy=proxy, verify=url.scheme != "http")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Accept-Encoding": "identity"}
    received = bytearray()
    with (
        httpx2.Client(transport=transport, timeout=TIMEOUT, follow_redirects=False) as client,
        client.stream("POST", url, content=data, headers=headers) as reply,
    ):
        for chunk in reply.iter_raw():
            received += chunk
            if len(received) > MAX_REPLY_BYTES:
                raise ValueError(f"its answer is larger than the limit of {MAX_REPLY_BYTES:,} bytes")
    with suppress(ValueError):
        return reply, fastjson.as_dict(fastjson.loads(bytes(received)))
    return reply, {}


def _refusal(server: str, reply: httpx2.Response, said: str, token: str) -> Refusal:
    if reply.status_code == REFUSED and said:
        return Refusal(f"{said}.")
    if RECORD_ONLY_HEADER in reply.headers:
        return NotPermitted(f"{said}.")
    if reply.is_redirect:
        target = _quoted(reply.headers.get("Location"), token)
        return Unavailable(f"{server} redirects to {target}. A token is never sent across a redirect.")
    message = f"{server} answered {reply.status_code}: {said or _quoted(reply.reason_phrase, token)}."
    if reply.status_code in (401, 403) or "WWW-Authenticate" in reply.headers:
        advice = f"Set INTERVERSE_TOKEN to a token that it takes, and run `install --project DIR --server {server}`."
        return TokenRefused(f"{message} {advice}")
    return TooLarge(message) if reply.status_code == 413 else Unavailable(message)


def _quoted(said: object, token: str) -> str:
    """A proxy's error page may repeat the request's headers."""
    return str(said).replace(token, "[token]").rstrip(".")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
