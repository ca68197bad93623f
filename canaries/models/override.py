"""Overrides, the blacklist, and the record of who decided what."""

from __future__ import annotations

from django.db import models
from django.utils import timezone

from evidence.models import Project

# The statuses of an override that stands.
LIVE = ("pending", "applied")


class ModificationQuerySet(models.QuerySet["Modification"]):
    def routing(self) -> ModificationQuerySet:
        return self.filter(mod_type="routing")

    def live(self) -> ModificationQuerySet:
        return self.routing().filter(status__in=LIVE)


class Modification(models.Model):
    """An override: the exclusion of one agent. Imported rows may be changes of other types."""

    class Status(models.TextChoices):
        PENDING = "pending", "waiting for override sync"
        APPLIED = "applied", "applied"
        REVERTED = "reverted", "reverted"
        SUPERSEDED = "superseded", "superseded"
        PROPOSED = "proposed", "proposed"

    class Origin(models.TextChoices):
        DECIDED = "decided", "applied with Interverse"
        ADOPTED = "adopted", "found in the routing file"
        IMPORTED = "imported", "imported"

    project = models.ForeignKey(Project, models.CASCADE)
    group_id = models.CharField("agent", max_length=200)
    agent = models.CharField("agent, lower case", max_length=200)
    ts = models.DateTimeField("time")
    tier = models.CharField(max_length=100, default="persistent")
    mod_type = models.CharField("type", max_length=100, default="routing")
    target_file = models.CharField(max_length=500)
    commit_sha = models.CharField("commit", max_length=64, blank=True)
    confidence = models.FloatField(default=1.0)
    evidence_summary = models.CharField("reason", max_length=2000, blank=True)
    status = models.CharField(max_length=20, choices=Status.choices)
    origin = models.CharField(max_length=20, choices=Origin.choices)
    created_by = models.CharField(max_length=200, blank=True)
    entry = models.JSONField(default=dict, blank=True, help_text="What is written to the routing file.")
    entry_ids = models.JSONField(default=list, blank=True, help_text="The entries that have stood for it.")
    reverted_at = models.DateTimeField(null=True, blank=True)
    reverted_by = models.CharField(max_length=200, blank=True)
    revert_reason = models.CharField(max_length=500, blank=True)
    imported_as = models.CharField(max_length=150, blank=True)

    objects = ModificationQuerySet.as_manager()

    class Meta:
        db_table = "modifications"
        verbose_name = "override"
        permissions = [("apply_override", "Can exclude agents and decide on proposals")]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "agent"],
                condition=models.Q(mod_type="routing", status__in=LIVE),
                name="one_live_override",
            )
        ]

    def __str__(self) -> str:
        return f"override of {self.group_id}"

    @property
    def is_live(self) -> bool:
        return self.mod_type == "routing" and self.status in LIVE


class BlacklistEntry(models.Model):
    """An agent that may be neither proposed nor excluded."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    pattern_key = models.CharField("agent", max_length=200)
    blacklisted_at = models.DateTimeField(default=timezone.now)
    reason = models.CharField(max_length=500, blank=True)

    class Meta:
        db_table = "blacklist"
        verbose_name_plural = "blacklist"
        constraints = [models.UniqueConstraint(fields=["project", "pattern_key"], name="blacklisted_once")]

    def __str__(self) -> str:
        return self.pattern_key


class Decision(models.Model):
    """Who did what. `actor` is empty where Interverse acted by itself."""

    project = models.ForeignKey(Project, models.CASCADE)
    modification = models.ForeignKey(Modification, models.CASCADE, null=True, blank=True, verbose_name="override")
    agent = models.CharField(max_length=200)
    action = models.CharField(max_length=30)
    actor = models.CharField(max_length=200, blank=True)
    note = models.TextField(blank=True)
    ts = models.DateTimeField("time", default=timezone.now)

    class Meta:
        db_table = "decisions"

    def __str__(self) -> str:
        return f"{self.agent}: {self.action}"
