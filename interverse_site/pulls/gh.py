"""Asks GitHub's GraphQL API through the user's own `gh`, which holds the token."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.parser import HeaderParser
from time import sleep, time
from typing import Any

from signals.base.fastjson import as_dict, as_list
from signals.base.programs import run_program
from signals.base.refusal import Refusal
from signals.base.text import printable

CALL_SECONDS = 60
LONGEST_WAIT_SECONDS = 120
ATTEMPTS = 3
SECONDARY_WAIT_SECONDS = 60  # what GitHub asks for where it names no time
NOT_SIGNED_IN = 4  # gh's exit code
GO_ON = "What was fetched is stored, and the next run goes on from there."


class UnknownField(Refusal):
    """The server's schema is older than the query."""


class TooHeavy(Refusal):
    """GitHub gave up on the query. A smaller one may do."""


@dataclass(frozen=True)
class Repository:
    host: str
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.host}/{self.owner}/{self.name}"


def repository_of(origin: str) -> Repository:
    """Raises Refusal, with the cause, where `gh` cannot be asked about a checkout with that `origin_key`."""
    host, *path = origin.split("/")
    if not host or len(path) != 2:
        raise Refusal(f"{origin} has no origin on GitHub, so it has no pull requests to import.")
    if not shutil.which("gh"):
        raise Refusal("GitHub's `gh` is not on the PATH. Install it, and sign in with `gh auth login`.")
    named = os.environ.get("GH_HOST", "")
    if named.lower().partition(":")[0] == host:
        host = named  # with its port, which the key lacks
    # gh would send an enterprise token to whatever host an origin names.
    if host not in ("github.com", named) and not _gh("config", "get", "user", "--host", host)[1].strip():
        raise Refusal(
            f"The origin {origin} is not on GitHub. If {host} is a GitHub Enterprise server, "
            f"sign in with `gh auth login --hostname {host}`, or set GH_HOST."
        )
    return Repository(host, *path)


def can_ask(origin: str) -> bool:
    """Whether an import would work, as far as can be told with no network."""
    try:
        return _gh("auth", "token", "--hostname", repository_of(origin).host)[0] == 0
    except Refusal:
        return False


def ask(host: str, query: str, variables: dict[str, Any], tell: Callable[[str], None]) -> dict[str, Any]:
    """The answer's `data`. A short rate limit is waited out, and `tell` is told of it."""
    command = ["api", "graphql", "--include", "--hostname", host, "--raw-field", f"query={query}"]
    for name, value in variables.items():
        if isinstance(value, int):
            command += ["--field", f"{name}={value}"]
        elif value is not None:
            command += ["--raw-field", f"{name}={value}"]
    for attempt in range(1, ATTEMPTS + 1):
        reply = _Reply.of(host, *_gh(*command))
        seconds = reply.seconds_to_wait()
        if seconds is None:
            break
        if seconds > LONGEST_WAIT_SECONDS or attempt == ATTEMPTS:
            until = datetime.fromtimestamp(time() + seconds, UTC)
            raise Refusal(f"GitHub's rate limit is reached, until {until:%H:%M} UTC. {GO_ON}")
        tell(f"GitHub's rate limit is reached. Waiting {seconds:.0f} seconds.")
        sleep(seconds)
    return reply.data()


def _gh(*arguments: str) -> tuple[int, str, str]:
    env = {name: value for name, value in os.environ.items() if name not in ("GH_FORCE_TTY", "CLICOLOR_FORCE")}
    try:
        done = run_program(["gh", *arguments], env | {"GH_NO_UPDATE_NOTIFIER": "1"}, CALL_SECONDS)
    except TimeoutError:
        raise Refusal(f"`gh` gave no answer within {CALL_SECONDS} seconds. {GO_ON}") from None
    return done.returncode, done.stdout, done.stderr


@dataclass(frozen=True)
class _Reply:
    status: int
    headers: dict[str, str]
    body: dict[str, Any]

    @classmethod
    def of(cls, host: str, exit_code: int, output: str, errors: str) -> _Reply:
        first, _, rest = output.partition("\n")
        status = first.split()[1] if first.startswith("HTTP/") else ""
        if exit_code == NOT_SIGNED_IN or status == "401":
            raise Refusal(f"`gh` is not signed in to {host}. Run `gh auth login --hostname {host}`, or set GH_TOKEN.")
        if not status:
            raise Refusal(f"`gh` could not reach {host}: {printable(errors, 200)}. {GO_ON}")
        head, _, text = rest.partition("\n\n")
        try:
            body = as_dict(json.loads(text))
        except ValueError:
            body = {"message": "its answer is not JSON"}
        return cls(int(status), {name.lower(): value for name, value in HeaderParser().parsestr(head).items()}, body)

    @property
    def errors(self) -> list[dict[str, Any]]:
        return [as_dict(error) for error in as_list(self.body.get("errors"))]

    @property
    def problem(self) -> str:
        messages = [str(part["message"]) for part in (self.body, *self.errors) if "message" in part]
        return printable(" ".join(dict.fromkeys(messages)), 300)

    def seconds_to_wait(self) -> float | None:
        """None unless a rate limit refused the query."""
        if self.status != 429 and "rate limit" not in self.problem.lower():
            return None
        if (after := self.headers.get("retry-after", "")).isdecimal():
            return int(after)
        reset = self.headers.get("x-ratelimit-reset", "")
        if self.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - time(), 0) + 1
        return SECONDARY_WAIT_SECONDS

    def data(self) -> dict[str, Any]:
        """Partial data is never used, since a missing thread would read as a clean review."""
        if self.status == 200 and not self.errors and self.body.get("data"):
            return as_dict(self.body["data"])
        kinds = {error.get("type") for error in self.errors}
        refusal = f"GitHub answered {self.status}: {self.problem.rstrip('.')}."
        if "doesn't exist on type" in self.problem:
            raise UnknownField(refusal)
        if self.status >= 500 or (self.errors and not kinds & {"NOT_FOUND", "FORBIDDEN", "INSUFFICIENT_SCOPES"}):
            raise TooHeavy(f"{refusal} {GO_ON}")
        raise Refusal(f"{refusal} Check that `gh`'s account may read this repository's pull requests.")
