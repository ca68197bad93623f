from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import path, re_path, register_converter

from hooks.team.endpoint import endpoint
from interverse_site.console import actions
from interverse_site.console.agent import agent_page, proposal_page
from interverse_site.console.agents import agent_list, agents_csv
from interverse_site.console.canary import canary_list, canary_page
from interverse_site.console.dashboard import dashboard
from interverse_site.console.findings import finding_list
from interverse_site.console.review import finding_page, one_review_page, review_list, review_page
from interverse_site.console.signals import signals_page
from interverse_site.groups import ACKNOWLEDGE, APPLY, CORRECT, REVERT, UNBLOCK
from interverse_site.health import health
from interverse_site.routes import NameConverter, action, page

register_converter(NameConverter, "name")

urlpatterns = [
    page("", dashboard, "dashboard"),
    page("canaries/", canary_list, "canaries"),
    page("canaries/<int:pk>/", canary_page, "canary"),
    page("proposals/<int:pk>/", proposal_page, "proposal"),
    page("agents/", agent_list, "agents"),
    page("agents.csv", agents_csv, "agents_csv"),
    page("agents/<int:project_id>/<name:agent>/", agent_page, "agent"),
    page("reviews/", review_list, "reviews"),
    page("reviews/<int:project_id>/<name:session_id>/", review_page, "review"),
    page("reviews/<int:pk>/", one_review_page, "review"),
    page("findings/", finding_list, "findings"),
    page("findings/<int:pk>/", finding_page, "finding"),
    page("signals/", signals_page, "signals"),
    action("overrides/<int:pk>/revert/", actions.revert, "revert", REVERT),
    action("canaries/<int:pk>/acknowledge/", actions.acknowledge, "acknowledge", ACKNOWLEDGE),
    action("agents/<int:project_id>/<name:agent>/exclude/", actions.exclude, "exclude", APPLY),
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
