from typing import Any

from django.core.management.base import CommandParser

from evidence.listing import MAX_PAGE
from evidence.models import Fate
from interverse_site.cli.lists import ListCommand, fetch_list, finding_table, left_out, nothing_found, runs_not_told
from interverse_site.cli.pages import Block, Heading, add_format_options, print_page


class Command(ListCommand):
    help = "List the reviewers' findings, newest first, with what became of each. JSON has their details too."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--fate", type=str.lower, choices=Fate.values, help="only findings with this fate")
        add_format_options(parser)

    def handle(self, *args: Any, markdown: bool, **options: Any) -> None:
        backend, asked = self.query(options)
        findings, has_more = fetch_list(backend, "findings", options["limit"], fate=options["fate"], **asked)
        if options["json"]:
            self.print_json({"findings": findings, "more": has_more})
            return
        page: list[Block] = [Heading("Findings")] if markdown else []
        if markdown or not findings:
            page += runs_not_told(fetch_list(backend, "runs", MAX_PAGE, **asked)[0])
        page.append(finding_table(findings) if findings else nothing_found("finding", options))
        print_page(self, [*page, *left_out(findings, has_more)], markdown=markdown)
