"""Every address of the site. A page of the console only reads, and an action only takes POST."""

import re
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.contrib.auth.views import LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path, re_path, register_converter
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from canaries.admin.feedback import answered_once
from hooks.team.endpoint import endpoint
from interverse_site.access import ACKNOWLEDGE, APPLY, CORRECT, REVERT, UNBLOCK, VIEW
from interverse_site.console import actions
from interverse_site.console.agent import agent_page, proposal_page
from interverse_site.console.canary import canary_list, canary_page
from interverse_site.console.findings import finding_list
from interverse_site.console.reports import agent_list, dashboard
from interverse_site.console.review import finding_page, one_review_page, review_list, review_page
from interverse_site.console.signals import signals_page
from interverse_site.health import health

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


register_converter(NameConverter, "name")

urlpatterns = [
    page("", dashboard, "dashboard"),
    page("canaries/", canary_list, "canaries"),
    page("canaries/<int:pk>/", canary_page, "canary"),
    page("proposals/<int:pk>/", proposal_page, "proposal"),
    page("agents/", agent_list, "agents"),
    page("agents.csv", partial(agent_list, as_csv=True), "agents_csv"),
    page("agents/<int:project_id>/<name:agent>/", agent_page, "agent"),
    page("reviews/", review_list, "reviews"),
    page("reviews/<int:project_id>/<name:session_id>/", review_page, "review"),
    page("reviews/<int:pk>/", one_review_page, "review"),
    page("findings/", finding_list, "findings"),
    page("findings/<int:pk>/", finding_page, "finding"),
    page("signals/", signals_page, "signals"),
    action("overrides/<int:pk>/revert/", actions.revert, "revert", REVERT),
    action("canaries/<int:pk>/acknowledge/", actions.acknowledge, "acknowledge", ACKNOWLEDGE),
    action("agents/<int:project_id>/<name:agent>/exclude/", actions.apply, "exclude", APPLY),
    action("agents/<int:project_id>/<name:agent>/unblock/", actions.unblock, "unblock", UNBLOCK),
    action("agents/<int:project_id>/<name:agent>/apply/<slug:kind>/", actions.apply, "apply", APPLY),
    action("agents/<int:project_id>/<name:agent>/rename/", actions.rename, "rename", APPLY),
    action("proposals/<int:pk>/approve/", actions.approve, "approve", APPLY),
    action("proposals/<int:pk>/keep/", actions.keep, "keep", APPLY),
    action("projects/<int:project_id>/sync/", actions.sync, "sync", APPLY),
    action("findings/<int:pk>/mark/", actions.mark, "mark", CORRECT),
    action("corrections/<int:pk>/undo/", actions.undo_correction, "undo_correction", CORRECT),
    # The admin's own does not sign out a person who may not use the admin.
    path("logout/", LogoutView.as_view(next_page="admin:login"), name="logout"),
    path("admin/", admin.site.urls),
    path("api/v1/<str:operation>", endpoint, name="api"),
    re_path(r"^health/?$", health, name="health"),
]
