from hooks.team.enrolment import Enrolment
from interverse_site import DEFAULT_PORT
from interverse_site.cli.command import SiteCommand, option
from interverse_site.server import serve


class Command(SiteCommand):
    help = "Serve the console and the admin on 127.0.0.1. The first run creates an administrator."
    arguments = [option("--port", type=int, default=DEFAULT_PORT, metavar="N", help="0 takes a free one")]

    def run(self) -> None:
        for server in Enrolment.load().servers():
            self.warn(f"Projects that report to {server} are shown there, not here.")
        serve(self.options.port, self.say)
