from typing import Any

from django.core.management.base import CommandParser

from interverse_site.upkeep.backups import HoldsData, restore
from signals.base.command import InterverseCommand
from signals.base.refusal import Refusal


class Command(InterverseCommand):
    help = "Replace the database with a backup. The file is checked first, and a copy of what it replaces is kept."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="as written by backup")
        parser.add_argument("--yes", action="store_true", help="replace a database that holds data")

    def handle(self, *args: Any, file: str, yes: bool, **options: Any) -> None:
        try:
            kept = restore(file, confirmed=yes)
        except HoldsData as refusal:
            raise Refusal(f"{refusal} Add --yes to replace it; a copy of it will be kept.") from None
        self.say(f"Restored {file}.")
        if kept:
            self.say(f"What it replaced is kept as {kept}")
