from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EvidenceConfig(AppConfig):
    name = "evidence"

    def ready(self) -> None:
        post_migrate.connect(_finish_upgrade, sender=self)


def _finish_upgrade(**signal: Any) -> None:
    """A migration only marks the sessions whose figures it outdates: today's code needs today's tables."""
    from evidence.db.database import pending_migrations
    from evidence.ingest.rebuilding import rebuild_stale_sessions

    if "plan" in signal and not pending_migrations():  # there is no plan where the tables are new or emptied
        rebuild_stale_sessions()
