"""Deletes old sessions in every project, and old web sessions, notifications and upgrade backups."""

from collections import Counter
from datetime import timedelta
from pathlib import Path

from django.contrib.sessions.models import Session as WebSession
from django.utils import timezone

from canaries.models import Notification
from canaries.upkeep.pruning import Pruned, prune_project
from evidence.db.database import BEFORE_UPGRADE
from evidence.models import Project
from signals.base.home import home_path
from signals.base.refusal import Refusal

DEFAULT_DAYS = 365
MAX_DAYS = 36500
NOUNS = {
    "sessions": "sessions",
    "evidence": "evidence rows",
    "findings": "findings",
    "web_sessions": "expired web sessions",
    "notifications": "notifications",
    "upgrade_backups": "upgrade backups",
}


def prune(days: int, *, dry_run: bool) -> Pruned:
    if not 0 <= days <= MAX_DAYS:
        raise Refusal(f"The days to keep must be from 0 to {MAX_DAYS:,}, not {days}.")
    now = timezone.now()
    pruned = Pruned(Counter(dict.fromkeys(NOUNS, 0)))
    before = now - timedelta(days=days)
    for project in Project.objects.all():
        prune_project(project, before, pruned, dry_run=dry_run)
    expired = WebSession.objects.filter(expire_date__lt=now)
    finished = Notification.objects.filter(created_at__lt=before, next_attempt_at=None)
    upgrades = sorted(Path(home_path("backups")).glob(f"{BEFORE_UPGRADE}*.db"))
    # The newest stays, as the way back from the last upgrade.
    backups = [path for path in upgrades[:-1] if path.stat().st_mtime < before.timestamp()]
    pruned.deleted.update(web_sessions=expired.count(), notifications=finished.count(), upgrade_backups=len(backups))
    if not dry_run:
        expired.delete()
        finished.delete()
        for path in backups:
            path.unlink(missing_ok=True)
    return pruned
