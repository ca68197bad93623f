"""Who may do what: viewers read, and reviewers also decide."""

from typing import Any

from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.contrib import admin
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest

VIEW = "canaries.view_canary"
APPLY = "canaries.apply_override"
REVERT = "canaries.revert_canary"
ACKNOWLEDGE = "canaries.acknowledge_canary"
CORRECT = "evidence.change_finding"
UNBLOCK = "canaries.delete_blacklistentry"
DECIDING = (APPLY, REVERT, ACKNOWLEDGE, CORRECT, UNBLOCK)


def create_groups(*, using: str, apps: Apps = installed_apps, **_signal: Any) -> None:
    """After every migration. Permissions that an administrator added are kept."""
    try:
        groups, permissions = (apps.get_model("auth", name).objects.using(using) for name in ("Group", "Permission"))
    except LookupError:
        return  # a migration that stopped short of `auth`
    ours = permissions.filter(content_type__app_label__in=("canaries", "evidence"))
    reading = list(ours.filter(codename__startswith="view_"))
    deciding = ours.filter(codename__in=[name.partition(".")[2] for name in DECIDING])
    groups.get_or_create(name="viewer")[0].permissions.add(*reading)
    groups.get_or_create(name="reviewer")[0].permissions.add(*reading, *deciding)


class InterverseAdminSite(admin.AdminSite):
    """The stock admin, whose login the console shares."""

    site_header = site_title = "Interverse"
    index_title = "Admin"
    enable_nav_sidebar = False  # the wide lists need its room
    login_form = AuthenticationForm  # the admin's own turns away everyone who is not staff

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) or request.user.has_perm(VIEW)
