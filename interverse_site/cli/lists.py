"""What `runs` and `findings` share: their options, fetching a list a page at a time, and its table."""

import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Sequence

from evidence.listing import MAX_PAGE
from evidence.session_ids import is_session_id
from evidence.wire.fields import Record
from interverse_site.cli.command import option
from interverse_site.cli.pages import UNKNOWN, Link, Table
from interverse_site.cli.project_command import ALL, DAYS, PROJECT, SOURCE, ProjectCommand
from signals.base.text import printable

FILTERS = ("session", "review", "days", "source", "fate", "severity", "caught_later")
SHOWN_QUOTE = 80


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


class ListCommand(ProjectCommand):
    arguments = [
        option("agent", nargs="?", metavar="AGENT", help="only this reviewer"),
        option("--session", metavar="ID", help="only this session; the start of its id is enough"),
        option("--review", type=_review, metavar="ID", help="only this review, or `last`"),
        DAYS,
        SOURCE,
        option("--limit", type=_limit, default=50, metavar="N", help="the newest N (default: 50); 0 for no limit"),
        PROJECT,
        ALL,
    ]

    def fetch(self, operation: str, limit: int) -> tuple[list[Record], bool]:
        """The rows, and whether there are more. A limit of 0 is none."""
        asked = {name: vars(self.options).get(name) for name in ("agent", *FILTERS)}
        if self.options.review == "last":
            asked |= {"review": None, "last_review": True, "current_session": current_session()}
        rows: list[Record] = []
        while True:
            size = min(limit - len(rows), MAX_PAGE) if limit else MAX_PAGE
            page = self.backend.call(operation, limit=size, **asked)
            rows += page[operation]
            asked["after"] = page["next"]
            if page["next"] is None or len(rows) == limit:
                return rows, page["next"] is not None

    def left_out(self, has_more: bool) -> list[str]:
        return [f"These are the newest {self.options.limit:,}. `--limit 0` lists them all."] if has_more else []

    def nothing_found(self, noun: str) -> str:
        """Says what an empty list was narrowed to, and how to widen it."""
        wanted = f"{noun} of {self.options.agent}" if self.options.agent else noun
        if any(map(vars(self.options).get, FILTERS)):
            wanted += " that fits those options"
        if self.options.agent:
            return f"No {wanted} is recorded here. `quality` lists the reviewers."
        if self.options.all:
            return f"No {wanted} is recorded."
        return f"No {wanted} is recorded here. `--all` looks in every project."


def current_session() -> str | None:
    """The session of Claude Code in which this command runs."""
    session = os.environ.get("CLAUDE_CODE_SESSION_ID")
    return session if is_session_id(session) else None


def table_of(rows: Sequence[Record], cells: Callable[[Record], Record]) -> Table:
    if len({row["project"] for row in rows}) < 2:
        return list(map(cells, rows))
    return [{"Project": row["project"]} | cells(row) for row in rows]


def finding_cells(finding: Record) -> Record:
    fate = f"{finding['fate']} ({finding['fate_basis']})" if finding["fate_basis"] else finding["fate"]
    if finding["mark"] == "useful":
        fate += ", marked useful"
    if finding["caught_later"]:
        fate += f", missed by review {finding['missed_by']}"
    evidence = finding["fate_evidence"] or {}
    quote = f'"{printable(evidence["quote"], SHOWN_QUOTE)}"' if evidence.get("quote") else ""
    return {
        "Id": Link(str(finding["id"]), finding["url"] or ""),
        "Date": finding["ts"][:10],
        "Reviewer": finding["agent"],
        "Severity": finding["severity"],
        "Finding": finding["title"],
        "Where": place_of(finding["file"], finding["line"]),
        "Fate": fate,
        "Evidence": quote or evidence.get("file") or "",
    }


def outcome_of(run: Record) -> str:
    if run["unfinished"]:
        return "unfinished"
    if run["job"] != "review":
        return ""
    if run["finding_count"] is None:
        return UNKNOWN
    serious = (run["p0_count"] or 0) + (run["p1_count"] or 0)
    return f"{run['finding_count']} ({serious} serious)" if serious else str(run["finding_count"])


def short_count(count: int | None) -> str:
    """`950`, `15.7k`, `2.4M`."""
    if count is None:
        return UNKNOWN
    for size, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.99995:
            return f"{count / size:.1f}{suffix}"
    return str(count)


def place_of(file: str, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file


def some_names(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (" and others" if names[most:] else "")
