from __future__ import annotations

from django.db import models

from evidence.confidence import Confidence, check_confidence


class ProjectQuerySet(models.QuerySet["Project"]):
    def known_as(self, key: str) -> Project | None:
        return self.filter(key=key).first() or self.filter(aliases__key=key).first()

    def lock(self, project: Project) -> Project:
        """Every change to a project's rows begins here, so that on PostgreSQL too its writers take turns."""
        return self.select_for_update(no_key=True).get(pk=project.pk)


class Project(models.Model):
    """A git repository, with all its clones and worktrees."""

    key = models.CharField(max_length=1000, unique=True, help_text="Its origin URL, else its main checkout's path.")
    name = models.CharField(max_length=200)
    settings = models.JSONField(default=dict, blank=True, help_text="As last read from its confidence.json.")
    settings_warnings = models.JSONField(default=list, blank=True)
    settings_at = models.DateTimeField("settings read", null=True, blank=True)
    last_event_at = models.DateTimeField("last hook event", null=True, blank=True)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        db_table = "projects"
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def confidence(self) -> Confidence:
        return check_confidence(self.settings)[0]

    def all_keys(self) -> list[str]:
        return [self.key, *self.aliases.values_list("key", flat=True)]


class ProjectAlias(models.Model):
    """The key of a project that was merged into another."""

    key = models.CharField(max_length=1000, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="aliases")

    class Meta:
        db_table = "project_aliases"
        verbose_name_plural = "project aliases"

    def __str__(self) -> str:
        return self.key


class Session(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    session_id = models.CharField(max_length=128)
    start_ts = models.DateTimeField("started", db_index=True)
    end_ts = models.DateTimeField("last ended", null=True, blank=True)
    start_seen = models.BooleanField(default=False, help_text="Off where the start is only the first event seen.")
    checkout = models.CharField(max_length=1200, blank=True)

    class Meta:
        db_table = "sessions"
        constraints = [models.UniqueConstraint(fields=["session_id", "project"], name="session_once")]
        indexes = [models.Index(fields=["project", "start_ts"], name="session_by_project")]

    def __str__(self) -> str:
        return self.session_id


class Event(models.TextChoices):
    """The events that count. Imported rows may hold others."""

    DISPATCH = "agent_dispatch", "dispatch"
    CORRECTION = "override", "correction"
    VERDICT = "verdict_recorded", "verdict"


class Reason(models.TextChoices):
    WRONG = "agent_wrong", "wrong"
    DEPRIORITIZED = "deprioritized", "deprioritized"
    ALREADY_FIXED = "already_fixed", "already fixed"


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


class Finding(models.Model):
    verdict = models.ForeignKey(Evidence, models.CASCADE, related_name="findings")
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    agent = models.CharField(max_length=200)
    ts = models.DateTimeField("time")
    label = models.CharField(max_length=40, blank=True, help_text="The report's own id for it.")
    severity = models.PositiveSmallIntegerField(null=True, blank=True, help_text="0 to 3; empty if unranked.")
    title = models.CharField(max_length=300)
    file = models.CharField(max_length=300, blank=True)
    line = models.PositiveIntegerField(null=True, blank=True)
    convergence = models.PositiveSmallIntegerField(default=1, help_text="Agents of the review that made it.")
    stated_convergence = models.PositiveSmallIntegerField(null=True, blank=True, help_text="From findings.json.")
    mark = models.CharField(max_length=20, blank=True, choices=Reason.choices, help_text="Its correction's reason.")

    class Meta:
        db_table = "findings"
        indexes = [
            models.Index(fields=["project", "agent", "ts"], name="finding_by_agent"),
            models.Index(fields=["project", "agent", "convergence", "ts"], name="finding_by_convergence"),
            models.Index(fields=["ts", "id", "project", "severity", "mark", "agent"], name="finding_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.rank} {self.title}"

    @property
    def rank(self) -> str:
        return "unranked" if self.severity is None else f"P{self.severity}"

    @property
    def is_serious(self) -> bool:
        """A P0 or P1 that nobody marked wrong."""
        return self.severity in (0, 1) and self.mark != Reason.WRONG


class Use(models.Model):
    """A stretch of one session that holds evidence. Derived: it is rebuilt whenever that evidence changes."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    session_id = models.CharField("session", max_length=128)
    number = models.PositiveIntegerField()
    started_at = models.DateTimeField(db_index=True)
    last_run_at = models.DateTimeField()
    settles_at = models.DateTimeField(help_text="When it ended, or will have been silent for four hours.")
    tallies = models.JSONField(help_text="Counts by agent; a missing count is zero.")
    agent_models = models.JSONField(help_text="The model that each agent last ran on.")
    excluded = models.JSONField(null=True, help_text="Agents that its checkout excluded throughout; null if unknown.")

    class Meta:
        db_table = "uses"
        constraints = [models.UniqueConstraint(fields=["session_id", "project", "number"], name="use_once")]
        indexes = [models.Index(fields=["project", "started_at"], name="use_by_project")]

    def __str__(self) -> str:
        return self.key

    @property
    def key(self) -> str:
        return self.session_id if self.number == 1 else f"{self.session_id}#{self.number}"


class AgentDay(models.Model):
    """The tallies of the uses that began on one day, added up, so that reports never scan the evidence."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    agent = models.CharField(max_length=200)
    name = models.CharField(max_length=200)
    day = models.DateField(db_index=True)
    uses = models.IntegerField(default=0)
    runs = models.IntegerField(default=0)
    verdicts = models.IntegerField(default=0)
    readable = models.IntegerField(default=0, help_text="Verdicts with known counts.")
    contested = models.IntegerField(default=0, help_text="Readable verdicts in reviews where a peer found something.")
    findings = models.IntegerField(default=0)
    p0 = models.IntegerField(default=0)
    p1 = models.IntegerField(default=0)
    p2 = models.IntegerField(default=0)
    p3 = models.IntegerField(default=0)
    unranked = models.IntegerField(default=0)
    serious = models.IntegerField(default=0)
    sole = models.IntegerField(default=0, help_text="Findings that only this agent made.")
    sole_serious = models.IntegerField(default=0)
    wrong_findings = models.IntegerField(default=0)
    overrides = models.IntegerField("corrections", default=0)
    agent_wrong = models.IntegerField(default=0)
    tokens = models.BigIntegerField(default=0)
    costed_runs = models.IntegerField(default=0, help_text="Runs whose tokens are known.")
    judged_tokens = models.BigIntegerField(default=0, help_text="Tokens of runs with a readable verdict.")
    judged_serious = models.IntegerField(default=0, help_text="Serious findings of runs whose tokens are known.")
    worth = models.BigIntegerField(default=0, help_text="The runs' worth, in thousandths.")

    class Meta:
        db_table = "agent_days"
        constraints = [models.UniqueConstraint(fields=["project", "day", "agent"], name="agent_day_once")]

    def __str__(self) -> str:
        return f"{self.name} on {self.day}"


DAY_COUNTS = tuple(f.name for f in AgentDay._meta.fields if isinstance(f, models.IntegerField) and not f.primary_key)
