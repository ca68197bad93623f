"""Overrides, proposals, and the records of what happened to them."""

from __future__ import annotations

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.text import Truncator

from canaries.admin.applying import add_override
from canaries.admin.repeats import answered_once
from canaries.admin.reverting import RevertingAdmin
from canaries.models import Canary, Checkout, Decision, Modification, Notification, Proposal
from evidence.admin.bases import BaseAdmin
from evidence.admin.display import agent_link, link
from evidence.admin.long_lists import fixed_filter

DECIDED = (
    *("proposed", "approved", "kept", "applied", "adopted", "imported"),
    *("acknowledged", "blacklisted", "unblocked", "merged", "superseded", "renamed"),
)
OUTCOMES = [choice for choice in Canary.Status.choices if choice[0] != Canary.Status.ACTIVE]
ACTIONS = [*zip(DECIDED, DECIDED, strict=True), *OUTCOMES]


@admin.register(Modification)
class OverrideAdmin(RevertingAdmin):
    list_display = ("group_id", "project", "does", "status", "ts", "created_by", "reason", "canaries")
    list_filter = ("status", "kind", "origin", "project", "ts")
    ordering = ("-ts", "-id")
    search_fields = ("group_id", "project__name", "evidence_summary", "created_by", "reverted_by", "^commit_sha")
    actions = ("revert",)
    readonly_fields = ("canaries",)
    json_fields = ("change", "entry")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("canaries.apply_override")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return answered_once(add_override)(request, self)

    @admin.display(description="kind", ordering="kind")
    def does(self, override: Modification) -> str:
        return override.words.badge

    def reason(self, override: Modification) -> str:
        return Truncator(override.evidence_summary).chars(110)

    @admin.display(description="canary")
    def canaries(self, override: Modification) -> str:
        return link("Its canary", "admin:canaries_canary_changelist", modification__id__exact=override.pk)

    def view_on_site(self, override: Modification) -> str:
        return reverse("agent", args=[override.project_id, override.agent])


@admin.register(Proposal)
class ProposalAdmin(BaseAdmin):
    list_display = ("name", "project", "kind", "status", "road", "reason", "created_at", "decided_by", "console")
    list_filter = ("status", "kind", "road", "project", "created_at")
    ordering = ("-id",)
    search_fields = ("name", "project__name", "reason", "decided_by")
    json_fields = ("change", "preview")

    def console(self, proposal: Proposal) -> str:
        return link("Decide" if proposal.status == Proposal.Status.OPEN else "View", "proposal", proposal.pk)

    def view_on_site(self, proposal: Proposal) -> str:
        return reverse("proposal", args=[proposal.pk])


@admin.register(Decision)
class DecisionAdmin(BaseAdmin):
    list_display = ("ts", "project", agent_link, "action", "by", "summary")
    list_filter = (fixed_filter("action", "action", ACTIONS), "project", "ts")
    ordering = ("-ts", "-id")
    search_fields = ("agent", "actor", "note")

    @admin.display(ordering="actor")
    def by(self, decision: Decision) -> str:
        return decision.actor or "Interverse"

    @admin.display(description="note")
    def summary(self, decision: Decision) -> str:
        return Truncator(decision.note).chars(110)


@admin.register(Checkout)
class CheckoutAdmin(BaseAdmin):
    list_display = ("path", "machine", "project", "branch", "exclusions", "problem", "seen_at")
    list_filter = ("project", "seen_at", ("problem", admin.EmptyFieldListFilter))
    ordering = ("-seen_at", "-id")
    search_fields = ("path", "machine", "branch")

    @admin.display(description="overrides")
    def exclusions(self, checkout: Checkout) -> int:
        return len(checkout.entries)


@admin.register(Notification)
class NotificationAdmin(BaseAdmin):
    list_display = ("subject", "project", "destination", "created_at", "sent_at", "attempts", "last_error")
    list_filter = (("sent_at", admin.EmptyFieldListFilter), "project", "created_at")
    ordering = ("-id",)
    search_fields = ("subject", "destination", "last_error")
