"""Who may do what: viewers read, and reviewers also decide."""

from collections.abc import Iterable
from typing import Any

from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import Model

VIEWER, REVIEWER = "viewer", "reviewer"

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
    groups.get_or_create(name=VIEWER)[0].permissions.add(*reading)
    groups.get_or_create(name=REVIEWER)[0].permissions.add(*reading, *deciding)


def are_the_last_administrators(users: Iterable[Model]) -> bool:
    """Whether no superuser could log in without them, where one can now."""
    active = get_user_model().objects.filter(is_active=True, is_superuser=True)
    able = set(active.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).values_list("pk", flat=True))
    return bool(able) and able <= {user.pk for user in users}
