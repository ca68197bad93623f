"""A pull request as GitHub's GraphQL API gives it, with each connection as a list. Null reads as the default."""

from datetime import datetime

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from evidence.wire.fields import Checked


class Node(Checked):
    model_config = ConfigDict(alias_generator=to_camel)

    id: str = ""


class Author(Node):
    kind: str = ""  # GraphQL's `__typename`
    login: str = ""


class Post(Node):
    """A review, a comment in a thread, or a comment on the pull request itself."""

    author: Author = Author()  # a deleted account is null
    body: str = ""
    url: str = ""
    created_at: datetime | None = None
    last_edited_at: datetime | None = None
    state: str = ""  # of a review
    pull_request_review: Node = Node()
    copilot_code_review_severity: str = ""


class Thread(Node):
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    is_resolved: bool = False
    is_outdated: bool = False
    resolution_reason: str = ""
    comments: list[Post] = []


class Reaction(Node):
    user: Author = Author()
    created_at: datetime | None = None


class PullRequest(Node):
    number: int
    state: str = "OPEN"
    created_at: datetime
    updated_at: datetime
    head_ref_name: str = ""
    author: Author = Author()
    reactions: list[Reaction] = []  # thumbs up
    reviews: list[Post] = []
    comments: list[Post] = []
    review_threads: list[Thread] = []
