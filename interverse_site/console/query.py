"""What a page's query asks for: the projects, the period and the source, other switches, and a page of a list."""

import math
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.utils.http import urlencode

from evidence.models import Project, Source

Value = TypeVar("Value")
PERIODS = {
    "7": ("7 days", 7),
    "30": ("30 days", 30),
    "90": ("90 days", 90),
    "365": ("1 year", 365),
    "all": ("All time", None),
}
SOURCES = {
    "": ("Anywhere", None),
    "local": ("Local", Source.LOCAL.value),
    "ci": ("CI", Source.CI.value),
    "pr": ("Pull requests", Source.PR.value),
}
LAST_PAGE = 100  # deeper offsets get slow, and the admin's filters reach what is older


class Switch(Generic[Value]):
    """One query parameter, which a page shows as a row of links. Each of its choices has a label and a value."""

    def __init__(
        self, request: HttpRequest, name: str, label: str, choices: Mapping[str, tuple[str, Value]], default: str = ""
    ) -> None:
        self.name, self.label, self.choices = name, label, choices
        asked = request.GET.get(name, default).lower()
        self.key = next(key for key in (asked, default, *choices) if key in choices)
        self.value = choices[self.key][1]


class Scope:
    """The period is all time unless another is asked for, as in the commands, so that all give the same figures."""

    def __init__(self, request: HttpRequest) -> None:
        self.period = Switch(request, "days", "Period", PERIODS, "all")
        self.source = Switch(request, "source", "Where the reviews ran", SOURCES)
        self.in_source = Q(source=self.source.value) if self.source.value else Q()
        self.known = list(Project.objects.all())
        self.ids = {project.key: project.pk for project in self.known}
        asked = request.GET.get("project")
        self.chosen = next((project for project in self.known if str(project.pk) == asked), None)
        if asked and not self.chosen:
            raise Http404
        self.projects = [self.chosen] if self.chosen else self.known
        self.in_project = Q(project=self.chosen) if self.chosen else Q()


class Page:
    """One page of a list or of an ordered queryset, which is never counted. A page past the end gives the last."""

    def __init__(self, request: HttpRequest, rows: Any, size: int, name: str = "page") -> None:
        def rows_of(number: int) -> list[Any]:
            """With the first of the next page, if there is one."""
            return list(rows[(number - 1) * size : number * size + 1])

        def url_of(number: int) -> str:
            return "?" + urlencode(request.GET.dict() | {name: number})

        given = request.GET.get(name, "")
        asked = min(max(int(given), 1), LAST_PAGE) if given.isdecimal() and len(given) < 10 else 1
        self.number, found = asked, rows_of(asked)
        if not found and asked > 1:
            length = rows[: asked * size].count() if isinstance(rows, QuerySet) else len(rows)
            self.number = max(math.ceil(length / size), 1)
            found = rows_of(self.number)
        self.rows = found[:size]
        self.is_past_end = bool(found) and self.number != asked
        self.previous_url = url_of(self.number - 1) if self.number > 1 else ""
        self.next_url = url_of(self.number + 1) if len(found) > size and self.number < LAST_PAGE else ""
