from typing import Any

from django.core.management.base import CommandParser

from evidence.listing import MAX_PAGE, SEVERITIES
from evidence.models import Fate
from interverse_site.cli.lists import (
    ListCommand,
    fetch_list,
    finding_table,
    left_out,
    nothing_found,
    runs_not_told,
    some_of,
)
from interverse_site.cli.pages import Block, Heading, add_format_options, print_page


class Command(ListCommand):
    help = "List the reviewers' findings, newest first, with what became of each. JSON has their details too."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        some: dict[str, Any] = {"action": "extend", "metavar": "LIST"}
        parser.add_argument("--fate", type=some_of(Fate.values), help="only these fates, such as left,open", **some)
        parser.add_argument("--severity", type=some_of(SEVERITIES), help="only these, such as P0,P1", **some)
        parser.add_argument("--caught-later", action="store_true", help="only those that a local review had missed")
        add_format_options(parser)

    def handle(self, *args: Any, markdown: bool, **options: Any) -> None:
        backend, asked = self.query(options)
        which = {name: options[name] for name in ("fate", "severity", "caught_later")}
        findings, has_more = fetch_list(backend, "findings", options["limit"], **which, **asked)
        if options["json"]:
            self.print_json({"findings": findings, "more": has_more})
            return
        page: list[Block] = [Heading("Findings")] if markdown else []
        if markdown or not findings:
            page += runs_not_told(fetch_list(backend, "runs", MAX_PAGE, **asked)[0])
        page.append(finding_table(findings) if findings else nothing_found("finding", options))
        print_page(self, [*page, *left_out(findings, has_more)], markdown=markdown)
