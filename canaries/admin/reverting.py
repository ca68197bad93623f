"""The revert action, which canaries and overrides both offer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from canaries.admin.checkout import named_checkout, target_as_named
from canaries.admin.feedback import refusals_shown, show_result
from canaries.admin.repeats import answered_once
from canaries.models import Modification
from canaries.overrides import revert_override
from canaries.records import REASON_LENGTH
from evidence.admin.bases import BaseAdmin


class RevertForm(forms.Form):
    reason = forms.CharField(
        max_length=REASON_LENGTH,
        required=False,
        widget=forms.TextInput({"class": "vLargeTextField"}),
        help_text="Recorded with your name.",
    )
    blacklist = forms.BooleanField(
        required=False, label="Blacklist the reviewer", help_text="It then gets no proposal or override again."
    )


class RevertingAdmin(BaseAdmin):
    change_form_template = "admin/canaries/change_form.html"
    override_lookup = "pk__in"  # from an override to the rows of this admin

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return answered_once(super().changelist_view)(request, extra_context)

    def has_revert_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("canaries.revert_canary")

    @admin.action(description="Revert the override", permissions=["revert"])
    def revert(self, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse:
        selected, back = list(queryset), self.way_back(request, queryset)
        chosen = Modification.objects.filter(**{self.override_lookup: [row.pk for row in selected]})
        overrides = list(chosen.routing().distinct().select_related("project").order_by("id"))
        is_confirmed = "post" in request.POST
        if not is_confirmed:
            overrides = [override for override in overrides if override.is_live]
        if not overrides:
            messages.warning(request, "Nothing was changed: the override is already reverted, or was never in force.")
            return redirect(back)
        form = RevertForm(request.POST if is_confirmed else None)
        if form.is_valid():
            _revert_each(request, overrides, **form.cleaned_data)
            return redirect(back)
        projects = dict.fromkeys(override.project for override in overrides)
        return self.form_page(
            request,
            "admin/canaries/revert.html",
            f"Revert the {overrides[0]}?" if len(overrides) == 1 else f"Revert {len(overrides)} overrides?",
            form,
            overrides=overrides,
            checkouts=[named_checkout(project) for project in projects],
            action="revert",
            selected=selected,
            back=back,
        )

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


def _revert_each(request: HttpRequest, overrides: Iterable[Modification], reason: str, blacklist: bool) -> None:
    for override in overrides:
        with refusals_shown(request):
            target, agent = target_as_named(request, override.project), override.group_id
            show_result(
                request, revert_override(target, agent, reason=reason, blacklist=blacklist, override_id=override.pk)
            )
