from interverse_site.cli.command import SiteCommand, option
from interverse_site.cli.project_command import use_own_database
from interverse_site.upkeep.backups import back_up


class Command(SiteCommand):
    help = "Write a consistent copy of the database to a new file, and print its path. Others may go on writing."
    arguments = [option("file", nargs="?", metavar="FILE", help="or a folder (default: backups in the home folder)")]

    def run(self) -> None:
        use_own_database("backup")
        self.say(back_up(self.options.file))
