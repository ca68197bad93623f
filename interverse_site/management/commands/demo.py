from typing import Any

from django.core.management.base import CommandParser

from interverse_site.demo.launch import launch
from interverse_site.environment import DEFAULT_PORT
from signals.base.command import InterverseCommand


class Command(InterverseCommand):
    help = "Serve weeks of simulated history from a throwaway home and repository. Your own data is not touched."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port", type=int, metavar="N", help=f"0 takes a free one; by default {DEFAULT_PORT}, if it is free"
        )

    def handle(self, *args: Any, port: int | None, **options: Any) -> None:
        launch(port)
