"""What `runs` and `findings` share: their options, and fetching a list a page at a time."""

from __future__ import annotations

import os
from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandParser

from evidence.listing import MAX_PAGE
from evidence.session_ids import is_session_id
from hooks.api.backend import Backend
from interverse_site.cli.project_command import ProjectCommand, add_period_options

DEFAULT_LIMIT = 50


class ListCommand(ProjectCommand):
    operation: str  # also the key of the list in the answer

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", nargs="?", metavar="AGENT", help="only this reviewer")
        parser.add_argument("--session", metavar="ID", help="only this session; the start of its id is enough")
        parser.add_argument("--review", type=_review, metavar="ID", help="only this review, or `last`")
        add_period_options(parser)
        parser.add_argument(
            "--limit",
            type=_limit,
            default=DEFAULT_LIMIT,
            metavar="N",
            help=f"the newest N (default: {DEFAULT_LIMIT}); 0 for no limit",
        )
        self.add_project_option(parser, with_all=True)

    def fetch(self, options: dict[str, Any]) -> tuple[list[Any], str]:
        """The rows, and a sentence if the limit left some out."""
        backend = self.place_to_report_on(options["project"], everything=options["all"]).backend
        asked = {name: options.get(name) for name in ("agent", "session", "days", "source", "fate")}
        if options["review"] == "last":
            asked |= {"last_review": True, "current_session": current_session()}
        else:
            asked["review"] = options["review"]
        rows, has_more = fetch_list(backend, self.operation, options["limit"], **asked)
        return rows, f"These are the newest {len(rows):,}. `--limit 0` lists them all." if has_more else ""


def fetch_list(backend: Backend, operation: str, limit: int, **asked: object) -> tuple[list[Any], bool]:
    """The rows, and whether there are more. A limit of 0 is none."""
    rows: list[Any] = []
    after = None
    while True:
        size = min(limit - len(rows), MAX_PAGE) if limit else MAX_PAGE
        page = backend.call(operation, limit=size, after=after, **asked)
        rows += page[operation]
        after = page["next"]
        if after is None or len(rows) == limit:
            return rows, after is not None


def nothing_found(noun: str, options: dict[str, Any]) -> str:
    """Says what an empty list was narrowed to, and how to widen it."""
    wanted = f"{noun} of {options['agent']}" if options["agent"] else noun
    if any(options.get(name) for name in ("session", "review", "days", "source", "fate")):
        wanted += " that fits those options"
    if options["agent"]:
        return f"No {wanted} is recorded here. `quality` lists the reviewers."
    if options["all"]:
        return f"No {wanted} is recorded."
    return f"No {wanted} is recorded here. `--all` looks in every project."


def current_session() -> str | None:
    """The session of Claude Code in which this command runs."""
    session = os.environ.get("CLAUDE_CODE_SESSION_ID")
    return session if is_session_id(session) else None


def _limit(given: str) -> int:
    if not given.isdecimal():
        raise ArgumentTypeError("must be a whole number, or 0 for no limit")
    return int(given)


def _review(given: str) -> int | str:
    if given.lower() == "last":
        return "last"
    if not given.isdecimal():
        raise ArgumentTypeError("must be a review's number, as `runs` shows it, or `last`")
    return int(given)
