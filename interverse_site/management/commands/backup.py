from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.project_command import use_own_database
from interverse_site.upkeep.backups import back_up
from signals.base.command import InterverseCommand


class Command(InterverseCommand):
    help = "Write a consistent copy of the database to a new file, and print its path. Others may go on writing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", metavar="FILE", help="or a folder (default: backups in the home folder)")

    def handle(self, *args: Any, file: str | None, **options: Any) -> None:
        use_own_database("backup")
        self.say(back_up(file))
