from typing import Any

from django.core.management.base import CommandParser

from evidence.costs import LIST_PRICE_NOTE
from interverse_site.cli.list_command import ListCommand, nothing_found
from interverse_site.cli.list_text import run_table
from signals.base.command import add_json_option


class Command(ListCommand):
    help = "List the agents' runs, newest first, with their job, model, cost and number of findings."
    operation = "runs"

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_json_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        runs, left_out = self.fetch(options)
        if options["json"]:
            self.print_json({"runs": runs, "more": bool(left_out)})
        elif runs:
            self.print_table(*run_table(runs))
            self.say_all(["", f"{LIST_PRICE_NOTE} {left_out}"])
        else:
            self.say(nothing_found("run", options))
