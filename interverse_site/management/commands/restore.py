from interverse_site.cli.command import SiteCommand, flag, option
from interverse_site.upkeep.backups import restore


class Command(SiteCommand):
    help = "Replace the database with a backup. The file is checked first, and a copy of what it replaces is kept."
    arguments = [
        option("file", metavar="FILE", help="as written by backup"),
        flag("--yes", "replace a database that holds data"),
    ]

    def run(self) -> None:
        self.print_page(restore(self.options.file, confirmed=self.options.yes))
