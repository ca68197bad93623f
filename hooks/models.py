from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from signals.base.origins import canonical_key


def revoke_with_owner(collector: Any, field: Any, tokens: Iterable["Token"], using: str) -> None:
    """When its owner is deleted, a token must not live on as nobody's."""
    owned = list(tokens)
    working = [token for token in owned if token.revoked_at is None]
    if working:
        collector.add_field_update(field.model._meta.get_field("revoked_at"), timezone.now(), working)
    collector.add_field_update(field, None, owned)


class Token(models.Model):
    """What a laptop shows to the team's server. Only its hash is kept."""

    name = models.CharField(
        max_length=100, help_text="Whose it is. Decisions made with it are recorded under this name."
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    projects = models.JSONField(default=list, blank=True, help_text="The keys of its projects; none means all.")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        revoke_with_owner,
        null=True,
        blank=True,
        related_name="+",
        help_text="The token stops working when this person is deactivated.",
    )
    record_only = models.BooleanField(
        default=False, help_text="For CI: it sends records and reads notices, and can neither decide nor read reports."
    )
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

    @property
    def why_refused(self) -> str:
        """Empty while it works."""
        if self.revoked_at:
            return "has been revoked"
        if self.owner and not self.owner.is_active:
            return "belongs to a person who has been deactivated"
        return ""

    def allows(self, keys: list[str]) -> bool:
        """`keys` are those of one project."""
        own = set(map(canonical_key, self.projects))
        return not own or any(canonical_key(key) in own for key in keys)
