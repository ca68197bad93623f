from typing import Any

from django.core.management.base import CommandParser

from interverse_site.upkeep.backups import restore
from signals.base.command import InterverseCommand


class Command(InterverseCommand):
    help = "Replace the database with a backup. The file is checked first, and a copy of what it replaces is kept."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="as written by backup")
        parser.add_argument("--yes", action="store_true", help="replace a database that holds data")

    def handle(self, *args: Any, file: str, yes: bool, **options: Any) -> None:
        self.say_all(restore(file, confirmed=yes))
