from pathlib import Path

from hooks.wiring.installer import uninstall
from interverse_site.cli.command import SiteCommand, option


class Command(SiteCommand):
    help = "Take the hooks, status line and slash commands out of Claude Code's settings. Recorded data stays."
    arguments = [option("--project", type=Path, metavar="DIR", help="undo `install --project DIR`")]

    def run(self) -> None:
        self.print_page(uninstall(self.options.project))
