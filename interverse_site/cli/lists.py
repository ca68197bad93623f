"""What `runs` and `findings` share: their options, fetching a list a page at a time, and its table."""

import os
from argparse import ArgumentTypeError
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from django.core.management.base import CommandParser

from evidence.costs import dollars
from evidence.costs.rates import plain_name
from evidence.listing import MAX_PAGE
from evidence.session_ids import is_session_id
from evidence.wire.fields import Record
from hooks.api.backend import Backend
from interverse_site.cli.pages import UNKNOWN, Link, Table
from interverse_site.cli.project_command import ProjectCommand, add_period_options
from signals.base.text import counted, printable

DEFAULT_LIMIT = 50
SESSION_CHARACTERS = 8
NAMED_REVIEWERS = 10
SHOWN_QUOTE = 80


class ListCommand(ProjectCommand):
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

    def query(self, options: dict[str, Any]) -> tuple[Backend, dict[str, Any]]:
        """Whom to ask, and what for."""
        backend = self.place_to_report_on(options["project"], everything=options["all"]).backend
        asked = {name: options[name] for name in ("agent", "session", "days", "source")}
        if options["review"] == "last":
            return backend, asked | {"last_review": True, "current_session": current_session()}
        return backend, asked | {"review": options["review"]}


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
    if any(options.get(name) for name in ("session", "review", "days", "source", "fate", "severity", "caught_later")):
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


def some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    """The type of an option that takes them with commas between, in any case."""
    known = {choice.lower(): choice for choice in choices}

    def parse(given: str) -> list[str]:
        words = given.lower().replace(",", " ").split()
        if not words or not known.keys() >= set(words):
            raise ArgumentTypeError(f"must be one or more of {', '.join(choices)}, with commas between")
        return [known[word] for word in words]

    return parse


def left_out(rows: Sequence[object], has_more: bool) -> list[str]:
    return [f"These are the newest {len(rows):,}. `--limit 0` lists them all."] if has_more else []


def runs_not_told(runs: Sequence[Record]) -> list[str]:
    """Without these sentences a short list of findings would read as a clean review."""
    unfinished = [run for run in runs if run["unfinished"]]
    unread = [run for run in runs if _outcome(run) == UNKNOWN]
    lines = []
    if unfinished:
        lines.append(
            f"Findings may be missing: {counted(len(unfinished), 'run')} did not finish ({_names(unfinished)})."
        )
    if unread:
        reports = counted(len(unread), "report")
        lines.append(f"Findings may be missing: {reports} could not be read ({_names(unread)}).")
    return lines


def run_table(runs: Sequence[Record]) -> Table:
    headers = ["Started (UTC)", "Session", "Review", "Agent", "Job", "Model", "Tokens", "Cost", "Findings"]
    rows: list[list[object]] = [
        [
            run["started_at"][:16].replace("T", " "),
            run["session"][:SESSION_CHARACTERS],
            run["review"] or "",
            run["agent"],
            run["job"],
            plain_name(run["model"] or "").removeprefix("claude-") or UNKNOWN,
            short_count(run["tokens"]),
            dollars(run["cost_usd"]),
            _outcome(run),
        ]
        for run in runs
    ]
    return _with_projects(headers, rows, [run["project"] for run in runs])


def finding_table(findings: Sequence[Record]) -> Table:
    headers = ["Id", "Date", "Reviewer", "Severity", "Finding", "Where", "Fate", "Evidence"]
    rows: list[list[object]] = [
        [
            Link(str(finding["id"]), finding["url"] or ""),
            finding["ts"][:10],
            finding["agent"],
            finding["severity"],
            finding["title"],
            place_of(finding["file"], finding["line"]),
            _fate(finding),
            _evidence(finding),
        ]
        for finding in findings
    ]
    return _with_projects(headers, rows, [finding["project"] for finding in findings])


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


def _names(runs: Sequence[Record]) -> str:
    names = [name for name, _ in Counter(run["agent"] for run in runs).most_common()]
    return ", ".join(names[:NAMED_REVIEWERS]) + (" and others" if names[NAMED_REVIEWERS:] else "")


def _with_projects(headers: list[str], rows: list[list[object]], projects: list[str]) -> Table:
    if len(set(projects)) < 2:
        return Table(headers, rows)
    return Table(["Project", *headers], [[project, *row] for project, row in zip(projects, rows, strict=True)])


def _outcome(run: Record) -> str:
    if run["unfinished"]:
        return "unfinished"
    if run["job"] != "review":
        return ""
    if run["finding_count"] is None:
        return UNKNOWN
    serious = (run["p0_count"] or 0) + (run["p1_count"] or 0)
    return f"{run['finding_count']} ({serious} serious)" if serious else str(run["finding_count"])


def _fate(finding: Record) -> str:
    parts = [f"{finding['fate']} ({finding['fate_basis']})" if finding["fate_basis"] else finding["fate"]]
    if finding["mark"] == "useful":
        parts.append("marked useful")
    if finding["caught_later"]:
        parts.append(f"missed by review {finding['missed_by']}")
    return ", ".join(parts)


def _evidence(finding: Record) -> str:
    evidence = finding["fate_evidence"] or {}
    quote = f'"{printable(evidence["quote"], SHOWN_QUOTE)}"' if evidence.get("quote") else ""
    return quote or evidence.get("file") or ""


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
