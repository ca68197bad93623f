"""Overrides, with what surrounds them: proposals, the blacklist, checkouts, and the record of who decided what."""

from __future__ import annotations

import os
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import models
from django.utils import timezone

from canaries.kinds import EXCLUDE, KINDS, MODEL, Words
from canaries.routing.routing_entries import new_entry
from evidence.agents import SKILL_PREFIX, agent_key
from evidence.models import Project
from evidence.models.log import checkout_label

# The statuses of an override that stands.
LIVE = ("pending", "applied")
PROPOSAL_DAYS = 90  # the period whose evidence counts
# A checkout that has not reported for this long no longer holds up a revert.
CHECKOUT_MEMORY = timedelta(days=14)


def kind_choices() -> dict[str, str]:
    """A function, so that a new kind needs no migration."""
    return {name: kind.noun for name, kind in KINDS.items()}


class Period(NamedTuple):
    """When an override was in force. `end` is None while it still is."""

    override: Modification
    start: datetime
    end: datetime | None


class ModificationQuerySet(models.QuerySet["Modification"]):
    def routing(self) -> ModificationQuerySet:
        return self.filter(mod_type="routing")

    def live(self) -> ModificationQuerySet:
        return self.routing().filter(status__in=LIVE)

    def exclusions(self) -> ModificationQuerySet:
        return self.routing().filter(kind=EXCLUDE.name)

    def periods(self) -> list[Period]:
        """Oldest first. An override that never reached a routing file has none, nor has a skill's model change."""
        rows = self.routing().exclude(status__in=("pending", "proposed"))
        rows = rows.exclude(kind=MODEL.name, agent__startswith=SKILL_PREFIX)
        watched_from = dict(rows.values_list("pk").annotate(models.Min("canary__applied_at")))
        periods = []
        for override in rows.order_by("ts", "id"):
            start = override.ts if override.origin == Modification.Origin.IMPORTED else watched_from.get(override.pk)
            if start is None:
                continue
            ended_at = override.reverted_at or override.superseded_at or start
            periods.append(Period(override, start, None if override.is_live else ended_at))
        return periods


class Modification(models.Model):
    """An override of one agent; `canaries.kinds` has the kinds. Imported rows may be changes of other types."""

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
    kind = models.CharField(max_length=20, choices=kind_choices, default=EXCLUDE.name)
    change = models.JSONField(default=dict, blank=True, help_text="What its kind needs, such as the model.")
    is_scoped = models.BooleanField(default=False, help_text="Its entry has a scope, outside which the agent runs.")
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
    superseded_at = models.DateTimeField(null=True, blank=True)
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

    @property
    def words(self) -> Words:
        return KINDS[self.kind].words(self.group_id, self.change)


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


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> ProposalQuerySet:
        return self.filter(status=Proposal.Status.OPEN)

    def open_for(self, project: Project, agent: str) -> Proposal | None:
        return self.open().filter(project=project, agent=agent_key(agent)).first()


class Proposal(models.Model):
    """A suggestion to override an agent, for a person to decide on."""

    class Status(models.TextChoices):
        OPEN = "open", "open"
        APPROVED = "approved", "approved"
        KEPT = "kept", "agent kept"
        WITHDRAWN = "withdrawn", "withdrawn"

    class Road(models.TextChoices):
        CORRECTIONS = "corrections", "corrections"
        VERDICTS = "verdicts", "findings"
        PERSON = "person", "a person"

    project = models.ForeignKey(Project, models.CASCADE)
    agent = models.CharField("agent, lower case", max_length=200)
    name = models.CharField("agent", max_length=200)
    kind = models.CharField(max_length=20, choices=kind_choices, default=EXCLUDE.name)
    change = models.JSONField(default=dict, blank=True, help_text="What its kind needs, such as the model.")
    road = models.CharField("proposed on", max_length=20, choices=Road.choices)
    reason = models.CharField(max_length=500)
    preview = models.JSONField(default=dict, help_text="What the override would save and lose.")
    status = models.CharField(max_length=20, choices=Status.choices, default=Status.OPEN)
    created_at = models.DateTimeField(default=timezone.now)
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.CharField(max_length=200, blank=True)

    objects = ProposalQuerySet.as_manager()

    class Meta:
        db_table = "proposals"
        constraints = [
            models.UniqueConstraint(fields=["project", "agent"], condition=models.Q(status="open"), name="one_proposal")
        ]

    def __str__(self) -> str:
        if self.kind == EXCLUDE.name:
            return f"proposal to exclude {self.name}"
        return f"proposed {self.words.title}"

    @property
    def words(self) -> Words:
        return KINDS[self.kind].words(self.name, self.change)

    @property
    def entry(self) -> dict[str, Any]:
        """What `override propose` writes to the routing file."""
        return new_entry(self.name, "propose", self.reason, self.created_at.timestamp())


class CheckoutQuerySet(models.QuerySet["Checkout"]):
    def current(self) -> list[Checkout]:
        """This machine's that still exist, and others' that have reported lately."""
        known = self.filter(models.Q(machine="") | models.Q(seen_at__gte=timezone.now() - CHECKOUT_MEMORY))
        return [checkout for checkout in known if checkout.machine or os.path.isdir(checkout.path)]


class Checkout(models.Model):
    """A working tree, and what its routing file held when it was last seen."""

    project = models.ForeignKey(Project, models.CASCADE)
    machine = models.CharField(
        max_length=200, blank=True, help_text="Empty for this one. Others' paths are only shown."
    )
    path = models.CharField(max_length=1000)
    routing_path = models.CharField(max_length=500)
    branch = models.CharField(max_length=300, blank=True)
    entries = models.JSONField(default=list, help_text="The ids of its exclusions and adjustments.")
    problem = models.CharField(max_length=500, blank=True, help_text="Why its routing file could not be read.")
    refused_commit = models.CharField(max_length=500, blank=True, help_text="Why our last change is not committed.")
    seen_at = models.DateTimeField()

    objects = CheckoutQuerySet.as_manager()

    class Meta:
        db_table = "checkouts"
        constraints = [models.UniqueConstraint(fields=["project", "machine", "path"], name="checkout_once")]

    def __str__(self) -> str:
        return checkout_label(self.machine, self.path)
