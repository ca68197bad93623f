"""Who may do what: viewers read, and reviewers also decide."""

from __future__ import annotations

from typing import Any

from django.apps import apps as installed_apps
from django.apps.registry import Apps

VIEWER, REVIEWER = "viewer", "reviewer"

VIEW = "canaries.view_canary"
APPLY = "canaries.apply_override"
REVERT = "canaries.revert_canary"
ACKNOWLEDGE = "canaries.acknowledge_canary"
CORRECT = "evidence.change_finding"


def create_groups(*, using: str, apps: Apps = installed_apps, **_signal: Any) -> None:
    """After every migration. Permissions that an administrator added are kept."""
    try:
        groups, permissions = (apps.get_model("auth", name).objects.using(using) for name in ("Group", "Permission"))
    except LookupError:
        return  # a migration that stopped short of `auth`
    ours = permissions.filter(content_type__app_label__in=("canaries", "evidence"))
    reading = list(ours.filter(codename__startswith="view_"))
    deciding = ours.filter(codename__in=[name.partition(".")[2] for name in (APPLY, REVERT, ACKNOWLEDGE, CORRECT)])
    groups.get_or_create(name=VIEWER)[0].permissions.add(*reading)
    groups.get_or_create(name=REVIEWER)[0].permissions.add(*reading, *deciding)
