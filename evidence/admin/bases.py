"""What all our admin classes share."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.forms import BaseForm
from django.http import HttpRequest
from django.template.response import TemplateResponse

from evidence.admin.display import json_field


class BaseAdmin(admin.ModelAdmin):
    """Allows nothing but reading, even to a superuser: rows change only through the functions made for that."""

    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    json_fields: tuple[str, ...] = ()  # shown indented, after the others

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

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
