"""The console's two kinds of route: a page, which only reads, and an action, which only takes POST."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from interverse_site.groups import VIEW

View = Callable[..., HttpResponse]


class NameConverter:
    """Any name as one segment of a path. Servers decode `%2F` and browsers resolve `..`, so those get a `~` code."""

    regex = r"[^/\x00]+"

    def to_url(self, name: str) -> str:
        return re.sub(r"[/~]|^\.", lambda match: f"~{ord(match[0]):X}", name)

    def to_python(self, segment: str) -> str:
        return re.sub(r"~(2F|7E|2E)", lambda match: chr(int(match[1], 16)), segment)


def page(route: str, view: View, name: str) -> URLPattern:
    return path(route, never_cache(permission_required(VIEW, raise_exception=True)(require_safe(view))), name=name)


def action(route: str, view: View, name: str, permission: str) -> URLPattern:
    from canaries.admin.feedback import answered_once  # the rest of this module can be imported before Django is set up

    @permission_required(permission, raise_exception=True)
    @wraps(view)
    def on_post(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.method == "POST":
            return answered_once(view)(request, **arguments)
        # People arrive here by signing in again after a click, so it gets a page of its own.
        response = render(request, "405.html", status=405)
        response["Allow"] = "POST"
        return response

    return path(route, on_post, name=name)
