"""Pages of a list whose length is never counted."""

import math
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

# Deeper offsets get slow. The admin's filters reach what is older.
LAST_PAGE = 100


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    previous_url: str
    next_url: str
    is_past_end: bool = False  # a later page was asked for, and this is the last


@dataclass(frozen=True)
class Pager:
    request: HttpRequest
    size: int
    parameter: str = "page"

    @property
    def number(self) -> int:
        asked = self.request.GET.get(self.parameter, "")
        if not asked.isdecimal() or len(asked) >= 10:
            return 1
        return min(max(int(asked), 1), LAST_PAGE)

    @property
    def reach(self) -> int:
        """How many rows it takes to fill this page and to know whether another follows."""
        return self.number * self.size + 1

    def page(self, rows: Any) -> Page:
        """`rows` is a list or an ordered queryset."""
        number = self.number
        found = self._rows_of(number, rows)
        if not found and number > 1:
            length = rows[: self.reach].count() if isinstance(rows, QuerySet) else len(rows)
            number = max(math.ceil(length / self.size), 1)
            found = self._rows_of(number, rows)
        earlier = self._url(number - 1) if number > 1 else ""
        later = self._url(number + 1) if len(found) > self.size and number < LAST_PAGE else ""
        return Page(found[: self.size], number, earlier, later, is_past_end=bool(found) and number != self.number)

    def _rows_of(self, number: int, rows: Any) -> list[Any]:
        """With the first of the next page, if there is one."""
        return list(rows[(number - 1) * self.size : number * self.size + 1])

    def _url(self, number: int) -> str:
        query = self.request.GET.copy()
        query[self.parameter] = str(number)
        return f"?{query.urlencode()}"
