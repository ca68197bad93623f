from typing import Any

from django.core.management.base import CommandParser

from evidence.models import Fate
from interverse_site.cli import markdown
from interverse_site.cli.list_command import ListCommand, nothing_found
from interverse_site.cli.list_text import finding_table


class Command(ListCommand):
    help = "List the reviewers' findings, newest first, with what became of each."
    operation = "findings"

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--fate", type=str.lower, choices=Fate.values, help="only findings with this fate")
        formats = parser.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true", help="print JSON, with each finding's detail")
        formats.add_argument("--markdown", action="store_true", help="print Markdown, for a summary or a comment")

    def handle(self, *args: Any, **options: Any) -> None:
        findings, left_out = self.fetch(options)
        if options["json"]:
            self.print_json({"findings": findings, "more": bool(left_out)})
            return
        if not findings:
            self.say(nothing_found("finding", options))
        elif options["markdown"]:
            self.stdout.write("\n".join(["### Findings", "", *markdown.table(*finding_table(findings))]))
        else:
            self.print_table(*finding_table(findings))
        if left_out:
            self.say_all(["", left_out])
