"""What all our admin classes share, and lists for tables with millions of rows."""

import json
from functools import cache
from typing import Any, ClassVar

from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.db.models import Func, IntegerField, Model, QuerySet
from django.forms import BaseForm
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from evidence.agents import agent_key
from evidence.models import Project

LAST_PAGE = 10**6
FEW_ROWS = 2000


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

    has_delete_permission = has_change_permission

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


class LongList(ChangeList):
    """It is never counted, has one order, and is searched by exact value."""

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        return list(self.model_admin.get_ordering(request))

    def get_results(self, request: HttpRequest) -> None:
        """The page's ids come from an index alone. One id more than it holds tells that there is an older page."""
        if not 1 <= self.page_num <= LAST_PAGE:
            raise IncorrectLookupParameters
        size = self.list_per_page
        ids = list(self.queryset.values_list("pk", flat=True)[(self.page_num - 1) * size :][: size + 1])
        rows = self.apply_select_related(self.root_queryset).filter(pk__in=ids[:size])
        self.result_list = rows.order_by(*self.get_ordering(request, rows))
        self.result_count = self.full_result_count = len(ids[:size])
        self.show_full_result_count = self.show_admin_actions = self.can_show_all = self.multi_page = False
        self.newer = self.get_query_string({PAGE_VAR: self.page_num - 1}) if self.page_num > 1 else ""
        self.first = self.get_query_string(remove=[PAGE_VAR])
        self.older = self.get_query_string({PAGE_VAR: self.page_num + 1}) if len(ids) > size else ""


class LongListAdmin(BaseAdmin):
    """`ordering` must be that of an index. `search_fields` are a session's column, `agent`, or both in that order."""

    change_list_template = "admin/evidence/long_list.html"
    list_select_related: ClassVar[tuple[str, ...]] = ("project",)
    sortable_by = ()

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return LongList

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        """One column at a time, since no index serves an OR of two in the list's order."""
        if not (term := search_term.strip()):
            return queryset, False
        *others, last = ({name: agent_key(term) if name == "agent" else term} for name in self.search_fields)
        match = next((match for match in others if self.model._default_manager.filter(**match).exists()), last)
        return queryset.filter(**(self._by_id_if_few(match) if "agent" in match else match)), False

    def _by_id_if_few(self, match: dict[str, Any]) -> dict[str, Any]:
        """A rare agent's rows are found by project. In the list's order, the whole index would be read for them."""
        rows = self.model._default_manager.filter(project__in=list(Project.objects.all()), **match)
        ids = list(rows.values_list("pk", flat=True)[: FEW_ROWS + 1])
        return {"pk__in": ids} if len(ids) <= FEW_ROWS else match


class Unindexed(Func):
    """Without statistics, SQLite prefers an index on this column to the one that has the list's order."""

    template = "%(expressions)s"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="+%(expressions)s", **context)


class ProjectFilter(admin.RelatedFieldListFilter):
    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any] | None:
        if not self.lookup_val:
            return queryset
        try:
            return queryset.alias(owner=Unindexed("project")).filter(owner=int(self.lookup_val[-1]))
        except ValueError as error:
            raise IncorrectLookupParameters(error) from error


def fixed_filter(field: str, label: str, values: Any, **also: Any) -> type[admin.SimpleListFilter]:
    """For a field without choices, whose values Django would find by reading the whole table."""

    class FixedFilter(admin.SimpleListFilter):
        title, parameter_name = label, field

        def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
            return values

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            if (value := self.value()) is None:
                return queryset
            try:
                return queryset.filter(**{field: value or None}, **also)
            except ValueError as error:
                raise IncorrectLookupParameters(error) from error

    return FixedFilter
