"""Overrides, proposals, the blacklist, and the records of what happened to them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.text import Truncator

from canaries.admin.feedback import answered_once, override_url, refusals_shown
from canaries.deciding import decisions
from canaries.deciding.safeguards import obstacle
from canaries.models import BlacklistEntry, Canary, Checkout, Decision, Modification, Notification, Proposal
from canaries.records import REASON_LENGTH
from evidence.admin.bases import BaseAdmin, agent_link, fixed_filter, link, needs
from evidence.agents import MAX_NAME_LENGTH
from evidence.models import Project
from evidence.wire import fields
from evidence.wire.redaction import clean_text
from signals.base.refusal import Refusal

DECIDED = (
    *("proposed", "approved", "kept", "applied", "adopted", "imported"),
    *("acknowledged", "blacklisted", "unblocked", "merged", "superseded", "renamed"),
)
OUTCOMES = [choice for choice in Canary.Status.choices if choice[0] != Canary.Status.ACTIVE]
ACTIONS = [*zip(DECIDED, DECIDED, strict=True), *OUTCOMES]


@method_decorator(answered_once, "changelist_view")
class RevertingAdmin(BaseAdmin):
    """Its action leads to the console's form, which names the checkout and asks for a reason."""

    change_form_template = "admin/canaries/change_form.html"
    override_lookup = "pk__in"  # from an override to the rows of this admin
    has_revert_permission = needs("canaries.revert_canary")

    @admin.action(description="Revert the override", permissions=["revert"])
    def revert(self, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse:
        chosen = Modification.objects.filter(**{self.override_lookup: queryset.values("pk")}).live().distinct()
        pages = {f"{each.words.title} in {each.project}": f"{override_url(each)}#revert" for each in chosen}
        if len(pages) == 1:
            return redirect(*pages.values())
        for title, address in pages.items():
            said = format_html('Each has a form of its own: <a href="{}">revert the {}</a>', address, title)
            messages.info(request, said)
        if not pages:
            messages.warning(request, "Nothing was changed: the override is already reverted, or was never in force.")
        return redirect(self.way_back(request, queryset))

    def way_back(self, request: HttpRequest, queryset: QuerySet[Any]) -> str:
        """A button on a row's own page posts to the list, as the list's own actions do."""
        if "from_page" in request.POST and (row := queryset.first()):
            return reverse(f"admin:canaries_{self.opts.model_name}_change", args=[row.pk])
        return request.get_full_path()

    def buttons(self, row: Any) -> dict[str, bool]:
        """The actions that make sense for it now."""
        return {"revert": row.is_live}

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        offered = self.buttons(context["original"])
        actions = self.get_actions(request).values()
        context["buttons"] = [(name, label) for _, name, label in filter(None, actions) if offered[name]]
        return super().render_change_form(request, context, *args, **kwargs)


@admin.register(Modification)
class OverrideAdmin(RevertingAdmin):
    list_display = ("group_id", "project", "does", "status", "ts", "created_by", "reason", "canaries")
    list_filter = ("status", "kind", "origin", "project", "ts")
    ordering = ("-ts", "-id")
    search_fields = ("group_id", "project__name", "evidence_summary", "created_by", "reverted_by", "^commit_sha")
    actions = ("revert",)
    readonly_fields = ("canaries",)
    json_fields = ("change", "entry")
    console_page = ("agent", "project_id", "agent")
    has_add_permission = needs("canaries.apply_override")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        messages.info(request, "Open a reviewer. Its page shows what an override would do, and applies it.")
        return redirect("agents")

    @admin.display(description="kind", ordering="kind")
    def does(self, override: Modification) -> str:
        return override.words.badge

    def reason(self, override: Modification) -> str:
        return Truncator(override.evidence_summary).chars(110)

    @admin.display(description="canary")
    def canaries(self, override: Modification) -> str:
        return link("Its canary", "admin:canaries_canary_changelist", modification__id__exact=override.pk)


@admin.register(Proposal)
class ProposalAdmin(BaseAdmin):
    list_display = ("name", "project", "kind", "status", "road", "reason", "created_at", "decided_by", "console")
    list_filter = ("status", "kind", "road", "project", "created_at")
    ordering = ("-id",)
    search_fields = ("name", "project__name", "reason", "decided_by")
    json_fields = ("change", "preview")
    console_page = ("proposal", "pk")

    def console(self, proposal: Proposal) -> str:
        return link("Decide" if proposal.status == Proposal.Status.OPEN else "View", "proposal", proposal.pk)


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

    @method_decorator(answered_once)
    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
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
