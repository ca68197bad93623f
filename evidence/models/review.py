"""Reviews, their runs, and the runs' findings."""

from __future__ import annotations

from datetime import datetime
from functools import cached_property

from django.db import models

from evidence.agents import agent_key
from evidence.models.log import Evidence, Source
from evidence.models.project import Project
from evidence.wire.records import USEFUL


class Job(models.TextChoices):
    REVIEW = "review", "review"
    CHECK = "check", "check"
    OTHER = "other", "other"


class Fate(models.TextChoices):
    FIXED = "fixed", "fixed"
    DISMISSED = "dismissed", "dismissed"
    LEFT = "left", "left"
    OPEN = "open", "open"


class Mark(models.TextChoices):
    """What a person can say of a finding, besides that it was useful. The first three are corrections."""

    WRONG = "agent_wrong", "wrong"
    DEPRIORITIZED = "deprioritized", "deprioritized"
    ALREADY_FIXED = "already_fixed", "already fixed"
    FIXED = "fixed", "fixed"
    LEFT = "left", "not fixed"
    NOT_A_FINDING = "not_a_finding", "not a finding"


_VOID = (Mark.WRONG, Mark.NOT_A_FINDING)


class ReadBy(models.TextChoices):
    MODEL = "model", "a model"
    LAYOUT = "layout", "its layout"


class Review(models.Model):
    """The runs that looked at one change together."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    session_id = models.CharField("session", max_length=128)
    started_at = models.DateTimeField("started")
    ended_at = models.DateTimeField("ended", help_text="The last that is known of its runs.")
    branch = models.CharField(max_length=300, blank=True)
    description = models.CharField(max_length=500, blank=True)
    folder = models.CharField(max_length=1000, blank=True)
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.LOCAL.value)

    class Meta:
        db_table = "reviews"
        indexes = [
            models.Index(fields=["session_id"], name="review_by_session"),
            models.Index(fields=["project", "started_at"], name="review_by_project"),
            models.Index(fields=["started_at", "id", "project", "source"], name="review_by_time"),
        ]

    def __str__(self) -> str:
        return f"Review {self.pk}"


class Run(models.Model):
    """One turn of work by one agent. Its findings, review and rows of the log follow from what was told of it."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    session_id = models.CharField("session", max_length=128)
    run_id = models.CharField(max_length=200, blank=True, help_text="The subagent's id. Its later turns share it.")
    tool_use_id = models.CharField(max_length=200, blank=True, help_text="The call that started or resumed it.")

    # The best account of its request, and of its spend.
    request = models.JSONField(null=True, editable=False, help_text="The reviewer, job and workflow that were told.")
    subagent_type = models.CharField(max_length=200, blank=True)
    description = models.CharField(max_length=500, blank=True)
    excluded = models.JSONField(null=True, editable=False, help_text="By its checkout; null if unknown.")
    adjusted = models.JSONField(null=True, editable=False, help_text="By its checkout; null if unknown.")
    reader = models.PositiveIntegerField(default=0, help_text="The version of the code that read its spend.")
    model = models.CharField(max_length=100, blank=True)
    prompt_version = models.CharField(max_length=64, blank=True)
    branch = models.CharField(max_length=300, blank=True)
    folder = models.CharField(max_length=1000, blank=True)
    started_at = models.DateTimeField("started")
    ended_at = models.DateTimeField("ended", null=True, blank=True)
    was_cut_short = models.BooleanField(default=False)
    is_guided = models.BooleanField(null=True, help_text="Whether it got any guidance; null if no transcript tells.")
    usage = models.JSONField(default=dict, blank=True, help_text="Tokens by model and kind; empty if unknown.")

    # The best readings of what it reported.
    results = models.JSONField(default=dict, editable=False, help_text="Of each report's layout, by its basis.")
    reading = models.JSONField(null=True, editable=False, help_text="A model's.")
    seen_fates = models.JSONField(default=list, editable=False, help_text="What its session showed of its findings.")
    report_files = models.JSONField(default=dict, editable=False, help_text="The folder's id, by path and time.")
    imported = models.JSONField(default=dict, editable=False, help_text="The bash plugin's rows, by event.")
    former_findings = models.JSONField(default=list, editable=False, help_text="They get their ids back on return.")

    # What follows from those.
    dispatch = models.OneToOneField(Evidence, models.CASCADE, null=True, blank=True, related_name="dispatched_run")
    verdict = models.OneToOneField(Evidence, models.CASCADE, null=True, blank=True, related_name="judged_run")
    review = models.ForeignKey(Review, models.SET_NULL, null=True, blank=True, related_name="runs")
    agent = models.CharField("reviewer, lower case", max_length=200)
    name = models.CharField("reviewer", max_length=200)
    job = models.CharField(max_length=10, choices=Job.choices, default=Job.OTHER.value)
    workflow = models.CharField(max_length=200, blank=True)
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.LOCAL.value)
    unfinished = models.BooleanField(default=False, help_text="It was cut short, or never reported.")
    tokens = models.BigIntegerField(null=True, blank=True)
    status = models.CharField(max_length=20, blank=True)
    summary = models.CharField(max_length=300, blank=True)
    detail_path = models.CharField("report", max_length=500, blank=True)
    is_readable = models.BooleanField(default=False, help_text="Its findings are known, and not only their number.")
    read_by = models.CharField(max_length=10, blank=True, choices=ReadBy.choices)
    reading_cost = models.FloatField(null=True, blank=True, help_text="Its share of what reading it cost, in dollars.")
    is_rated = models.BooleanField(default=False, help_text="A model read it, or all its fates are stated or marked.")
    finding_count = models.PositiveIntegerField(null=True, blank=True)
    p0_count = models.PositiveIntegerField(null=True, blank=True)
    p1_count = models.PositiveIntegerField(null=True, blank=True)
    p2_count = models.PositiveIntegerField(null=True, blank=True)
    p3_count = models.PositiveIntegerField(null=True, blank=True)

    reviewer_before_renames = ""  # known while its session is worked out

    class Meta:
        db_table = "runs"
        indexes = [
            models.Index(fields=["session_id"], name="run_by_session"),
            models.Index(fields=["project", "agent", "started_at", "id", "source"], name="run_by_agent"),
            models.Index(fields=["started_at", "id", "project", "job", "source"], name="run_by_time"),
            models.Index(fields=["project", "branch", "source", "started_at"], name="run_by_branch"),
        ]

    def __str__(self) -> str:
        return f"Run of {self.name}"

    @property
    def given_name(self) -> str:
        """The name that its request, or else its report, came under."""
        told: dict[str, str] = self.request or next(
            (self.results[basis] for basis in sorted(self.results, reverse=True)), {}
        )
        return told.get("agent", self.name)

    @property
    def last_seen(self) -> datetime:
        return max(self.ended_at or self.started_at, self.started_at)

    @property
    def awaits_reading(self) -> bool:
        """A bot's pass has nothing to read but replies, which are not stored; its import tells of those."""
        return not self.unfinished and self.read_by != ReadBy.MODEL and self.source != Source.PR

    @property
    def has_read_findings(self) -> bool:
        """A model that was not shown its report can still tell its job."""
        return self.reading is not None and self.reading["findings"] is not None

    @cached_property
    def listed_findings(self) -> list[Finding]:
        return list(self.findings.order_by("position")) if self.pk else []

    @property
    def real_findings(self) -> list[Finding]:
        return [finding for finding in self.listed_findings if finding.mark != Mark.NOT_A_FINDING]

    def goes_by(self, agent: str) -> bool:
        """Whether that is its reviewer, its type, or a name that it was reported under."""
        names = [self.name, self.given_name, self.subagent_type, *(told["agent"] for told in self.results.values())]
        return agent_key(agent) in map(agent_key, names)


class FindingQuerySet(models.QuerySet["Finding"]):
    def sole(self) -> FindingQuerySet:
        """One finding for each fault that only its reviewer made and nobody marked wrong, or as no finding."""
        return self.filter(convergence=1, is_repeat=False).exclude(mark__in=_VOID)

    def lost_without_agent(self) -> FindingQuerySet:
        """What excluding their reviewer would have lost: its sole faults that were useful, or are serious and open."""
        may_matter = models.Q(severity__in=(0, 1), fate=Fate.OPEN)
        return self.sole().filter(models.Q(fate=Fate.FIXED) | models.Q(is_useful=True) | may_matter)


class Finding(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="findings")
    verdict = models.ForeignKey(Evidence, models.CASCADE, related_name="findings")
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    agent = models.CharField(max_length=200)
    ts = models.DateTimeField("time")
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.LOCAL.value)
    position = models.PositiveSmallIntegerField(default=0, help_text="Its place in the report, from 0.")
    label = models.CharField(max_length=40, blank=True, help_text="The report's own id for it.")
    severity = models.PositiveSmallIntegerField(null=True, blank=True, help_text="0 to 3; empty if unranked.")
    title = models.CharField(max_length=300)
    detail = models.CharField(max_length=1000, blank=True, help_text="The reviewer's own explanation.")
    file = models.CharField(max_length=300, blank=True)
    line = models.PositiveIntegerField(null=True, blank=True)
    url = models.CharField(max_length=500, blank=True, help_text="Its comment on a pull request.")
    fault = models.PositiveIntegerField(default=0, help_text="The same for its review's findings of one problem.")
    is_repeat = models.BooleanField(default=False, help_text="Another finding of its reviewer stands for its fault.")
    convergence = models.PositiveSmallIntegerField(default=1, help_text="Agents of the review that made it.")
    stated_convergence = models.PositiveSmallIntegerField(null=True, blank=True, help_text="From findings.json.")
    mark = models.CharField(max_length=20, blank=True, choices=Mark.choices)
    is_useful = models.BooleanField("marked useful", default=False)
    is_separate = models.BooleanField(default=False, help_text="A person said that it shares no fault.")
    fate = models.CharField(max_length=10, choices=Fate.choices, default=Fate.OPEN.value)
    fate_basis = models.CharField(max_length=12, blank=True, help_text="What kind of evidence its fate has.")
    fate_evidence = models.JSONField(null=True, blank=True, help_text="A quote, who said it and when, or a file.")
    missed_by = models.ForeignKey(
        Review, models.SET_NULL, null=True, blank=True, related_name="missed", help_text="The local review before it."
    )

    objects = FindingQuerySet.as_manager()

    class Meta:
        db_table = "findings"
        # The later columns are what lists filter by, so that a page is found and counted without reading the table.
        indexes = [
            models.Index(
                fields=["project", "agent", "ts", "id", "severity", "fate", "source"], name="finding_by_agent"
            ),
            models.Index(fields=["project", "agent", "convergence", "ts"], name="finding_by_convergence"),
            models.Index(fields=["fate", "severity", "ts", "id", "project", "source"], name="finding_by_fate"),
            models.Index(
                fields=["project", "ts", "id"], condition=models.Q(missed_by__isnull=False), name="finding_missed"
            ),
            models.Index(
                fields=["ts", "id", "project", "severity", "mark", "agent", "fate", "source"], name="finding_by_time"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.rank} {self.title}"

    @property
    def rank(self) -> str:
        return "unranked" if self.severity is None else f"P{self.severity}"

    @property
    def is_serious(self) -> bool:
        """A P0 or P1 that nobody marked wrong, or as no finding."""
        return self.severity in (0, 1) and self.mark not in _VOID

    @property
    def has_helped(self) -> bool:
        return self.is_useful or self.fate == Fate.FIXED

    @property
    def standing_mark(self) -> str:
        """What a person has said of it: a `Mark`, "useful", or nothing."""
        return USEFUL if self.is_useful else self.mark
