"""Lists a repository's pull requests, and fetches each one whole."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from evidence.pulls.answers import PullRequest
from interverse_site.pulls.gh import Repository, TooHeavy, UnknownField, ask

PULLS_A_QUERY = 10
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


@dataclass(frozen=True)
class Connection:
    """A list that GitHub gives a page at a time."""

    parent: str
    name: str
    fields: str
    size: int
    inner: Connection | None = None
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


class GitHub:
    def __init__(self, repository: Repository, tell: Callable[[str], None]) -> None:
        self.repository, self.tell = repository, tell
        self._lacks: tuple[str, ...] = ()
        self._pulls_a_query = PULLS_A_QUERY

    def listing(self) -> Iterator[list[PullRequest]]:
        """Pages of bare pull requests, the one that changed last first."""
        variables: dict[str, Any] = {"owner": self.repository.owner, "name": self.repository.name}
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

    def _ask(self, query: str, variables: dict[str, Any]) -> dict[str, Any]:
        for field in self._lacks:
            query = query.replace(f" {field}", "")
        try:
            return ask(self.repository.host, query, variables, self.tell)
        except UnknownField:
            if self._lacks:
                raise
        self._lacks = _NEWER_FIELDS
        return self._ask(query, variables)
