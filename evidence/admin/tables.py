"""The evidence, and the tables derived from it."""

from __future__ import annotations

from django.contrib import admin
from django.urls import reverse
from django.utils.text import Truncator

from evidence.admin.bases import BaseAdmin
from evidence.admin.display import agent_link, link, session_link
from evidence.admin.long_lists import LongListAdmin, ProjectFilter, fixed_filter
from evidence.ingest.corrections import UNDONE
from evidence.models import AgentDay, Event, Evidence, Finding, ProjectAlias, Reason, Session, Use

BY_PROJECT = ("project", ProjectFilter)
SESSION_HELP = "A session's whole id. Parts of one are not found."
SESSION_OR_AGENT_HELP = "A session's whole id, or an agent's whole name. Parts of them are not found."
EVENTS = [*Event.choices, (UNDONE, "correction, undone")]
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

    @admin.display(description="evidence")
    def evidence(self, session: Session) -> str:
        return link("Its evidence", "admin:evidence_evidence_changelist", session_id=session.session_id)

    def view_on_site(self, session: Session) -> str:
        return reverse("review", args=[session.project_id, session.session_id])


@admin.register(Evidence)
class EvidenceAdmin(LongListAdmin):
    list_display = ("ts", "project", session_link, agent_link, "kind", "summary")
    list_filter = (
        BY_PROJECT,
        fixed_filter("event", "event", EVENTS),
        fixed_filter("override_reason", "correction's reason", Reason.choices, event=Event.CORRECTION),
        "ts",
    )
    ordering = ("-ts", "-id")
    search_fields, search_help_text = ("session_id", "agent"), SESSION_OR_AGENT_HELP
    json_fields = ("context",)

    @admin.display(description="event")
    def kind(self, row: Evidence) -> str:
        return dict(EVENTS).get(row.event, row.event)

    def summary(self, row: Evidence) -> str:
        parts = [row.override_reason, *map(row.context.get, ("verdict_status", "summary", "description", "note"))]
        return Truncator(": ".join(str(part) for part in parts if part)).chars(70)

    def view_on_site(self, row: Evidence) -> str:
        return reverse("review", args=[row.project_id, row.session_id])


@admin.register(Finding)
class FindingAdmin(LongListAdmin):
    list_display = ("ts", "project", agent_link, "rank", "title", "convergence", "mark")
    list_filter = (BY_PROJECT, fixed_filter("severity", "severity", SEVERITIES), "mark", "ts")
    ordering = ("-ts", "-id")
    search_fields, search_help_text = ("verdict__session_id", "agent"), SESSION_OR_AGENT_HELP

    def view_on_site(self, finding: Finding) -> str:
        review = [finding.project_id, finding.verdict.session_id]
        return reverse("review", args=review, fragment=f"finding-{finding.pk}")


@admin.register(Use)
class UseAdmin(LongListAdmin):
    list_display = ("started_at", "project", session_link, "number", "agents", "settles_at")
    list_filter = (BY_PROJECT, "started_at")
    ordering = ("-started_at", "-id")
    search_fields, search_help_text = ("session_id",), SESSION_HELP
    json_fields = ("tallies", "agent_models", "excluded")

    def agents(self, use: Use) -> str:
        return Truncator(", ".join(sorted(use.tallies))).chars(120)


@admin.register(AgentDay)
class AgentDayAdmin(LongListAdmin):
    list_display = ("day", "project", agent_link, "runs", "readable", "findings", "serious", "overrides", "tokens")
    list_filter = (BY_PROJECT, "day")
    ordering = ("-day", "-id")
    search_fields, search_help_text = ("agent",), "An agent's whole name. Parts of one are not found."
