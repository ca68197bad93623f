"""A command that lists its `arguments`, finds what was given in `self.options`, and answers in the format asked for."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from interverse_site.cli.pages import Block, Item, as_markdown
from signals.base.home import VERSION
from signals.base.refusal import Refusal
from signals.base.text import printable

if TYPE_CHECKING:
    from rich.console import Console

LINE_LIMIT = 4000
PIPED_WIDTH = 200
Argument = Callable[[Any], object]  # adds itself to a parser, or to a group


def option(*names: str, **details: Any) -> Argument:
    return methodcaller("add_argument", *names, **details)


def flag(name: str, help: str) -> Argument:
    return option(name, action="store_true", help=help)


def one_of(*arguments: Argument) -> Argument:
    def add_group(parser: CommandParser) -> None:
        group = parser.add_mutually_exclusive_group()
        for add in arguments:
            add(group)

    return add_group


JSON = flag("--json", "print JSON")
MARKDOWN = flag("--markdown", "print Markdown, for a summary or a comment")


class SiteCommand(BaseCommand):
    arguments: Sequence[Argument] = ()
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--force-color", "--no-color", "--pythonpath", "--settings", "--traceback", "--verbosity", "--version")
    }

    def add_arguments(self, parser: CommandParser) -> None:
        for add in self.arguments:
            add(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.options = Namespace(**{"json": False, "markdown": False, "all": False} | options)
        self.run()

    def run(self) -> None:
        raise NotImplementedError

    def show(self, answer: object, page: Iterable[Block]) -> None:
        """The answer with --json, and otherwise the page."""
        if self.options.json:
            self.stdout.write(json.dumps(answer, indent=2, allow_nan=False))
        elif self.options.markdown:
            self.stdout.write(as_markdown(page))
        else:
            self.print_page(page)

    def print_page(self, page: Iterable[Block]) -> None:
        for block in page:
            if isinstance(block, list):
                self._print_table(block)
            else:
                self.say(f"  - {block}" if isinstance(block, Item) else block)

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

    def warn(self, line: str) -> None:
        self.stderr.write(f"Warning: {printable(line, LINE_LIMIT)}", style_func=self.style.WARNING)

    def _print_table(self, rows: list[dict[str, Any]]) -> None:
        from rich import box
        from rich.table import Column, Table

        columns = [Column(header, overflow="fold") for header in rows[0]]
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*(printable(str(cell)) for cell in row.values()))
        console = self.console()
        with console.capture() as drawn:
            console.print(table)
        for line in drawn.get().splitlines():
            self.stdout.write(line.rstrip())

    def console(self, *, stderr: bool = False) -> "Console":
        from rich.console import Console

        stream: Any = (self.stderr if stderr else self.stdout)._out
        width = None if stream.isatty() else PIPED_WIDTH
        return Console(file=stream, markup=False, emoji=False, highlight=False, width=width)
