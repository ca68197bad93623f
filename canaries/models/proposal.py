"""Proposals, which wait for a person."""

from __future__ import annotations

from typing import Any

from django.db import models
from django.utils import timezone

from canaries.kinds import EXCLUDE, KINDS, Words
from canaries.models.override import kind_choices
from canaries.routing.routing_entries import new_entry
from evidence.agents import agent_key
from evidence.models import Project

PROPOSAL_DAYS = 90  # the period whose evidence counts


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> ProposalQuerySet:
        return self.filter(status=Proposal.Status.OPEN)

    def open_for(self, project: Project, agent: str) -> Proposal | None:
        return self.open().filter(project=project, agent=agent_key(agent)).first()


class Proposal(models.Model):
    """A suggestion to override an agent, for a person to decide on."""

    class Status(models.TextChoices):
        OPEN = "open", "open"
        APPROVED = "approved", "approved"
        KEPT = "kept", "agent kept"
        WITHDRAWN = "withdrawn", "withdrawn"

    class Road(models.TextChoices):
        CORRECTIONS = "corrections", "corrections"
        VERDICTS = "verdicts", "findings"
        PERSON = "person", "a person"

    project = models.ForeignKey(Project, models.CASCADE)
    agent = models.CharField("agent, lower case", max_length=200)
    name = models.CharField("agent", max_length=200)
    kind = models.CharField(max_length=20, choices=kind_choices, default=EXCLUDE.name)
    change = models.JSONField(default=dict, blank=True, help_text="What its kind needs, such as the model.")
    road = models.CharField("proposed on", max_length=20, choices=Road.choices)
    reason = models.CharField(max_length=500)
    preview = models.JSONField(default=dict, help_text="What the override would save and lose.")
    status = models.CharField(max_length=20, choices=Status.choices, default=Status.OPEN)
    created_at = models.DateTimeField(default=timezone.now)
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.CharField(max_length=200, blank=True)

    objects = ProposalQuerySet.as_manager()

    class Meta:
        db_table = "proposals"
        constraints = [
            models.UniqueConstraint(fields=["project", "agent"], condition=models.Q(status="open"), name="one_proposal")
        ]

    def __str__(self) -> str:
        if self.kind == EXCLUDE.name:
            return f"proposal to exclude {self.name}"
        return f"proposed {self.words.title}"

    @property
    def words(self) -> Words:
        return KINDS[self.kind].words(self.name, self.change)

    @property
    def entry(self) -> dict[str, Any]:
        """What `override propose` writes to the routing file."""
        return new_entry(self.name, "propose", self.reason, self.created_at.timestamp())
