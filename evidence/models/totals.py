"""Figures that follow from the runs, kept so that canaries and reports never scan those."""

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
    tallies = models.JSONField(help_text="Counts by reviewer; a missing count is zero.")
    parts = models.JSONField(default=dict, editable=False, help_text="What it added to the daily totals.")
    agent_models = models.JSONField(help_text="The model that each agent last ran on.")
    versions = models.JSONField(default=dict, help_text="Each reviewer's pairs of model and prompt version, in order.")
    adjusted = models.JSONField(null=True, help_text="Agents that its checkout adjusted throughout; null if unknown.")
    excluded = models.JSONField(null=True, help_text="Agents that its checkout excluded throughout; null if unknown.")

    class Meta:
        db_table = "uses"
        verbose_name, verbose_name_plural = "session tally", "session tallies"
        constraints = [models.UniqueConstraint(fields=["session_id", "project", "number"], name="use_once")]
        indexes = [
            models.Index(fields=["project", "started_at"], name="use_by_project"),
            models.Index(fields=["project", "source", "started_at"], name="use_by_source"),
            models.Index(fields=["project", "last_run_at", "started_at"], name="use_by_end"),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def key(self) -> str:
        return self.session_id if self.number == 1 else f"{self.session_id}#{self.number}"


class Totals(models.Model):
    """Sums over the runs that one agent began on one day, apart for each thing that a report can filter or split by.

    They are kept by month too, under its first day, so that a report on years reads few more rows than one on weeks.
    """

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    agent = models.CharField(max_length=200)
    day = models.DateField(db_index=True)
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.LOCAL.value)
    model = models.CharField(max_length=100, blank=True)
    prompt_version = models.CharField(max_length=64, blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.agent} from {self.day}"


DAY_GROUP = ("agent", "source", "model", "prompt_version")
SPEND_GROUP = (*DAY_GROUP, "is_review", "model_set", "billed_model")


class AgentTotals(Totals):
    """All but `other_runs` and `other_tokens` count reviews only. Scores are summed in thousandths."""

    name = models.CharField(max_length=200)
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
    unfinished = models.IntegerField(default=0)
    fixed = models.IntegerField(default=0)
    dismissed = models.IntegerField(default=0)
    left = models.IntegerField(default=0)
    useful = models.IntegerField(default=0, help_text="Findings that were fixed or marked useful.")
    sole_useful = models.IntegerField(default=0)
    lost = models.IntegerField(default=0, help_text="Sole faults that were useful, or are serious and open.")
    lost_serious = models.IntegerField(default=0)
    gain = models.BigIntegerField(default=0)
    noise = models.BigIntegerField(default=0)
    open_gain = models.BigIntegerField(default=0)
    open_noise = models.BigIntegerField(default=0)
    open_runs = models.IntegerField(default=0)
    peered = models.IntegerField(default=0, help_text="Readable runs in reviews where a peer's findings are known.")
    peered_sole = models.IntegerField(default=0)
    peered_sole_serious = models.IntegerField(default=0)
    reviews = models.IntegerField(default=0, help_text="Counted with the first run of each.")
    unread_reviews = models.IntegerField(default=0, help_text="Those with a finished run that no model has read.")
    read = models.IntegerField(default=0, help_text="Runs that a model has read.")
    rated = models.IntegerField(default=0, help_text="Runs whose fates were read, stated or marked.")
    rated_findings = models.IntegerField(default=0)
    rated_dismissed = models.IntegerField(default=0)
    rated_fixed = models.IntegerField(default=0)
    rated_left = models.IntegerField(default=0)
    rated_settled = models.IntegerField(default=0)
    rated_useful = models.IntegerField(default=0)
    unread = models.IntegerField(default=0, help_text="Finished runs that are not rated.")
    reading_microdollars = models.BigIntegerField(default=0, help_text="What reading cost, for runs of any job.")
    other_runs = models.IntegerField(default=0, help_text="Checks, and runs that were no review.")
    other_tokens = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


class SpendTotals(Totals):
    """Tokens, so that dollars follow from the prices of the day on which a report is read.

    A run has no price if any model that it used has none, so runs are kept apart by their set of models.
    """

    is_review = models.BooleanField()
    model_set = models.CharField(max_length=20, blank=True, help_text="A digest; empty for runs of one model.")
    billed_model = models.CharField(max_length=100, blank=True)
    runs = models.IntegerField(default=0, help_text="Counted in one row of each set, as `useful` is.")
    useful = models.IntegerField(default=0)
    fixed = models.IntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    cache_creation_input_tokens = models.BigIntegerField(default=0)
    cache_read_input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cache_creation_1h_input_tokens = models.BigIntegerField(default=0)
    web_search_requests = models.IntegerField(default=0)

    class Meta:
        abstract = True


class AgentDay(AgentTotals):
    class Meta:
        db_table = "agent_days"
        constraints = [models.UniqueConstraint(fields=["project", "day", *DAY_GROUP], name="agent_day_once")]


class AgentMonth(AgentTotals):
    class Meta:
        db_table = "agent_months"
        constraints = [models.UniqueConstraint(fields=["project", "day", *DAY_GROUP], name="agent_month_once")]


class SpendDay(SpendTotals):
    class Meta:
        db_table = "spend_days"
        constraints = [models.UniqueConstraint(fields=["project", "day", *SPEND_GROUP], name="spend_day_once")]


class SpendMonth(SpendTotals):
    class Meta:
        db_table = "spend_months"
        constraints = [models.UniqueConstraint(fields=["project", "day", *SPEND_GROUP], name="spend_month_once")]


def _counts_of(model: type[Totals]) -> tuple[str, ...]:
    return tuple(f.name for f in model._meta.fields if isinstance(f, models.IntegerField) and not f.primary_key)


DAY_COUNTS, SPEND_COUNTS = _counts_of(AgentDay), _counts_of(SpendDay)
BY_MONTH: dict[type[Totals], type[Totals]] = {AgentDay: AgentMonth, SpendDay: SpendMonth}
TOTALS_TABLES = (*BY_MONTH, *BY_MONTH.values())
