"""Links and values, as the admin shows them."""

import json
from functools import cache
from typing import Any

from django.contrib import admin
from django.db.models import Model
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
