"""The base of every Interverse command: refusals without a traceback, `--json`, and safe terminal output."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from signals.base.home import VERSION
from signals.base.refusal import Refusal
from signals.base.text import printable

if TYPE_CHECKING:
    from rich.console import Console

LINE_LIMIT = 4000
PIPED_WIDTH = 200


class InterverseCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--force-color", "--no-color", "--pythonpath", "--settings", "--traceback", "--verbosity", "--version")
    }

    def get_version(self) -> str:
        return VERSION

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (Refusal, TimeoutError) as refusal:
            raise CommandError(printable(str(refusal), LINE_LIMIT)) from refusal

    def say(self, line: str = "") -> None:
        """Print one line, keeping its indent. Whatever it quotes reaches the terminal as plain text."""
        self.stdout.write(" " * (len(line) - len(line.lstrip(" "))) + printable(line, LINE_LIMIT))

    def say_all(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.say(line)

    def warn(self, line: str) -> None:
        self.stderr.write(f"Warning: {printable(line, LINE_LIMIT)}", style_func=self.style.WARNING)

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, indent=2, allow_nan=False))

    def print_table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        from rich.box import SIMPLE_HEAD
        from rich.table import Column, Table

        table = Table(*(Column(h, overflow="fold") for h in headers), box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*(printable(str(cell)) for cell in row))
        console = self.console()
        with console.capture() as drawn:
            console.print(table)
        for line in drawn.get().splitlines():
            self.stdout.write(line.rstrip())

    def console(self, *, stderr: bool = False) -> Console:
        from rich.console import Console

        stream: Any = (self.stderr if stderr else self.stdout)._out
        width = None if stream.isatty() else PIPED_WIDTH
        return Console(file=stream, markup=False, emoji=False, highlight=False, width=width)


def add_json_option(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
