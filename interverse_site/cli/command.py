"""A command that lists its `arguments`, finds what was given in `self.options`, and answers in the format asked for."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from operator import methodcaller
from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.pages import Block, Item, as_markdown
from signals.base.command import InterverseCommand, add_json_option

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


JSON: Argument = add_json_option
MARKDOWN = flag("--markdown", "print Markdown, for a summary or a comment")


class SiteCommand(InterverseCommand):
    arguments: Sequence[Argument] = ()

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
            self.print_json(answer)
        elif self.options.markdown:
            self.stdout.write(as_markdown(page))
        else:
            self.print_page(page)

    def print_page(self, page: Iterable[Block]) -> None:
        for block in page:
            if isinstance(block, list):
                self.print_table(list(block[0]), [list(row.values()) for row in block])
            else:
                self.say(f"  - {block}" if isinstance(block, Item) else block)
