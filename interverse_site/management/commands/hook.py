"""Lists `hook` in the help. The entry point answers it before Django starts."""

from hooks.fast.handler import run_hook
from interverse_site.cli.command import SiteCommand


class Command(SiteCommand):
    help = "Answer one Claude Code hook event, whose payload is on stdin. `install` wires it."

    def run(self) -> None:
        run_hook([])
