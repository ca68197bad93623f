"""Lists of tables with millions of rows: never counted, in one order, and searched by exact value."""

from typing import Any, ClassVar

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.db.models import Func, IntegerField, QuerySet
from django.http import HttpRequest

from evidence.admin.bases import BaseAdmin
from evidence.agents import agent_key
from evidence.models import Project

LAST_PAGE = 10**6
FEW_ROWS = 2000


class LongList(ChangeList):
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
