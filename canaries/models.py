from __future__ import annotations

import math
import os
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from canaries.judge import EXTENSION, Means, Rules
from canaries.routing_entries import new_entry
from evidence.agents import agent_key
from evidence.confidence import Confidence, check_confidence
from evidence.models import Project
from evidence.runs import checkout_label

# A checkout that has not reported for this long no longer holds up a revert.
CHECKOUT_MEMORY = timedelta(days=14)
# The statuses of an override that stands.
LIVE = ("pending", "applied")


class CheckoutQuerySet(models.QuerySet["Checkout"]):
    def current(self) -> list[Checkout]:
        """Those still in use: here, the folder exists; on a laptop, it has reported lately."""
        since = timezone.now() - CHECKOUT_MEMORY
        return [c for c in self if (c.seen_at >= since if c.machine else os.path.isdir(c.path))]


class Checkout(models.Model):
    """A working tree, and what its routing file held when it was last seen."""

    project = models.ForeignKey(Project, models.CASCADE)
    machine = models.CharField(
        max_length=200, blank=True, help_text="Empty for this one. Others' paths are only shown."
    )
    path = models.CharField(max_length=1000)
    routing_path = models.CharField(max_length=500)
    branch = models.CharField(max_length=300, blank=True)
    entries = models.JSONField(default=list, help_text="The ids of its exclusions.")
    problem = models.CharField(max_length=500, blank=True, help_text="Why its routing file could not be read.")
    seen_at = models.DateTimeField()

    objects = CheckoutQuerySet.as_manager()

    class Meta:
        db_table = "checkouts"
        constraints = [models.UniqueConstraint(fields=["project", "machine", "path"], name="checkout_once")]

    def __str__(self) -> str:
        return checkout_label(self.machine, self.path)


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


class CanaryQuerySet(models.QuerySet["Canary"]):
    def active(self) -> CanaryQuerySet:
        return self.filter(status=Canary.Status.ACTIVE)

    def make_due(self, changed_since: datetime | None = None) -> None:
        """Uses that began from then on have changed; None is any."""
        active = self.active()
        active.update(next_check_at=timezone.now())
        (active.filter(applied_at__gte=changed_since) if changed_since else active).update(baseline_is_current=False)

    def open_alerts(self) -> CanaryQuerySet:
        return self.filter(status=Canary.Status.ALERT, acknowledged_at=None)

    def for_lists(self) -> CanaryQuerySet:
        """Newest first, and without the per-session data."""
        return self.select_related("project", "modification").defer("baseline", "series").order_by("-applied_at", "-id")


class Canary(models.Model):
    class Status(models.TextChoices):
        ACTIVE = "active", "active"
        PASSED = "passed", "passed"
        ALERT = "alert", "alert"
        INCONCLUSIVE = "inconclusive", "inconclusive"
        EXPIRED_UNUSED = "expired_unused", "expired unused"
        REVERTED = "reverted", "reverted"

    project = models.ForeignKey(Project, models.CASCADE)
    modification = models.ForeignKey(Modification, models.CASCADE, null=True, blank=True, verbose_name="override")
    group_id = models.CharField("agent", max_length=200)
    file = models.CharField(max_length=500)
    commit_sha = models.CharField("commit", max_length=64, blank=True)
    applied_at = models.DateTimeField()
    samples_from = models.DateTimeField(help_text="Uses that begin after this are sampled.")
    settings = models.JSONField(default=dict, help_text="The project's settings when it started.")
    window_uses = models.PositiveIntegerField()
    window_expires_at = models.DateTimeField()
    status = models.CharField(max_length=20, choices=Status.choices, default=Status.ACTIVE)
    verdict_reason = models.TextField("outcome", blank=True)
    uses_so_far = models.PositiveIntegerField(default=0, help_text="Samples that count.")
    sample_count = models.PositiveIntegerField(default=0, help_text="Samples, with those left out.")
    uses_needed = models.PositiveIntegerField(null=True, blank=True, help_text="About how many more a decision needs.")
    baseline = models.JSONField(null=True, blank=True, help_text="The earlier uses; null if only means were kept.")
    baseline_is_current = models.BooleanField(default=False, help_text="Off once an earlier use has changed.")
    baseline_window = models.CharField(max_length=100, blank=True)
    baseline_override_rate = models.FloatField(null=True, blank=True)
    baseline_fp_rate = models.FloatField(null=True, blank=True)
    baseline_finding_density = models.FloatField(null=True, blank=True)
    avg_override_rate = models.FloatField(null=True, blank=True)
    avg_fp_rate = models.FloatField(null=True, blank=True)
    avg_finding_density = models.FloatField(null=True, blank=True)
    metrics = models.JSONField(default=list, blank=True, help_text="The judge's figures, frozen with the outcome.")
    series = models.JSONField(default=dict, blank=True, help_text="Each metric's value in each session.")
    notes = models.JSONField(default=list, blank=True)
    next_check_at = models.DateTimeField(null=True, blank=True, db_index=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    reported_status = models.CharField(max_length=20, blank=True, help_text="What evaluate_canaries last printed.")
    acknowledged_at = models.DateTimeField(null=True, blank=True)
    acknowledged_by = models.CharField(max_length=200, blank=True)
    imported_as = models.CharField(max_length=150, blank=True)

    objects = CanaryQuerySet.as_manager()

    class Meta:
        db_table = "canary"
        verbose_name_plural = "canaries"
        permissions = [("revert_canary", "Can revert an override"), ("acknowledge_canary", "Can acknowledge an alert")]

    def __str__(self) -> str:
        return f"canary {self.pk} for {self.group_id}"

    @property
    def confidence(self) -> Confidence:
        return check_confidence(self.settings)[0]

    @property
    def rules(self) -> Rules:
        return rules_from(self.confidence, self.window_uses)

    @property
    def is_statistical(self) -> bool:
        return self.settings.get("canary_judge") != "threshold"

    @property
    def is_open_alert(self) -> bool:
        return self.status == self.Status.ALERT and self.acknowledged_at is None

    @property
    def deadline(self) -> datetime:
        """When it closes, decided or not."""
        if not self.is_statistical:
            return self.window_expires_at
        return self.applied_at + EXTENSION * (self.window_expires_at - self.applied_at)

    @property
    def is_extended(self) -> bool:
        past_window = self.uses_so_far >= self.window_uses or timezone.now() >= self.window_expires_at
        return self.status == self.Status.ACTIVE and self.is_statistical and past_window

    @property
    def target_uses(self) -> int:
        """What its progress bar runs to."""
        beyond = self.is_statistical and (self.is_extended or self.uses_so_far > self.window_uses)
        return self.window_uses * EXTENSION if beyond else self.window_uses

    @property
    def days_left(self) -> int | None:
        if self.status != self.Status.ACTIVE:
            return None
        end = self.deadline if self.is_extended else self.window_expires_at
        return max(math.ceil((end - timezone.now()) / timedelta(days=1)), 0)

    @property
    def baseline_means(self) -> Means | None:
        rate, wrong, density = self.baseline_override_rate, self.baseline_fp_rate, self.baseline_finding_density
        return None if rate is None or wrong is None or density is None else Means(rate, wrong, density)


def rules_from(confidence: Confidence, window_uses: int) -> Rules:
    return Rules(
        window_uses, confidence.canary_min_baseline, confidence.canary_alert_pct, confidence.canary_noise_floor
    )


class CanarySample(models.Model):
    canary = models.ForeignKey(Canary, models.CASCADE, related_name="samples", db_index=False)
    session_id = models.CharField("session", max_length=150, help_text="ID#2 is the second use of session ID.")
    ts = models.DateTimeField("began")
    override_rate = models.FloatField(null=True, blank=True)
    fp_rate = models.FloatField(null=True, blank=True)
    finding_density = models.FloatField(null=True, blank=True)
    counts = models.JSONField(null=True, blank=True, help_text="By agent; null for an imported sample.")
    left_out = models.CharField(max_length=100, blank=True, help_text="Why it does not count, if it does not.")

    class Meta:
        db_table = "canary_samples"
        verbose_name = "sample"
        constraints = [models.UniqueConstraint(fields=["canary", "session_id"], name="sample_once")]

    def __str__(self) -> str:
        return self.session_id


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


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> ProposalQuerySet:
        return self.filter(status=Proposal.Status.OPEN)

    def open_for(self, project: Project, agent: str) -> Proposal | None:
        return self.open().filter(project=project, agent=agent_key(agent)).first()


class Proposal(models.Model):
    """A suggestion to exclude an agent, for a person to decide on."""

    class Status(models.TextChoices):
        OPEN = "open", "open"
        APPROVED = "approved", "approved"
        KEPT = "kept", "agent kept"
        WITHDRAWN = "withdrawn", "withdrawn"

    class Road(models.TextChoices):
        CORRECTIONS = "corrections", "corrections"
        VERDICTS = "verdicts", "verdicts"
        PERSON = "person", "a person"

    project = models.ForeignKey(Project, models.CASCADE)
    agent = models.CharField("agent, lower case", max_length=200)
    name = models.CharField("agent", max_length=200)
    road = models.CharField("proposed on", max_length=20, choices=Road.choices)
    reason = models.CharField(max_length=500)
    preview = models.JSONField(default=dict, help_text="What the exclusion would save and lose.")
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
        return f"proposal to exclude {self.name}"

    @property
    def entry(self) -> dict[str, Any]:
        """What `override propose` writes to the routing file."""
        return new_entry(self.name, "propose", self.reason, self.created_at.timestamp())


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


class Notification(models.Model):
    """One message for one destination. It is stored with the change that it tells of, and sent afterwards."""

    project = models.ForeignKey(Project, models.CASCADE)
    topic = models.CharField(max_length=100, help_text="What it is about, such as canary:7:alert.")
    destination = models.CharField(max_length=300, help_text="Never a whole URL, which may hold a secret.")
    subject = models.CharField(max_length=300)
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, blank=True, db_index=True)
    sent_at = models.DateTimeField(null=True, blank=True)
    last_error = models.CharField(max_length=500, blank=True)

    class Meta:
        db_table = "notifications"
        constraints = [models.UniqueConstraint(fields=["topic", "destination"], name="notified_once")]

    def __str__(self) -> str:
        return self.subject
