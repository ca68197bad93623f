"""The evidence, and the tables derived from it."""

from django.contrib import admin
from django.urls import reverse
from django.utils.text import Truncator

from evidence.admin.bases import BaseAdmin, LongListAdmin, ProjectFilter, agent_link, fixed_filter, link, session_link
from evidence.models import (
    MARKED,
    MARKED_USEFUL,
    SEPARATED,
    UNDONE,
    AgentDay,
    AgentMonth,
    Event,
    Evidence,
    Finding,
    Mark,
    ModelRate,
    ProjectAlias,
    Review,
    Run,
    Session,
    SpendDay,
    SpendMonth,
    Use,
)
from evidence.wire.records import REASONS

BY_PROJECT = ("project", ProjectFilter)
SESSION_HELP = "A session's whole id. Parts of one are not found."
AGENT_HELP = "An agent's whole name. Parts of one are not found."
SESSION_OR_AGENT_HELP = "A session's whole id, or an agent's whole name. Parts of them are not found."
EVENTS = [(Event.DISPATCH.value, "run"), (Event.VERDICT.value, "report"), (Event.CORRECTION.value, "correction")]
EVENTS += [(MARKED_USEFUL, "marked useful"), (MARKED, "marked"), (SEPARATED, "set apart"), (UNDONE, "mark, undone")]
CORRECTIONS = [(reason, Mark(reason).label) for reason in REASONS]
SEVERITIES = [*((str(rank), f"P{rank}") for rank in range(4)), ("", "unranked")]


@admin.register(ProjectAlias)
class ProjectAliasAdmin(BaseAdmin):
    list_display = ("key", "project")
    list_filter = ("project",)
    search_fields = ("key", "project__name")


@admin.register(Session)
class SessionAdmin(LongListAdmin):
    list_display = ("session_id", "project", "start_ts", "end_ts", "checkout", "evidence")
    list_filter = (BY_PROJECT, "start_ts")
    ordering = ("-start_ts", "-id")
    search_fields, search_help_text = ("session_id",), SESSION_HELP
    readonly_fields = ("evidence",)
    console_page = ("review", "project_id", "session_id")

    def evidence(self, session: Session) -> str:
        return link("Its evidence", "admin:evidence_evidence_changelist", session_id=session.session_id)


@admin.register(Evidence)
class EvidenceAdmin(LongListAdmin):
    list_display = ("ts", "project", session_link, agent_link, "kind", "summary")
    list_filter = (
        BY_PROJECT,
        fixed_filter("event", "event", EVENTS),
        fixed_filter("override_reason", "correction's reason", CORRECTIONS, event=Event.CORRECTION),
        "ts",
    )
    ordering = ("-ts", "-id")
    search_fields, search_help_text = ("session_id", "agent"), SESSION_OR_AGENT_HELP
    json_fields = ("context",)
    console_page = ("review", "project_id", "session_id")

    @admin.display(description="event")
    def kind(self, row: Evidence) -> str:
        return dict(EVENTS).get(row.event, row.event)

    def summary(self, row: Evidence) -> str:
        parts = [row.override_reason, *map(row.context.get, ("verdict_status", "summary", "description", "note"))]
        return Truncator(": ".join(str(part) for part in parts if part)).chars(70)


@admin.register(Review)
class ReviewAdmin(LongListAdmin):
    list_display = ("started_at", "project", session_link, "branch", "description", "source")
    list_filter = (BY_PROJECT, "source", "started_at")
    ordering = ("-started_at", "-id")
    search_fields, search_help_text = ("session_id",), SESSION_HELP
    readonly_fields = ("its_runs",)
    console_page = ("review", "pk")

    @admin.display(description="runs")
    def its_runs(self, review: Review) -> str:
        return link("Its runs", "admin:evidence_run_changelist", review__id__exact=review.pk)


@admin.register(Run)
class RunAdmin(LongListAdmin):
    list_display = ("started_at", "project", session_link, agent_link, "job", "model", "tokens", "finding_count")
    list_filter = (BY_PROJECT, "job", "source", "started_at")
    ordering = ("-started_at", "-id")
    search_fields, search_help_text = ("session_id", "agent"), SESSION_OR_AGENT_HELP
    json_fields = ("usage",)
    exclude = ("dispatch", "verdict")

    def view_on_site(self, run: Run) -> str:
        return reverse("review", args=[run.review_id] if run.review_id else [run.project_id, run.session_id])


@admin.register(Finding)
class FindingAdmin(LongListAdmin):
    list_display = ("ts", "project", agent_link, "rank", "title", "convergence", "fate", "mark")
    list_filter = (BY_PROJECT, fixed_filter("severity", "severity", SEVERITIES), "fate", "mark", "ts")
    ordering = ("-ts", "-id")
    search_fields, search_help_text = ("run__session_id", "agent"), SESSION_OR_AGENT_HELP
    exclude = ("verdict",)
    console_page = ("finding", "pk")


@admin.register(Use)
class UseAdmin(LongListAdmin):
    list_display = ("started_at", "project", session_link, "number", "agents", "settles_at")
    list_filter = (BY_PROJECT, "started_at")
    ordering = ("-started_at", "-id")
    search_fields, search_help_text = ("session_id",), SESSION_HELP
    json_fields = ("tallies", "agent_models", "versions", "excluded", "adjusted")

    def agents(self, use: Use) -> str:
        return Truncator(", ".join(sorted(use.tallies))).chars(120)


class TotalsAdmin(LongListAdmin):
    list_filter = (BY_PROJECT, "day")
    ordering = ("-day", "-id")
    search_fields, search_help_text = ("agent",), AGENT_HELP


@admin.register(AgentDay, AgentMonth)
class AgentDayAdmin(TotalsAdmin):
    list_display = ("day", "project", agent_link, "model", "runs", "other_runs", "findings", "useful", "tokens")


@admin.register(SpendDay, SpendMonth)
class SpendDayAdmin(TotalsAdmin):
    list_display = ("day", "project", agent_link, "billed_model", "is_review", "input_tokens", "output_tokens")


@admin.register(ModelRate)
class ModelRateAdmin(BaseAdmin):
    list_display = ("at", "project", "model", "cost_usd")
    list_filter = ("project",)
    ordering = ("-at", "-id")
    search_fields = ("model",)
    json_fields = ("usage",)
