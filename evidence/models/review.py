"""Reviews, their runs, and the runs' findings."""

from __future__ import annotations

from django.db import models

from evidence.models.log import Evidence, Reason, Source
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
    """One turn of work by one agent. Its ids say which; its other columns follow from its two rows in the log."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    session_id = models.CharField("session", max_length=128)
    run_id = models.CharField(max_length=200, blank=True, help_text="The subagent's id. Its later turns share it.")
    tool_use_id = models.CharField(max_length=200, blank=True, help_text="The call that started or resumed it.")
    dispatch = models.OneToOneField(Evidence, models.CASCADE, null=True, blank=True, related_name="dispatched_run")
    verdict = models.OneToOneField(Evidence, models.CASCADE, null=True, blank=True, related_name="judged_run")
    seen_fates = models.JSONField(default=list, editable=False, help_text="What its session showed of its findings.")

    review = models.ForeignKey(Review, models.SET_NULL, null=True, blank=True, related_name="runs")
    agent = models.CharField("reviewer, lower case", max_length=200)
    name = models.CharField("reviewer", max_length=200)
    subagent_type = models.CharField(max_length=200, blank=True)
    description = models.CharField(max_length=500, blank=True)
    job = models.CharField(max_length=10, choices=Job.choices, default=Job.OTHER.value)
    workflow = models.CharField(max_length=200, blank=True)
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.LOCAL.value)
    model = models.CharField(max_length=100, blank=True)
    prompt_version = models.CharField(max_length=64, blank=True)
    started_at = models.DateTimeField("started")
    ended_at = models.DateTimeField("ended", null=True, blank=True)
    unfinished = models.BooleanField(default=False, help_text="It was cut short, or never reported.")
    usage = models.JSONField(default=dict, blank=True, help_text="Tokens by model and kind; empty if unknown.")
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

    class Meta:
        db_table = "runs"
        indexes = [
            models.Index(fields=["session_id"], name="run_by_session"),
            models.Index(fields=["project", "agent", "started_at", "id", "source"], name="run_by_agent"),
            models.Index(fields=["started_at", "id", "project", "job", "source"], name="run_by_time"),
        ]

    def __str__(self) -> str:
        return f"Run of {self.name}"

    @property
    def first_row(self) -> Evidence:
        return self.dispatch or self.log_rows[0]

    @property
    def log_rows(self) -> list[Evidence]:
        """Its dispatch, then its verdict. It has at least one of them."""
        return [row for row in (self.dispatch, self.verdict) if row]


class FindingQuerySet(models.QuerySet["Finding"]):
    def sole(self) -> FindingQuerySet:
        """One finding for each fault that only its reviewer made and nobody marked wrong."""
        return self.filter(convergence=1, is_repeat=False).exclude(mark=Reason.WRONG)

    def lost_without_agent(self) -> FindingQuerySet:
        """What excluding their reviewer would have lost: its sole faults that were useful, or are serious and open."""
        may_matter = models.Q(severity__in=(0, 1), fate=Fate.OPEN)
        return self.sole().filter(models.Q(fate=Fate.FIXED) | models.Q(is_useful=True) | may_matter)

    def serious(self) -> FindingQuerySet:
        return self.filter(severity__in=(0, 1)).exclude(mark=Reason.WRONG)

    def useful(self) -> FindingQuerySet:
        return self.filter(models.Q(fate=Fate.FIXED) | models.Q(is_useful=True))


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
    mark = models.CharField(max_length=20, blank=True, choices=Reason.choices, help_text="Its correction's reason.")
    is_useful = models.BooleanField("marked useful", default=False)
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
        """A P0 or P1 that nobody marked wrong."""
        return self.severity in (0, 1) and self.mark != Reason.WRONG

    @property
    def standing_mark(self) -> str:
        """What a person has said of it: a correction's reason, "useful", or nothing."""
        return USEFUL if self.is_useful else self.mark
