from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import models, transaction

from evidence.confidence import Confidence, check_confidence
from evidence.project_labels import labels_for
from evidence.roles import renamed, with_renames
from signals.base.origins import canonical_key


class ProjectQuerySet(models.QuerySet["Project"]):
    def known_as(self, key: str) -> Project | None:
        """Under any spelling of its origin, since a stored key keeps the one that it first had."""
        if project := self.filter(key=key).first() or self.filter(aliases__key=key).first():
            return project
        wanted = canonical_key(key)
        for pk, own, alias in self.order_by("id").values_list("pk", "key", "aliases__key"):
            if wanted in (canonical_key(own), alias and canonical_key(alias)):
                return self.get(pk=pk)
        return None

    def refresh_labels(self) -> None:
        """Call it after a project is created, renamed, merged or deleted."""
        # In one order, so that two callers cannot wait for each other's rows.
        rows = list(self.order_by("id").values_list("key", "name", "label"))
        labels = labels_for({key: name for key, name, _ in rows})
        for key, _, label in rows:
            if labels[key] != label:
                self.filter(key=key).update(label=labels[key])


class Project(models.Model):
    """A git repository, with all its clones and worktrees."""

    key = models.CharField(max_length=1000, unique=True, help_text="Its origin URL, else its main checkout's path.")
    name = models.CharField(max_length=200)
    label = models.CharField(max_length=1200, blank=True, help_text="Tells it from other projects of its name.")
    settings = models.JSONField(default=dict, blank=True, help_text="As last read from its confidence.json.")
    settings_warnings = models.JSONField(default=list, blank=True)
    settings_at = models.DateTimeField("settings read", null=True, blank=True)
    role_names = models.JSONField(default=dict, blank=True, help_text="The new name of each role that was renamed.")
    last_event_at = models.DateTimeField("last hook event", null=True, blank=True)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        db_table = "projects"
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.label or self.name

    @property
    def confidence(self) -> Confidence:
        return check_confidence(self.settings)[0]

    @property
    def roles(self) -> dict[str, str]:
        """Its `reviewer_roles`, with the renames made in the console."""
        return with_renames(self.confidence.reviewer_roles, self.role_names)

    def renamed(self, reviewer: str) -> str:
        return renamed(reviewer, self.roles)

    @contextmanager
    def locked(self) -> Iterator[Project]:
        """Every change to its rows begins here, so that on PostgreSQL too its writers take turns. Yields it anew."""
        with transaction.atomic():
            yield Project.objects.select_for_update(no_key=True).get(pk=self.pk)

    def all_keys(self) -> list[str]:
        return [self.key, *self.aliases.values_list("key", flat=True)]


class ProjectAlias(models.Model):
    """The key of a project that was merged into another."""

    key = models.CharField(max_length=1000, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="aliases")

    class Meta:
        db_table = "project_aliases"
        verbose_name_plural = "project aliases"

    def __str__(self) -> str:
        return self.key


class DeletedProjectQuerySet(models.QuerySet["DeletedProject"]):
    def known_as(self, key: str) -> DeletedProject | None:
        return next((deleted for deleted in self if canonical_key(key) in map(canonical_key, deleted.keys)), None)


class DeletedProject(models.Model):
    """It is kept out until someone lets it in again."""

    name = models.CharField(max_length=200)
    keys = models.JSONField(help_text="Its key, then its other keys and its checkouts on this machine.")
    reverts = models.JSONField(help_text="Records of its reverts and its blacklist, which hold on.")
    deleted_at = models.DateTimeField("deleted", auto_now_add=True)

    objects = DeletedProjectQuerySet.as_manager()

    class Meta:
        db_table = "deleted_projects"

    def __str__(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        return str(self.keys[0])

    @property
    def refusal(self) -> str:
        return f"{self.name} was deleted, and is kept out. `interverse forget --undo` or the admin lets it in again."


class ModelRate(models.Model):
    """What the client said that some tokens of a model cost. It prices models that the price table lacks."""

    project = models.ForeignKey(Project, models.CASCADE)
    model = models.CharField(max_length=100)
    at = models.DateTimeField("time")
    usage = models.JSONField(help_text="Tokens by kind.")
    cost_usd = models.FloatField()

    class Meta:
        db_table = "model_rates"

    def __str__(self) -> str:
        return f"{self.model} at {self.at:%Y-%m-%d %H:%M}"
