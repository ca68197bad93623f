from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from hooks.wiring.installer import uninstall
from signals.base.command import InterverseCommand


class Command(InterverseCommand):
    help = "Take the hooks, status line and slash commands out of Claude Code's settings. Recorded data stays."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", type=Path, metavar="DIR", help="undo `install --project DIR`")

    def handle(self, *args: Any, project: Path | None, **options: Any) -> None:
        self.say_all(uninstall(project))
