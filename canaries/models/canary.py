"""Canaries, their samples, and the messages that tell the team of them."""

from __future__ import annotations

import math
from dataclasses import asdict
from datetime import date, datetime, timedelta

from django.db import models
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from canaries.judge import EXTENSION, Means, Rules
from canaries.judge.figures import Effect, effect_of
from canaries.judge.threshold import METRICS
from canaries.kinds import EXCLUDE
from canaries.models.override import Modification, kind_choices
from evidence.agents import agent_key
from evidence.confidence import Confidence, check_confidence
from evidence.models import Project, Source

# The kind of a canary that watches a change made by other hands. Every other kind is its override's.
OBSERVED = "observed"
LONGEST_WATCH = timedelta(days=183)


def canary_kinds() -> dict[str, str]:
    return kind_choices() | {OBSERVED: "observed change"}


class CanaryQuerySet(models.QuerySet["Canary"]):
    def active(self) -> CanaryQuerySet:
        return self.filter(status=Canary.Status.ACTIVE)

    def make_due(self, changed_since: datetime | None = None) -> None:
        """Sessions that began from then on have changed, and with them the baselines of later canaries."""
        active = self.active()
        if changed_since is None:
            active.update(next_check_at=timezone.now(), sampled_at=None)
            return
        earliest = Least(Coalesce("changed_since", models.Value(changed_since)), models.Value(changed_since))
        if active.update(next_check_at=timezone.now(), changed_since=earliest):
            active.filter(applied_at__gte=changed_since).update(baseline_is_current=False)

    def give_up(self, why: str, at: datetime) -> None:
        """Ends the active ones undecided, and tells nobody."""
        closing = {"verdict_reason": why, "closed_at": at, "next_check_at": None, "uses_needed": None}
        self.active().update(status="inconclusive", reported_status="inconclusive", **closing)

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

    class Cause(models.TextChoices):
        OVERRIDE = "override", "the override can explain it"
        ELSEWHERE = "elsewhere", "the override cannot explain it"

    project = models.ForeignKey(Project, models.CASCADE)
    modification = models.ForeignKey(Modification, models.CASCADE, null=True, blank=True, verbose_name="override")
    group_id = models.CharField("agent", max_length=200)
    kind = models.CharField(max_length=20, choices=canary_kinds, default=EXCLUDE.name)
    change = models.JSONField(default=dict, blank=True, help_text="Its override's, or the versions that were observed.")
    source = models.CharField(
        max_length=10,
        choices=[(source.value, source.label) for source in (Source.LOCAL, Source.CI)],
        default=Source.LOCAL.value,
        help_text="The sessions that it compares.",
    )
    counts_faults = models.BooleanField(
        default=False, help_text="Whether it counts each fault once, uses fates, and gives an alert's cause."
    )
    is_history = models.BooleanField(default=False, help_text="It was over when it was found, so nobody was told.")
    file = models.CharField(max_length=500)
    commit_sha = models.CharField("commit", max_length=64, blank=True)
    applied_at = models.DateTimeField()
    samples_from = models.DateTimeField(help_text="Sessions that begin after this are sampled.")
    settings = models.JSONField(default=dict, help_text="The project's settings when it started.")
    window_uses = models.PositiveIntegerField("sessions in its window")
    window_expires_at = models.DateTimeField()
    runs_until = models.DateTimeField(null=True, blank=True)  # how long samples may prolong it, if they may
    planned_uses = models.PositiveIntegerField(null=True, blank=True)  # the sessions that its forecast named
    planned_for = models.DateField(null=True, blank=True)  # the day that its forecast named
    last_sample_at = models.DateTimeField(null=True, blank=True)  # when the last one that counts began
    sampled_at = models.DateTimeField(null=True, blank=True)  # null if every session must be read anew
    changed_since = models.DateTimeField(null=True, blank=True)  # sessions from here on changed after that
    unsettled_since = models.DateTimeField(null=True, blank=True)  # and from here on some were under way
    status = models.CharField(max_length=20, choices=Status.choices, default=Status.ACTIVE)
    verdict_reason = models.TextField("outcome", blank=True)
    cause = models.CharField(max_length=20, choices=Cause.choices, blank=True, help_text="Of an alert.")
    uses_so_far = models.PositiveIntegerField(default=0, help_text="Samples that count.")
    sample_count = models.PositiveIntegerField(default=0, help_text="Samples, with those left out.")
    uses_needed = models.PositiveIntegerField("sessions still needed", null=True, blank=True)
    baseline = models.JSONField(null=True, blank=True, help_text="The earlier sessions; null if only means were kept.")
    baseline_is_current = models.BooleanField(default=False, help_text="Off once one of them has changed.")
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
        # A list's first rows are found without reading past every canary's baseline.
        indexes = [models.Index(fields=[name, "id"], name=f"canary_by_{name}") for name in ("applied_at", "closed_at")]
        permissions = [("revert_canary", "Can revert an override"), ("acknowledge_canary", "Can acknowledge an alert")]

    def __str__(self) -> str:
        return f"canary {self.pk} for {self.group_id}"

    @classmethod
    def starting(cls, project: Project, agent: str, at: datetime, kind: str) -> Canary:
        """Not saved, and with no baseline yet."""
        confidence = project.confidence
        canary = cls(
            project=project,
            group_id=agent,
            kind=kind,
            counts_faults=True,
            applied_at=at,
            samples_from=at,
            settings=asdict(confidence),
            window_uses=confidence.canary_window_uses,
            window_expires_at=at + timedelta(days=confidence.canary_window_days),
            baseline=[],
        )
        canary.runs_until = at + LONGEST_WATCH if canary.is_statistical else None
        return canary

    @property
    def confidence(self) -> Confidence:
        return check_confidence(self.settings)[0]

    @property
    def rules(self) -> Rules:
        settings = self.confidence
        floors = settings.canary_min_baseline, settings.canary_alert_pct, settings.canary_noise_floor
        return Rules(self.window_uses, *floors, self.planned_uses or self.window_uses)

    @property
    def agent(self) -> str:
        return agent_key(self.group_id)

    @property
    def is_exclusion(self) -> bool:
        return self.kind == EXCLUDE.name

    @property
    def is_observed(self) -> bool:
        return self.kind == OBSERVED

    @property
    def is_statistical(self) -> bool:
        """The threshold rule is for exclusions alone."""
        return self.settings.get("canary_judge") != "threshold" or not self.is_exclusion

    @property
    def reverts_by_itself(self) -> bool:
        """Unless its override cannot explain the alert. The threshold rule and the first release name no cause."""
        may_revert = self.confidence.canary_auto_revert and self.modification_id is not None
        return may_revert and self.is_open_alert and self.cause != self.Cause.ELSEWHERE

    @property
    def ended_at(self) -> datetime | None:
        """When it came to its present status."""
        if self.status == self.Status.REVERTED and self.modification and self.modification.reverted_at:
            return self.modification.reverted_at
        return self.closed_at

    @property
    def is_open_alert(self) -> bool:
        return self.status == self.Status.ALERT and self.acknowledged_at is None

    @property
    def effect(self) -> Effect:
        return effect_of(self.metrics)

    @property
    def most_uses(self) -> int:
        return self.window_uses * (EXTENSION if self.is_statistical else 1)

    @property
    def patience(self) -> timedelta:
        """How long it waits for its next sample."""
        return (self.window_expires_at - self.applied_at) * (EXTENSION if self.is_statistical else 1)

    @property
    def last_day(self) -> datetime:
        """When it closes at the latest."""
        return max(self.applied_at + self.patience, self.runs_until or self.applied_at)

    @property
    def deadline(self) -> datetime:
        """When it closes, decided or not, unless another sample comes."""
        return min((self.last_sample_at or self.applied_at) + self.patience, self.last_day)

    @property
    def target_uses(self) -> int:
        """What its progress bar runs to."""
        if self.uses_needed:
            return self.uses_so_far + self.uses_needed
        return max(self.uses_so_far, self.planned_uses or self.window_uses)

    @property
    def expected_on(self) -> date | None:
        """The day that its forecast named, while that can still come true."""
        is_on_course = self.status == self.Status.ACTIVE and self.uses_so_far < (self.planned_uses or 0)
        return self.planned_for if is_on_course and (self.planned_for or date.min) >= timezone.localdate() else None

    @property
    def days_left(self) -> int | None:
        """At most."""
        if self.status != self.Status.ACTIVE:
            return None
        return max(math.ceil((self.last_day - timezone.now()) / timedelta(days=1)), 0)

    @property
    def baseline_means(self) -> Means | None:
        return self.means("baseline")

    def means(self, prefix: str) -> Means | None:
        """Those of the `baseline`, or the samples' `avg`."""
        values = [getattr(self, f"{prefix}_{name}") for name in METRICS]
        return None if None in values else Means(*values)

    def set_means(self, prefix: str, means: Means | None) -> None:
        for name in METRICS:
            setattr(self, f"{prefix}_{name}", round(getattr(means, name), 4) if means else None)


class VersionCheck(models.Model):
    """A project whose sessions have changed since they were last searched for new versions of reviewers."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    since = models.DateTimeField(null=True, help_text="When the earliest of those sessions began; null for all.")

    class Meta:
        db_table = "version_checks"
        default_permissions = ()

    def __str__(self) -> str:
        return f"version check of {self.project}"


class CanarySample(models.Model):
    canary = models.ForeignKey(Canary, models.CASCADE, related_name="samples", db_index=False)
    session_id = models.CharField("session", max_length=150, help_text="ID#2 is session ID after a long silence.")
    ts = models.DateTimeField("began")
    override_rate = models.FloatField(null=True, blank=True)
    fp_rate = models.FloatField(null=True, blank=True)
    finding_density = models.FloatField(null=True, blank=True)
    counts = models.JSONField(null=True, blank=True, help_text="By agent; null for an imported sample.")
    setup = models.JSONField(default=dict, blank=True)  # its reviewers' `models`, `versions` and `adjusted`
    left_out = models.CharField(max_length=100, blank=True, help_text="Why it does not count, if it does not.")

    class Meta:
        db_table = "canary_samples"
        verbose_name = "sample"
        constraints = [models.UniqueConstraint(fields=["canary", "session_id"], name="sample_once")]
        indexes = [models.Index(fields=["canary", "left_out", "ts"], name="sample_by_reason")]

    def __str__(self) -> str:
        return self.session_id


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
