"""Lists `statusline` in the help. The entry point answers it before Django starts."""

from typing import Any

from django.core.management.base import CommandParser

from hooks.line import run_statusline
from signals.base.command import InterverseCommand


class Command(InterverseCommand):
    help = "Print the Claude Code status line for the payload on stdin. `install` wires it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--after", metavar="COMMAND", default="", help="run this status line and append to it")

    def handle(self, *args: Any, **options: Any) -> None:
        run_statusline(["--after", options["after"]])
