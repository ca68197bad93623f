"""Lists `statusline` in the help. The entry point answers it before Django starts."""

from hooks.line import run_statusline
from interverse_site.cli.command import SiteCommand, option


class Command(SiteCommand):
    help = "Print the Claude Code status line for the payload on stdin. `install` wires it."
    arguments = [option("--after", metavar="COMMAND", default="", help="run this status line and append to it")]

    def run(self) -> None:
        run_statusline(["--after", self.options.after])
