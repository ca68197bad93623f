"""Projects: their names, and merging two into one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from canaries.admin.feedback import refusals_shown
from canaries.merging import merge_projects
from evidence.admin.bases import BaseAdmin
from evidence.admin.display import link
from evidence.models import Project
from signals.base.text import counted


class MergeForm(forms.Form):
    def __init__(self, data: Any, projects: Sequence[Project]) -> None:
        super().__init__(data)
        choices = [(p.pk, f"{p.name} ({p.key}), {counted(p.session_set.count(), 'session')}") for p in projects]
        self.fields["into"] = forms.TypedChoiceField(
            choices=choices, coerce=int, label="Project to keep", widget=forms.RadioSelect({"class": "radiolist"})
        )


@admin.register(Project)
class ProjectAdmin(BaseAdmin):
    list_display = ("name", "key", "last_event_at", "sessions")
    list_filter = ("last_event_at",)
    search_fields = ("name", "key", "aliases__key")
    actions = ("merge",)
    readonly_fields = ("key", "earlier_keys", "last_event_at", "sessions", "settings_at")
    json_fields = ("settings", "settings_warnings")

    has_change_permission = admin.ModelAdmin.has_change_permission

    def earlier_keys(self, project: Project) -> str:
        return ", ".join(project.all_keys()[1:]) or "none"

    def sessions(self, project: Project) -> str:
        return link("Its sessions", "admin:evidence_session_changelist", project__id__exact=project.pk)

    def save_model(self, request: HttpRequest, obj: Project, form: Any, change: bool) -> None:
        obj.save(update_fields=["name"])  # the worker may have written the rest since it was read

    def has_merge_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(["evidence.change_project", "evidence.delete_project"])

    @admin.action(description="Merge two projects", permissions=["merge"])
    def merge(self, request: HttpRequest, queryset: QuerySet[Project]) -> HttpResponse | None:
        projects = list(queryset)
        if len(projects) != 2:
            messages.error(request, "Select exactly two projects to merge.")
            return None
        form = MergeForm(request.POST if "post" in request.POST else None, projects)
        if not form.is_valid():
            title = "Merge two projects?"
            return self.form_page(request, "admin/canaries/merge.html", title, form, action="merge", selected=projects)
        source, into = sorted(projects, key=lambda project: project.pk == form.cleaned_data["into"])
        with refusals_shown(request):
            merge_projects(source, into, request.user.get_username())
            messages.success(request, f"Merged {source.key} into {into.name}, which now also receives its events.")
        return None
