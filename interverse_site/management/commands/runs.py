from typing import Any

from django.core.management.base import CommandParser

from evidence.costs import LIST_PRICE_NOTE
from interverse_site.cli.lists import ListCommand, fetch_list, left_out, nothing_found, run_table
from interverse_site.cli.pages import print_page
from signals.base.command import add_json_option


class Command(ListCommand):
    help = "List the agents' runs, newest first, with their job, model, cost and number of findings."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_json_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        backend, asked = self.query(options)
        runs, has_more = fetch_list(backend, "runs", options["limit"], **asked)
        if options["json"]:
            self.print_json({"runs": runs, "more": has_more})
        elif runs:
            print_page(self, [run_table(runs), "", LIST_PRICE_NOTE, *left_out(runs, has_more)])
        else:
            self.say(nothing_found("run", options))
