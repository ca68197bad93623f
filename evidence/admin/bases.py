"""What all our admin classes share."""

import json
from functools import cache
from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.db.models import Model
from django.forms import BaseForm
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html


def link(text: object, page: str, *arguments: object, **query: Any) -> str:
    return format_html('<a href="{}">{}</a>', reverse(page, args=arguments, query=query), text)


@admin.display(description="session")
def session_link(row: Any) -> str:
    return link(row.session_id, "review", row.project_id, row.session_id)


@admin.display(description="agent", ordering="agent")
def agent_link(row: Any) -> str:
    return link(row.agent, "agent", row.project_id, row.agent) if row.agent else ""


@cache
def json_field(name: str) -> Any:
    """Cached, because the admin asks for its read-only fields more than once and compares them."""

    @admin.display(description=name.replace("_", " "))
    def indented(row: Model) -> str:
        return format_html("<pre>{}</pre>", json.dumps(getattr(row, name), indent=2, ensure_ascii=False))

    indented.__name__ = f"indented_{name}"
    return indented


def needs(*permissions: str) -> Any:
    """A `has_..._permission` method."""

    def has_permission(self: admin.ModelAdmin, request: HttpRequest) -> bool:
        return request.user.has_perms(permissions)

    return has_permission


class BaseAdmin(admin.ModelAdmin):
    """Allows nothing but reading, even to a superuser: rows change only through the functions made for that."""

    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    json_fields: tuple[str, ...] = ()  # shown indented, after the others
    console_page: tuple[str, ...] = ()  # the name of a row's page there, and the fields that its address takes

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        if not (obj and self.console_page):
            return super().get_view_on_site_url(obj)
        page, *fields = self.console_page
        return reverse(page, args=[getattr(obj, name) for name in fields])

    def get_exclude(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*(self.exclude or ()), *self.json_fields) or None

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.readonly_fields, *(json_field(name) for name in self.json_fields)]

    def form_page(
        self, request: HttpRequest, template: str, title: str, form: BaseForm | None = None, **context: Any
    ) -> TemplateResponse:
        """A page whose template extends admin/evidence/form_page.html."""
        fields = AdminForm(form, [(None, {"fields": list(form.fields)})], {}) if form else None  # type: ignore[arg-type]
        context |= {"title": title, "opts": self.opts, "form": form, "fieldsets": fields}
        return TemplateResponse(request, template, self.admin_site.each_context(request) | context)
