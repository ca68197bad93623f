from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.project_command import use_own_database
from interverse_site.upkeep.pruning import DEFAULT_DAYS, NOUNS, prune
from signals.base.command import InterverseCommand, add_json_option
from signals.base.text import counted


class Command(InterverseCommand):
    help = "Delete old sessions with their evidence, except what canaries, a new baseline and proposals need."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--days", type=int, default=DEFAULT_DAYS, metavar="N", help=f"how long to keep (default: {DEFAULT_DAYS})"
        )
        parser.add_argument("--dry-run", action="store_true", help="only say what would be deleted")
        add_json_option(parser)

    def handle(self, *args: Any, days: int, dry_run: bool, json: bool, **options: Any) -> None:
        use_own_database("prune")
        pruned = prune(days, dry_run=dry_run)
        if json:
            self.print_json({"days": days, "dry_run": dry_run, "deleted": pruned.deleted, "kept": pruned.kept})
            return
        gone = ", ".join(f"{NOUNS[name]} {count:,}" for name, count in pruned.deleted.items() if count)
        self.say(f"{'Would delete' if dry_run else 'Deleted'}: {gone or 'nothing'}.")
        for why, count in pruned.kept.items():
            self.say(f"Kept {counted(count, 'session')} older than {counted(days, 'day')}: {why}.")
