"""Deletes old sessions in every project, and old web sessions, notifications and upgrade backups."""

import os
from collections import Counter
from datetime import datetime, timedelta

from django.contrib.sessions.models import Session as WebSession
from django.db.models import QuerySet
from django.utils import timezone

from canaries.models import Notification
from canaries.upkeep.pruning import Pruned, prune_project
from evidence.chunks import chunks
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
    finished = Notification.objects.filter(created_at__lt=before, next_attempt_at=None)
    pruned.deleted.update(
        web_sessions=_delete_rows(WebSession.objects.filter(expire_date__lt=now), dry_run),
        notifications=_delete_rows(finished, dry_run),
        upgrade_backups=_delete_upgrade_backups(before, dry_run),
    )
    return pruned


def _delete_rows(rows: QuerySet, dry_run: bool) -> int:
    ids = list(rows.values_list("pk", flat=True))
    if dry_run:
        return len(ids)
    return sum(rows.filter(pk__in=some).delete()[0] for some in chunks(ids))


def _delete_upgrade_backups(before: datetime, dry_run: bool) -> int:
    """The newest stays, as the way back from the last upgrade."""
    names = [n for n in list_folder(home_path("backups")) if n.startswith(BEFORE_UPGRADE) and n.endswith(".db")]
    paths = [home_path("backups", name) for name in names[:-1]]
    old = [path for path in paths if os.path.getmtime(path) < before.timestamp()]
    if not dry_run:
        for path in old:
            remove(path)
    return len(old)
