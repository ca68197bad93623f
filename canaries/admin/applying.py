"""The admin's form for a new override. It shows a preview first, and applies only what was previewed."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from canaries.admin.checkout import named_checkout, target_as_named
from canaries.admin.feedback import refusals_shown, show_result
from canaries.admin.offers import change_from, make_offer
from canaries.deciding.dismissals import guidance_from_findings
from canaries.deciding.safeguards import obstacle
from canaries.kinds import GUIDANCE, KINDS
from canaries.kinds.guidance import MAX_TEXT_LENGTH
from canaries.kinds.model_change import MODELS
from canaries.overrides import apply_override
from canaries.records import REASON_LENGTH
from evidence.admin.bases import BaseAdmin
from evidence.agents import MAX_NAME_LENGTH
from evidence.models import Project
from evidence.wire import fields
from signals.base.files import checksum
from signals.base.refusal import Refusal


class OverrideForm(forms.Form):
    project = forms.ModelChoiceField(Project.objects.all())
    agent = forms.CharField(max_length=MAX_NAME_LENGTH, widget=forms.TextInput({"class": "vTextField"}))
    kind = forms.ChoiceField(choices=[(name, kind.noun.capitalize()) for name, kind in KINDS.items()])
    model = forms.ChoiceField(
        choices=[(model, model) for model in MODELS], required=False, help_text="For a model change."
    )
    text = forms.CharField(
        required=False,
        widget=forms.Textarea({"class": "vLargeTextField", "rows": 6}),
        help_text=f"For guidance: at most {MAX_TEXT_LENGTH:,} characters, added to the agent's prompt.",
    )
    findings_index = forms.BooleanField(
        required=False, help_text="For guidance: asks the agent to end with a list that can always be read."
    )
    reason = forms.CharField(
        max_length=REASON_LENGTH, required=False, widget=forms.TextInput({"class": "vLargeTextField"})
    )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        try:
            data["agent"] = fields.agent(data["agent"])
            if why := obstacle(data["project"], data["agent"]):
                raise Refusal(why)
            if "draft" not in self.data:
                data["change"] = KINDS[data["kind"]].check(change_from(KINDS[data["kind"]], data))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return data

    @property
    def fingerprint(self) -> str:
        data = self.cleaned_data
        return checksum(ascii([data["project"].pk, data["agent"], data["kind"], data["change"]]))


def add_override(request: HttpRequest, admin: BaseAdmin) -> HttpResponse:
    form = OverrideForm(request.POST or None)
    context: dict[str, object] = {}
    if form.is_valid() and "draft" in request.POST:
        form = _with_draft(request, form)
    elif form.is_valid():
        data = form.cleaned_data
        if "apply" in request.POST and request.POST.get("previewed") == form.fingerprint and _apply(request, form):
            return redirect("admin:canaries_modification_changelist")
        context["offer"] = make_offer(data["project"], data["agent"], KINDS[data["kind"]], data["change"])
        context["checkout"] = named_checkout(data["project"])
    return admin.form_page(request, "admin/canaries/apply.html", "Apply an override", form, **context)


def _with_draft(request: HttpRequest, form: OverrideForm) -> OverrideForm:
    data = form.cleaned_data
    draft = guidance_from_findings(data["project"], data["agent"])
    if draft:
        messages.info(request, "This is a draft from its dismissed findings. Read it and edit it, then preview.")
    else:
        messages.warning(request, f"{data['agent']} has no dismissed finding to draft from.")
    return OverrideForm(initial=data | {"kind": GUIDANCE.name, "text": draft or data["text"]})


def _apply(request: HttpRequest, form: OverrideForm) -> bool:
    data = form.cleaned_data
    with refusals_shown(request):
        target, confirmed = target_as_named(request, data["project"]), "confirmed" in request.POST
        result = apply_override(
            target, data["agent"], reason=data["reason"], confirmed=confirmed, kind=data["kind"], change=data["change"]
        )
        show_result(request, result)
        return True
    return False
