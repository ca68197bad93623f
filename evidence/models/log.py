"""What we were told: sessions, and the log of their events."""

from django.db import models

from evidence.models.project import Project


class Source(models.TextChoices):
    LOCAL = "local", "local"
    CI = "ci", "CI"
    PR = "pr", "pull requests"


def checkout_label(machine: str, path: str) -> str:
    return f"{machine}:{path}" if machine else path


class Session(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    session_id = models.CharField(max_length=128)
    start_ts = models.DateTimeField("started", db_index=True)
    end_ts = models.DateTimeField("last ended", null=True, blank=True)
    start_seen = models.BooleanField(default=False, help_text="Off where the start is only the first event seen.")
    checkout = models.CharField(max_length=1200, blank=True)
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.LOCAL.value)
    receipt = models.CharField(max_length=100, blank=True, editable=False, help_text="What was last imported of it.")
    early_records = models.JSONField(default=list, editable=False, help_text="Those that came before their run.")
    is_stale = models.BooleanField(default=False, editable=False, help_text="Its figures wait to be worked out again.")

    class Meta:
        db_table = "sessions"
        constraints = [models.UniqueConstraint(fields=["session_id", "project"], name="session_once")]
        indexes = [
            models.Index(fields=["project", "start_ts"], name="session_by_project"),
            models.Index(fields=["project"], condition=models.Q(is_stale=True), name="session_stale"),
        ]

    def __str__(self) -> str:
        return self.session_id


class Event(models.TextChoices):
    """The events that count. Imported rows may hold others."""

    DISPATCH = "agent_dispatch", "dispatch"
    CORRECTION = "override", "correction"
    VERDICT = "verdict_recorded", "verdict"


# A person's mark that is no correction has an event of its own, and so has "not the same fault".
MARKED_USEFUL, MARKED, SEPARATED, UNDONE = "marked_useful", "marked", "separated", "override_undone"
MARK_EVENTS = (Event.CORRECTION.value, MARKED_USEFUL, MARKED)


class Evidence(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    ts = models.DateTimeField("time", help_text="A verdict has the time at which its run began.")
    session_id = models.CharField("session", max_length=128)
    seq = models.PositiveIntegerField()
    source = models.CharField("agent", max_length=200)
    agent = models.CharField("agent, lower case", max_length=200)
    event = models.CharField(max_length=100)
    override_reason = models.CharField("reason", max_length=100, blank=True)
    context = models.JSONField(default=dict)
    key = models.CharField(max_length=400, help_text="The same however often the event is sent.")
    run_id = models.CharField(max_length=200, blank=True, help_text="Joins a verdict to its dispatch.")

    class Meta:
        db_table = "evidence"
        verbose_name_plural = "evidence"
        constraints = [
            models.UniqueConstraint(fields=["session_id", "seq"], name="seq_once_a_session"),
            models.UniqueConstraint(fields=["key", "session_id", "project"], name="evidence_once"),
        ]
        indexes = [
            models.Index(fields=["project", "agent", "event", "ts"], name="evidence_by_agent"),
            # It covers the admin's filters, so a page of its list is found without reading the table.
            models.Index(fields=["ts", "id", "project", "event", "agent"], name="evidence_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.event} of {self.source}"
