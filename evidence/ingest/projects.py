"""Finding projects, and keeping their settings and the prices that their clients told."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models.functions import Greatest
from django.utils import timezone

from evidence.confidence import is_about_damage, no_to_details, with_settings
from evidence.ingest.batch import Batch
from evidence.models import DeletedProject, ModelRate, Project, ProjectAlias
from evidence.wire.fields import BadRecord, as_datetime
from evidence.wire.records import RatesRecord, SettingsRecord
from signals.base.checkout import project_name
from signals.base.origins import canonical_key
from signals.base.refusal import Refusal

SAMPLES_PER_MODEL = 12


def project_for(key: str) -> Project:
    """The project with this key, or with another spelling of it. It is created if it is new, unless it was deleted."""
    project = Project.objects.known_as(key)
    if project is None:
        if deleted := DeletedProject.objects.known_as(key):
            raise Refusal(deleted.refusal)
        project = Project.objects.get_or_create(key=key, defaults={"name": project_name(key)[:200]})[0]
        Project.objects.refresh_labels()
        project.refresh_from_db()
    elif project.key != key:
        _also_known_as(project, key)
    return project


def follow_origin(key: str, origin: str) -> Project | None:
    """A checkout that is kept in the project `key` has this origin now, so its new clones will join that project.

    Returns the project if that is news. Where each key already has a project, only a person can merge the two.
    """
    if key == origin or origin.startswith("/"):
        return None
    project, other = Project.objects.known_as(key), Project.objects.known_as(origin)
    if project and other:
        return None
    if deleted := DeletedProject.objects.known_as(key) or DeletedProject.objects.known_as(origin):
        if not project and not other:
            DeletedProject.objects.filter(pk=deleted.pk).update(keys=list(dict.fromkeys([*deleted.keys, key, origin])))
        return None
    if other:
        _also_known_as(other, key)
        return other
    with (project or project_for(key)).locked() as project:
        if project.key.startswith("/"):  # a path means nothing on other machines
            project.key, origin = origin, project.key
            project.save(update_fields=["key"])
        _also_known_as(project, origin)
    Project.objects.refresh_labels()
    return project


def release_origin(key: str, origin: str) -> None:
    """Undoes `follow_origin`, for a checkout that has become another repository."""
    ProjectAlias.objects.filter(key=origin, project=Project.objects.known_as(key)).delete()


def projects_of_one_repository() -> list[list[Project]]:
    """Version 0.1 made a project of each spelling of some origins."""
    by_repository = defaultdict(list)
    for project in Project.objects.order_by("id"):
        by_repository[canonical_key(project.key)].append(project)
    return [projects for projects in by_repository.values() if len(projects) > 1]


def key_of_project_named(name: str, projects: Iterable[Mapping[str, Any]]) -> str:
    """Each project is its `key` and its `name`. A key's ending, such as `acme/shop`, names it too."""
    listed, wanted = list(projects), name.rstrip("/").lower()
    keys = [project["key"] for project in listed if project["key"] == name.rstrip("/")]
    if not keys:
        keys = [project["key"] for project in listed if _answers_to(project, wanted)]
    if not keys:
        raise Refusal(f"{name} is neither a folder nor the name of a project that Interverse knows.")
    if len(keys) > 1:
        raise Refusal(f"Several projects are named {name}. Give one of: {', '.join(keys)}")
    return str(keys[0])


def store_settings(batch: Batch, record: SettingsRecord) -> None:
    project, now = batch.project, timezone.now()
    at = min(as_datetime(record.at), now)
    # A time in the future is from a clock that has since been put right.
    if project.settings_at is None or not at < project.settings_at <= now:
        # A damaged file says nothing of the settings, and an older laptop leaves out those that it does not know.
        if not any(map(is_about_damage, record.warnings)):
            project.settings = with_settings(project.settings, record.values)
        project.settings_warnings, project.settings_at = record.warnings, at
        if project.name == record.name.lower():  # as the key has it
            project.name = record.name
            if project.label.endswith(project.name.lower()):
                project.label = project.label.removesuffix(project.name.lower()) + project.name
    else:
        project.settings = with_settings(project.settings, no_to_details(record.values))
    project.save(update_fields=["name", "label", "settings", "settings_warnings", "settings_at"])


def store_rates(batch: Batch, record: RatesRecord) -> None:
    """The latest few of each model, each once."""
    if not record.model:
        raise BadRecord("rates need a model")
    if not record.cost_usd or not any(record.usage.values()):
        return
    at, told = as_datetime(record.at), record.model_dump(include={"model", "usage", "cost_usd"})
    own = ModelRate.objects.filter(project=batch.project, model=record.model)
    if not own.filter(**told).update(at=Greatest("at", at)):
        own.create(project=batch.project, at=at, **told)
    own.filter(pk__in=own.order_by("-at", "-cost_usd")[SAMPLES_PER_MODEL:]).delete()


def _answers_to(project: Mapping[str, Any], wanted: str) -> bool:
    key = project["key"].lower()
    return wanted == project["name"].lower() or ("/" in wanted and key.endswith(f"/{wanted}"))


def _also_known_as(project: Project, key: str) -> None:
    """Notices are written under each of a project's keys."""
    ProjectAlias.objects.get_or_create(key=key, defaults={"project": project})
