"""Lists `hook` in the help. The entry point answers it before Django starts."""

from typing import Any

from hooks.fast.handler import run_hook
from signals.base.command import InterverseCommand


class Command(InterverseCommand):
    help = "Answer one Claude Code hook event, whose payload is on stdin. `install` wires it."

    def handle(self, *args: Any, **options: Any) -> None:
        run_hook([])
