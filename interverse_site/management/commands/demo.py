from interverse_site import DEFAULT_PORT
from interverse_site.cli.command import SiteCommand, option
from interverse_site.demo.launch import launch


class Command(SiteCommand):
    help = "Serve weeks of simulated history from a throwaway home and repository. Your own data is not touched."
    arguments = [
        option("--port", type=int, metavar="N", help=f"0 takes a free one; by default {DEFAULT_PORT}, if it is free")
    ]

    def run(self) -> None:
        launch(self.options.port)
