"""Figures that follow from the runs, kept so that canaries and reports never scan those."""

from __future__ import annotations

from django.db import models

from evidence.models.log import Source
from evidence.models.project import Project


class Use(models.Model):
    """A stretch of one session that holds evidence. Derived: it is rebuilt whenever that evidence changes."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    session_id = models.CharField("session", max_length=128)
    number = models.PositiveIntegerField()
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.LOCAL.value)
    started_at = models.DateTimeField(db_index=True)
    last_run_at = models.DateTimeField()
    settles_at = models.DateTimeField(help_text="When it ended, or will have been silent for four hours.")
    tallies = models.JSONField(help_text="Counts by agent; a missing count is zero.")
    parts = models.JSONField(default=list, editable=False, help_text="What it added to the daily totals.")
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
