"""Deletes old sessions in every project, and old web sessions, notifications and upgrade backups."""

import os
from collections import Counter
from datetime import datetime, timedelta

from django.contrib.sessions.models import Session as WebSession
from django.utils import timezone

from canaries.models import Notification
from canaries.upkeep.pruning import Pruned, prune_project
from evidence.db.database import BEFORE_UPGRADE
from evidence.models import Project
from signals.base.files import list_folder, remove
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
    backups = _old_upgrade_backups(before)
    pruned.deleted.update(web_sessions=expired.count(), notifications=finished.count(), upgrade_backups=len(backups))
    if not dry_run:
        expired.delete()
        finished.delete()
        for path in backups:
            remove(path)
    return pruned


def _old_upgrade_backups(before: datetime) -> list[str]:
    """The newest stays, as the way back from the last upgrade."""
    names = [n for n in list_folder(home_path("backups")) if n.startswith(BEFORE_UPGRADE) and n.endswith(".db")]
    paths = [home_path("backups", name) for name in names[:-1]]
    return [path for path in paths if os.path.getmtime(path) < before.timestamp()]
