"""The admin of canaries and their samples."""

from datetime import date
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.options import BaseModelAdmin
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html_join

from canaries.admin.feedback import decide, refusals_shown
from canaries.admin.tables import RevertingAdmin
from canaries.evaluation import evaluate_canary
from canaries.judge.figures import amount
from canaries.judge.threshold import METRICS
from canaries.models import Canary, CanarySample
from canaries.overrides import acknowledge_alert
from canaries.watch.outcome import metrics_of, outcome_sentence, sample_figures
from evidence.admin.bases import LongListAdmin, link, needs


@admin.display(description="session")
def sample_link(sample: CanarySample) -> str:
    session_id = sample.session_id.partition("#")[0]
    return link(sample.session_id, "review", sample.canary.project_id, session_id) if session_id else sample.session_id


@admin.display(description="fp rate")
def rounded_fp_rate(sample: CanarySample) -> str:
    return "" if sample.fp_rate is None else f"{sample.fp_rate:.2f}"


@admin.display(description="what the judge compared")
def judged_figures(sample: CanarySample) -> str:
    """Those that raised an alert come first, in bold."""
    canary = sample.canary
    if not hasattr(canary, "judged"):  # worked out once for all its samples on the page
        counted = [each for each in canary.samples.all() if not each.left_out]
        canary.judged = metrics_of(canary), sample_figures(canary, counted)  # type: ignore[attr-defined]
    metrics, figures = canary.judged  # type: ignore[attr-defined]
    lines = []
    for metric in sorted(metrics, key=lambda metric: metric.state != "alert"):
        value = figures.get(sample.session_id, {}).get(metric.name)
        if value is not None:
            tag = "strong" if metric.state == "alert" else "span"
            lines.append((tag, metric.label, amount(value, is_share=metric.is_share)))
    return format_html_join("", "<div><{0}>{1}: {2}</{0}></div>", lines)


SAMPLE_COLUMNS = (sample_link, judged_figures, "override_rate", rounded_fp_rate, "finding_density", "left_out")


class WithJudgedFigures(BaseModelAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[CanarySample]:
        """With all that `judged_figures` reads."""
        siblings = Prefetch("samples", CanarySample.objects.defer("counts").order_by("ts", "id"))
        canaries = Canary.objects.defer("baseline").prefetch_related(siblings)
        return super().get_queryset(request).prefetch_related(Prefetch("canary", canaries))


@admin.register(CanarySample)
class SampleAdmin(WithJudgedFigures, LongListAdmin):
    list_display = ("ts", "canary", *SAMPLE_COLUMNS)
    list_filter = ("canary__status", "canary__project", "ts")
    list_select_related = ()
    ordering = ("-id",)
    search_fields, search_help_text = ("session_id",), "A session's whole id, or ID#2 for what followed a long silence."
    json_fields = ("counts",)


class SampleInline(WithJudgedFigures, admin.TabularInline):
    model = CanarySample
    fields = readonly_fields = ("ts", *SAMPLE_COLUMNS)  # type: ignore[assignment]
    ordering = ("ts", "id")


class OpenAlertFilter(admin.SimpleListFilter):
    title, parameter_name = "need for a decision", "alert"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("open", "Open alerts")]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.open_alerts() if self.value() else queryset


@admin.register(Canary)
class CanaryAdmin(RevertingAdmin):
    list_display = ("group_id", "project", "kind", "state", "progress", "since", "outcome")
    list_filter = (OpenAlertFilter, "status", "kind", "cause", "project", "applied_at")
    list_select_related = ("project",)
    ordering = ("-applied_at", "-id")
    search_fields = ("group_id", "project__name", "verdict_reason", "^commit_sha")
    search_help_text = "Part of an agent's or a project's name or of the outcome, or the start of a commit id."
    actions = ("evaluate", "acknowledge", "revert")
    override_lookup = "canary__in"
    inlines = (SampleInline,)
    readonly_fields = ("state", "progress")
    json_fields = ("change", "settings", "metrics")
    console_page = ("canary", "pk")
    has_acknowledge_permission = needs("canaries.acknowledge_canary")
    has_evaluate_permission = needs("canaries.change_canary")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Canary]:
        return super().get_queryset(request).defer("baseline", "series")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        means = [(f"baseline_{name}", f"avg_{name}") for name in METRICS]
        window = ["window_uses", "window_expires_at", "uses_needed", "sample_count", "next_check_at", "closed_at"]
        details = [*window, "baseline_window", *means, *self.get_readonly_fields(request)[len(self.readonly_fields) :]]
        summary = ["group_id", "project", "kind", "source", "state", "progress", "verdict_reason", "cause"]
        return [
            (None, {"fields": summary}),
            ("Override", {"fields": ["modification", "applied_at", "file", "commit_sha"]}),
            ("Window and figures", {"fields": details, "classes": ["collapse"]}),
        ]

    @admin.display(description="status", ordering="status")
    def state(self, canary: Canary) -> str:
        status = canary.get_status_display()
        if canary.status != Canary.Status.ALERT or canary.is_open_alert:
            return status
        if not canary.acknowledged_by:  # what it watched has since been replaced
            return f"{status}, no longer open"
        return f"{status}, acknowledged by {canary.acknowledged_by}"

    @admin.display(description="sessions", ordering="uses_so_far")
    def progress(self, canary: Canary) -> str:
        return f"{canary.uses_so_far} of {canary.target_uses}"

    @admin.display(ordering="applied_at")
    def since(self, canary: Canary) -> date:
        return canary.applied_at.date()

    def outcome(self, canary: Canary) -> str:
        return link(outcome_sentence(canary), "canary", canary.pk)

    def buttons(self, row: Canary) -> dict[str, bool]:
        return {
            "evaluate": row.status == Canary.Status.ACTIVE,
            "acknowledge": row.is_open_alert,
            "revert": bool(row.modification and row.modification.is_live),
        }

    @admin.action(description="Evaluate now", permissions=["evaluate", "acknowledge", "revert"])
    def evaluate(self, request: HttpRequest, queryset: QuerySet[Canary]) -> HttpResponse:
        back, running = self.way_back(request, queryset), list(queryset.filter(status=Canary.Status.ACTIVE))
        if not running:
            messages.warning(request, "Nothing was changed: only active canaries are evaluated.")
        for canary in running:
            with refusals_shown(request):
                judged = evaluate_canary(canary)
                level = messages.WARNING if judged.is_open_alert else messages.SUCCESS
                self.message_user(request, f"{judged.group_id}: {self.state(judged)}. {judged.verdict_reason}", level)
        return redirect(back)

    @admin.action(description="Acknowledge the alert", permissions=["acknowledge"])
    def acknowledge(self, request: HttpRequest, queryset: QuerySet[Canary]) -> HttpResponse:
        back = self.way_back(request, queryset)
        for canary in queryset:
            decide(request, canary.project, acknowledge_alert, canary.group_id, canary_id=canary.pk)
        return redirect(back)
