"""Lists a repository's pull requests and fetches each one whole, through the user's own `gh`, which holds the token."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email import message_from_string
from email.message import Message
from subprocess import CompletedProcess
from time import sleep, time
from typing import Any, Self

from evidence.pulls.answers import PullRequest
from signals.base.fastjson import as_dict, as_list
from signals.base.programs import run_program
from signals.base.refusal import Refusal
from signals.base.text import printable

PULLS_A_QUERY = 10
CALL_SECONDS = 60
LONGEST_WAIT_SECONDS = 120
ATTEMPTS = 3
SECONDARY_WAIT_SECONDS = 60  # what GitHub asks for where it names no time
NOT_SIGNED_IN = 4  # gh's exit code
GO_ON = "What was fetched is stored, and the next run goes on from there."

_POST = "id body url createdAt lastEditedAt author { kind: __typename login }"
_PAGE = "pageInfo { hasNextPage endCursor }"
# Older GitHub Enterprise servers lack these.
_NEWER_FIELDS = ("resolutionReason", "copilotCodeReviewSeverity")

LISTING = """query($owner: String!, $name: String!, $endCursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(first: 100, after: $endCursor, orderBy: {field: UPDATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes { id number state createdAt updatedAt }
    }
  }
}"""


class TooHeavy(Refusal):
    """GitHub gave up on the query. A smaller one may do."""


@dataclass(frozen=True)
class Connection:
    """A list that GitHub gives a page at a time."""

    parent: str
    name: str
    fields: str
    size: int
    inner: Self | None = None
    arguments: str = ""

    def selection(self, size: int | None = None, after: str = "") -> str:
        fields = f"{self.fields} {self.inner.selection()}" if self.inner else self.fields
        return f"{self.name}(first: {size or self.size}{after}{self.arguments}) {{ {_PAGE} nodes {{ {fields} }} }}"

    def next_page(self) -> str:
        page = self.selection(max(self.size, 50), ", after: $endCursor")
        return f"query($id: ID!, $endCursor: String) {{ node(id: $id) {{ ... on {self.parent} {{ {page} }} }} }}"


REPLIES = Connection(
    "PullRequestReviewThread", "comments", f"{_POST} pullRequestReview {{ id }} copilotCodeReviewSeverity", 10
)
_THREAD = "id path line originalLine isResolved isOutdated resolutionReason"
CONNECTIONS = (
    Connection("PullRequest", "reactions", "id createdAt user { login }", 20, arguments=", content: THUMBS_UP"),
    Connection("PullRequest", "reviews", f"{_POST} state", 50),
    Connection("PullRequest", "comments", _POST, 30),
    Connection("PullRequest", "reviewThreads", _THREAD, 30, REPLIES),
)


def details_query(ids: Sequence[str]) -> str:
    lists = " ".join(connection.selection() for connection in CONNECTIONS)
    fields = f"id number state createdAt updatedAt headRefName author {{ kind: __typename login }} {lists}"
    return f"query {{ nodes(ids: {json.dumps(list(ids))}) {{ ... on PullRequest {{ {fields} }} }} }}"


def host_of(origin: str) -> str:
    """Raises Refusal, with the cause, where `gh` cannot be asked about a checkout with that `origin_key`."""
    host, *path = origin.split("/")
    if not host or len(path) != 2:
        raise Refusal(f"{origin} has no origin on GitHub, so it has no pull requests to import.")
    if not shutil.which("gh"):
        raise Refusal("GitHub's `gh` is not on the PATH. Install it, and sign in with `gh auth login`.")
    named = os.environ.get("GH_HOST", "")
    if named.lower().partition(":")[0] == host:
        return named  # with its port, which the key lacks
    # gh would send an enterprise token to whatever host an origin names.
    if host != "github.com" and not _gh("config", "get", "user", "--host", host).stdout.strip():
        raise Refusal(
            f"The origin {origin} is not on GitHub. If {host} is a GitHub Enterprise server, "
            f"sign in with `gh auth login --hostname {host}`, or set GH_HOST."
        )
    return host


def can_ask(origin: str) -> bool:
    """Whether an import would work, as far as can be told with no network."""
    try:
        return _gh("auth", "token", "--hostname", host_of(origin)).returncode == 0
    except Refusal:
        return False


class GitHub:
    """A short rate limit is waited out, and `tell` is told of it."""

    def __init__(self, origin: str, tell: Callable[[str], None]) -> None:
        self.host, self.tell = host_of(origin), tell
        _, self.owner, self.name = origin.split("/")
        self._lacks: tuple[str, ...] = ()
        self._pulls_a_query = PULLS_A_QUERY

    def __str__(self) -> str:
        return f"{self.host}/{self.owner}/{self.name}"

    def listing(self) -> Iterator[list[PullRequest]]:
        """Pages of bare pull requests, the one that changed last first."""
        variables = {"owner": self.owner, "name": self.name}
        while True:
            page = self._ask(LISTING, variables)["repository"]["pullRequests"]
            yield [PullRequest.model_validate(node) for node in page["nodes"] if node]
            if not page["pageInfo"]["hasNextPage"]:
                return
            variables["endCursor"] = page["pageInfo"]["endCursor"]

    def whole(self, ids: Sequence[str]) -> Iterator[PullRequest]:
        """In the order of their ids."""
        done = 0
        while some := ids[done : done + self._pulls_a_query]:
            try:
                nodes = self._ask(details_query(some), {})["nodes"]
            except TooHeavy:
                if len(some) == 1:
                    raise
                self._pulls_a_query = len(some) // 2
                continue
            for node in filter(None, nodes):
                lists = {connection.name: self._to_the_end(node, connection) for connection in CONNECTIONS}
                yield PullRequest.model_validate(node | lists)
            done += len(some)

    def _to_the_end(self, parent: dict[str, Any], connection: Connection) -> list[dict[str, Any]]:
        page = parent[connection.name]
        nodes = list(filter(None, page["nodes"]))
        while page["pageInfo"]["hasNextPage"]:
            variables = {"id": parent["id"], "endCursor": page["pageInfo"]["endCursor"]}
            page = self._ask(connection.next_page(), variables)["node"][connection.name]
            nodes += filter(None, page["nodes"])
        if inner := connection.inner:
            return [node | {inner.name: self._to_the_end(node, inner)} for node in nodes]
        return nodes

    def _ask(self, query: str, variables: dict[str, str], attempt: int = 1) -> dict[str, Any]:
        """The answer's `data`. Partial data is never used, since a missing thread would read as a clean review."""
        for field in self._lacks:
            query = query.replace(f" {field}", "")
        status, headers, body = _reply(self.host, {"query": query} | variables)
        errors = [as_dict(error) for error in as_list(body.get("errors"))]
        messages = [str(part["message"]) for part in (body, *errors) if "message" in part]
        problem = printable(" ".join(dict.fromkeys(messages)), 300)
        if status == 429 or "rate limit" in problem.lower():
            self._wait(headers, attempt)
            return self._ask(query, variables, attempt + 1)
        if status == 200 and not errors and body.get("data"):
            return as_dict(body["data"])
        if "doesn't exist on type" in problem and not self._lacks:
            self._lacks = _NEWER_FIELDS
            return self._ask(query, variables)
        refusal, kinds = f"GitHub answered {status}: {problem.rstrip('.')}.", {error.get("type") for error in errors}
        if "doesn't exist on type" in problem:
            raise Refusal(refusal)
        if status >= 500 or (errors and not kinds & {"NOT_FOUND", "FORBIDDEN", "INSUFFICIENT_SCOPES"}):
            raise TooHeavy(f"{refusal} {GO_ON}")
        raise Refusal(f"{refusal} Check that `gh`'s account may read this repository's pull requests.")

    def _wait(self, headers: Message, attempt: int) -> None:
        seconds: float = SECONDARY_WAIT_SECONDS
        if (after := headers.get("retry-after", "")).isdecimal():
            seconds = int(after)
        elif headers["x-ratelimit-remaining"] == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
            seconds = max(int(reset) - time(), 0) + 1
        if seconds > LONGEST_WAIT_SECONDS or attempt == ATTEMPTS:
            until = datetime.fromtimestamp(time() + seconds, UTC)
            raise Refusal(f"GitHub's rate limit is reached, until {until:%H:%M} UTC. {GO_ON}")
        self.tell(f"GitHub's rate limit is reached. Waiting {seconds:.0f} seconds.")
        sleep(seconds)


def _reply(host: str, fields: dict[str, str]) -> tuple[int, Message, dict[str, Any]]:
    """Its status, headers and body."""
    options = [f"--raw-field={name}={value}" for name, value in fields.items()]
    done = _gh("api", "graphql", "--include", "--hostname", host, *options)
    first, _, rest = done.stdout.partition("\n")
    status = int(first.split()[1]) if first.startswith("HTTP/") else 0
    if done.returncode == NOT_SIGNED_IN or status == 401:
        raise Refusal(f"`gh` is not signed in to {host}. Run `gh auth login --hostname {host}`, or set GH_TOKEN.")
    if not status:
        raise Refusal(f"`gh` could not reach {host}: {printable(done.stderr, 200)}. {GO_ON}")
    head, _, text = rest.partition("\n\n")
    try:
        body = as_dict(json.loads(text))
    except ValueError:
        body = {"message": "its answer is not JSON"}
    return status, message_from_string(head), body


def _gh(*arguments: str) -> CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if name not in ("GH_FORCE_TTY", "CLICOLOR_FORCE")}
    try:
        return run_program(["gh", *arguments], env | {"GH_NO_UPDATE_NOTIFIER": "1"}, CALL_SECONDS)
    except TimeoutError:
        raise Refusal(f"`gh` gave no answer within {CALL_SECONDS} seconds. {GO_ON}") from None
