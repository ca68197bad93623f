"""The blacklist. Adding and removing are decisions, recorded with who made them."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from canaries.admin.feedback import answered_once, refusals_shown
from canaries.deciding import decisions
from canaries.deciding.safeguards import obstacle
from canaries.models import BlacklistEntry
from canaries.records import REASON_LENGTH
from evidence.admin.bases import BaseAdmin
from evidence.agents import MAX_NAME_LENGTH
from evidence.models import Project
from evidence.wire import fields
from evidence.wire.redaction import clean_text
from signals.base.refusal import Refusal


class BlacklistForm(forms.Form):
    project = forms.ModelChoiceField(Project.objects.all())
    agent = forms.CharField(max_length=MAX_NAME_LENGTH, widget=forms.TextInput({"class": "vTextField"}))
    reason = forms.CharField(
        max_length=REASON_LENGTH, required=False, widget=forms.TextInput({"class": "vLargeTextField"})
    )

    def clean_agent(self) -> str:
        try:
            agent = fields.agent(self.cleaned_data["agent"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
        if "project" in self.cleaned_data and (why := obstacle(self.cleaned_data["project"], agent)):
            raise forms.ValidationError(why)
        return agent

    def clean_reason(self) -> str:
        return clean_text(self.cleaned_data["reason"], REASON_LENGTH)


@admin.register(BlacklistEntry)
class BlacklistAdmin(BaseAdmin):
    list_display = ("pattern_key", "project", "blacklisted_at", "reason")
    list_filter = ("project", "blacklisted_at")
    ordering = ("pattern_key", "id")
    search_fields = ("pattern_key", "project__name", "reason")

    has_add_permission = admin.ModelAdmin.has_add_permission
    has_delete_permission = admin.ModelAdmin.has_delete_permission

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return answered_once(self._add)(request)

    def _add(self, request: HttpRequest) -> HttpResponse:
        form = BlacklistForm(request.POST or None)
        if form.is_valid():
            with refusals_shown(request):
                decisions.block_agent(actor=request.user.get_username(), **form.cleaned_data)
                messages.success(request, f"Blacklisted {form.cleaned_data['agent']}.")
                return redirect("admin:canaries_blacklistentry_changelist")
        return self.form_page(request, "admin/canaries/blacklist.html", "Blacklist an agent", form)

    def delete_model(self, request: HttpRequest, obj: BlacklistEntry) -> None:
        decisions.unblock_agent(obj.project, obj.pattern_key, request.user.get_username())

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[BlacklistEntry]) -> None:
        for entry in queryset:
            self.delete_model(request, entry)
