"""Projects: their names, merging two into one, and deleting one."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator

from canaries.admin.feedback import answered_once, refusals_shown
from canaries.notify.notices import publish_notices
from canaries.upkeep.deleting import delete_project, let_in
from canaries.upkeep.merging import merge_projects
from evidence.admin.bases import BaseAdmin, link, needs
from evidence.models import DeletedProject, Project
from evidence.roles import role_name
from signals.base.text import counted


class MergeForm(forms.Form):
    def __init__(self, data: Any, projects: Sequence[Project]) -> None:
        super().__init__(data)
        choices = [(p.pk, f"{p} ({p.key}), {counted(p.session_set.count(), 'session')}") for p in projects]
        self.fields["into"] = forms.TypedChoiceField(
            choices=choices, coerce=int, label="Project to keep", widget=forms.RadioSelect({"class": "radiolist"})
        )


class ProjectForm(forms.ModelForm):
    role_names = forms.JSONField(
        required=False,
        widget=forms.Textarea({"class": "vLargeTextField", "rows": 4}),
        help_text="The new name of each role that was renamed or joined. The reviewer's page parts them again.",
    )

    def clean_role_names(self) -> dict[str, str]:
        names = self.cleaned_data["role_names"] or {}
        if not isinstance(names, dict) or not all(map(_is_a_name, [*names, *names.values()])):
            raise forms.ValidationError('Give an object of roles, such as {"role:dry": "role:reuse"}.')
        return names


def _is_a_name(name: object) -> bool:
    """A role may have been joined to a named agent, such as `kit:reviewer`."""
    return isinstance(name, str) and bool(name) and role_name(name) == name


@admin.register(Project)
@method_decorator(answered_once, "changelist_view")
class ProjectAdmin(BaseAdmin):
    list_display = ("__str__", "key", "last_event_at", "sessions")
    list_filter = ("last_event_at",)
    search_fields = ("name", "label", "key", "aliases__key")
    actions = ("merge",)
    form = ProjectForm
    readonly_fields = ("label", "key", "earlier_keys", "last_event_at", "sessions", "settings_at")
    json_fields = ("settings", "settings_warnings")

    has_change_permission = admin.ModelAdmin.has_change_permission
    has_delete_permission = admin.ModelAdmin.has_delete_permission
    has_merge_permission = needs("evidence.change_project", "evidence.delete_project")

    def get_actions(self, request: HttpRequest) -> Any:
        """The stock deletion would load and list every row of the project."""
        actions = super().get_actions(request)
        actions.pop("delete_selected", None)
        return actions

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if not self.has_delete_permission(request):
            raise PermissionDenied
        project = self.get_object(request, object_id)
        if project is None:
            messages.info(request, "That project is deleted.")
        elif request.method == "POST":
            with refusals_shown(request):
                delete_project(project)
                self.log_deletions(request, [project])  # type: ignore[arg-type]
                messages.success(request, f"Deleted {project}, and all that was stored about it.")
        else:
            template, sessions = "admin/canaries/delete_project.html", counted(project.session_set.count(), "session")
            return self.form_page(request, template, f"Delete {project}?", project=project, sessions=sessions)
        return redirect("admin:evidence_project_changelist")

    def earlier_keys(self, project: Project) -> str:
        return ", ".join(project.all_keys()[1:]) or "none"

    def sessions(self, project: Project) -> str:
        return link("Its sessions", "admin:evidence_session_changelist", project__id__exact=project.pk)

    def save_model(self, request: HttpRequest, obj: Project, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_data)  # the worker may have written the rest since it was read
        Project.objects.refresh_labels()
        transaction.on_commit(partial(publish_notices, obj))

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
            remarks = merge_projects(source, into, request.user.get_username())
            messages.success(request, f"Merged {source.key} into {into}, which now also receives its events.")
            for remark in remarks:
                messages.warning(request, remark)
        return None


@admin.register(DeletedProject)
class DeletedProjectAdmin(BaseAdmin):
    list_display = ("name", "key", "deleted_at")
    list_filter = ("deleted_at",)
    search_fields = ("name",)
    actions = ("let_in_again",)
    json_fields = ("keys", "reverts")
    has_let_in_permission = needs("evidence.delete_project")

    @admin.action(description="Let in again", permissions=["let_in"])
    def let_in_again(self, request: HttpRequest, queryset: QuerySet[DeletedProject]) -> None:
        for deleted in queryset:
            let_in(deleted)
            messages.success(request, f"{deleted} is recorded again from now on.")
