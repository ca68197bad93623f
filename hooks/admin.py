"""The admin of the tokens that laptops sign in with."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from evidence.admin.bases import BaseAdmin
from evidence.models import Project
from hooks.models import Token
from hooks.team.tokens import create_token, project_key, revoke_token
from signals.base.refusal import Refusal


class BindingForm(forms.ModelForm):
    projects = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "radiolist"}),
        help_text="With none ticked or added, the token reaches every project.",
    )
    other_projects = forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
        help_text="Origin URLs of projects that have not reported yet, one a line.",
    )

    class Meta:
        model = Token
        fields = ["owner", "projects"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        known = {key: f"{name} ({key})" for key, name in Project.objects.values_list("key", "name")}
        self.fields["projects"].choices = {key: key for key in self.instance.projects} | known  # type: ignore[attr-defined]

    def clean_owner(self) -> User | None:
        owner: User | None = self.cleaned_data["owner"]
        if owner and not owner.is_active and owner != self.instance.owner:
            raise forms.ValidationError(f"{owner} has been deactivated, so a token of theirs would not work.")
        return owner

    def clean_other_projects(self) -> list[str]:
        lines = map(str.strip, self.cleaned_data["other_projects"].splitlines())
        try:
            return [project_key(line) for line in lines if line]
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        data["projects"] = sorted({*data.get("projects", ()), *data.pop("other_projects", ())})
        return data


class NewTokenForm(BindingForm):
    class Meta(BindingForm.Meta):
        fields = ["name", "owner", "record_only", "projects"]


@admin.register(Token)
class TokenAdmin(BaseAdmin):
    list_display = ("name", "works", "owner", "record_only", "bound_to", "last_seen_at", "created_at", "revoked_at")
    list_filter = (("revoked_at", admin.EmptyFieldListFilter), "record_only", "last_seen_at")
    list_select_related = ("owner",)
    ordering = ("name", "-id")
    search_fields = ("name", "created_by", "owner__username")
    actions = ("revoke",)
    form = BindingForm
    readonly_fields = (*(name for name in list_display if name != "owner"), "created_by")

    has_add_permission = admin.ModelAdmin.has_add_permission

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return request.user.has_perm("hooks.change_token") and not (obj and obj.revoked_at)

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> list[Any]:
        if self.has_change_permission(request, obj):
            return [*self.readonly_fields, *BindingForm.base_fields]
        return [*self.readonly_fields, "owner"]

    @admin.display(boolean=True)
    def works(self, token: Token) -> bool:
        return not token.why_refused

    def bound_to(self, token: Token) -> str:
        return ", ".join(token.projects) or "all projects"

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """The secret is in this one answer, which is not cached. A redirect would need it kept somewhere."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = NewTokenForm(request.POST or None)
        if form.is_valid():
            sent = request.POST.urlencode() if "csrfmiddlewaretoken" in request.POST else ""
            try:
                token, secret = create_token(**form.cleaned_data, request=sent, created_by=request.user.get_username())
            except Refusal as refusal:
                form.add_error("name", str(refusal))
            else:
                self.log_addition(request, token, [{"added": {}}])
                page, title = "admin/hooks/secret.html", f"Token for {token.name}"
                return self.form_page(request, page, title, secret=secret, token=token, server=settings.INTERVERSE_URL)
        return self.form_page(request, "admin/evidence/form_page.html", "Add token", form)

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        """Those fields alone, so that a token revoked meanwhile stays revoked."""
        obj.save(update_fields=["projects", "owner"])

    @admin.action(description="Revoke the tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        for token in queryset:
            if token.revoked_at:  # its name may have gone to a newer token
                messages.warning(request, f"The token {token.name} was already revoked.")
            else:
                revoke_token(token.name)
                self.log_change(request, token, "Revoked.")
                messages.success(request, f"Revoked the token {token.name}.")
