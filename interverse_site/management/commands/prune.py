from interverse_site.cli.command import JSON, SiteCommand, flag, option
from interverse_site.cli.project_command import use_own_database
from interverse_site.upkeep.pruning import DEFAULT_DAYS, NOUNS, prune
from signals.base.text import counted


class Command(SiteCommand):
    help = "Delete old sessions with their evidence, except what canaries, a new baseline and proposals need."
    arguments = [
        option("--days", type=int, default=DEFAULT_DAYS, metavar="N", help="how long to keep (default: %(default)s)"),
        flag("--dry-run", "only say what would be deleted"),
        JSON,
    ]

    def run(self) -> None:
        use_own_database("prune")
        days, dry_run = self.options.days, self.options.dry_run
        pruned = prune(days, dry_run=dry_run)
        gone = ", ".join(f"{NOUNS[name]} {count:,}" for name, count in pruned.deleted.items() if count)
        page = [f"{'Would delete' if dry_run else 'Deleted'}: {gone or 'nothing'}."]
        for why, count in pruned.kept.items():
            page.append(f"Kept {counted(count, 'session')} older than {counted(days, 'day')}: {why}.")
        self.show({"days": days, "dry_run": dry_run, "deleted": pruned.deleted, "kept": pruned.kept}, page)
