from __future__ import annotations

from django.db import models
from django.utils import timezone


class Token(models.Model):
    """What a laptop shows to the team's server. Only its hash is kept."""

    name = models.CharField(
        max_length=100, help_text="Whose it is. Decisions made with it are recorded under this name."
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    projects = models.JSONField(default=list, blank=True, help_text="The keys of its projects; none means all.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    created_by = models.CharField(max_length=200, blank=True, editable=False)
    last_seen_at = models.DateTimeField(null=True, blank=True, editable=False)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        db_table = "tokens"
        constraints = [
            models.UniqueConstraint(fields=["name"], condition=models.Q(revoked_at=None), name="token_name_once")
        ]

    def __str__(self) -> str:
        return self.name

    def allows(self, keys: list[str]) -> bool:
        return not self.projects or any(key in self.projects for key in keys)
