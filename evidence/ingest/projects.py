"""Finding projects, and keeping their settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from evidence.ingest.journal import Journal
from evidence.models import Project, ProjectAlias
from evidence.wire.fields import Record, as_datetime
from signals.base.checkout import find_checkout, project_name
from signals.base.refusal import Refusal


def project_for(key: str) -> Project:
    """The project with this key, which is created if it is new."""
    known = Project.objects.known_as(key)
    return known or Project.objects.get_or_create(key=key, defaults={"name": project_name(key)[:200]})[0]


def follow_new_origin(folder: str) -> Project | None:
    """A repository that was known by its path has gained an origin, and stays the same project. None if not so."""
    checkout = find_checkout(folder)
    project = Project.objects.filter(key=checkout.main).first() if checkout.project_key != checkout.main else None
    if project is None:
        return None
    with transaction.atomic():
        project = Project.objects.lock(project)
        if Project.objects.known_as(checkout.project_key):
            return None  # another clone was first, and only a person can merge the two
        ProjectAlias.objects.create(key=project.key, project=project)
        project.key = checkout.project_key
        project.save(update_fields=["key"])
    return project


def key_of_project_named(name: str, projects: Iterable[Mapping[str, Any]]) -> str:
    """Each project is its `key` and its `name`."""
    keys = [p["key"] for p in projects if p["key"] == name.rstrip("/") or p["name"].lower() == name.lower()]
    if not keys:
        raise Refusal(f"{name} is neither a folder nor the name of a project that Interverse knows.")
    if len(keys) > 1:
        raise Refusal(f"Several projects are named {name}. Give one of: {', '.join(keys)}")
    return str(keys[0])


def store_settings(journal: Journal, record: Record) -> None:
    project, at = journal.project, min(as_datetime(record["at"]), timezone.now())
    if project.settings_at is None or at >= project.settings_at:
        project.settings, project.settings_warnings, project.settings_at = record["values"], record["warnings"], at
        if project.name == record["name"].lower():  # as the key has it
            project.name = record["name"]
        project.save(update_fields=["name", "settings", "settings_warnings", "settings_at"])
