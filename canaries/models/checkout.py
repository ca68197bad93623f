"""The working trees of a project."""

from __future__ import annotations

import os
from datetime import timedelta

from django.db import models
from django.utils import timezone

from evidence.ingest.runs import checkout_label
from evidence.models import Project

# A checkout that has not reported for this long no longer holds up a revert.
CHECKOUT_MEMORY = timedelta(days=14)


class CheckoutQuerySet(models.QuerySet["Checkout"]):
    def current(self) -> list[Checkout]:
        return [checkout for checkout in self if checkout.is_in_use]


class Checkout(models.Model):
    """A working tree, and what its routing file held when it was last seen."""

    project = models.ForeignKey(Project, models.CASCADE)
    machine = models.CharField(
        max_length=200, blank=True, help_text="Empty for this one. Others' paths are only shown."
    )
    path = models.CharField(max_length=1000)
    routing_path = models.CharField(max_length=500)
    branch = models.CharField(max_length=300, blank=True)
    entries = models.JSONField(default=list, help_text="The ids of its exclusions and adjustments.")
    problem = models.CharField(max_length=500, blank=True, help_text="Why its routing file could not be read.")
    refused_commit = models.CharField(max_length=500, blank=True, help_text="Why our last change is not committed.")
    seen_at = models.DateTimeField()

    objects = CheckoutQuerySet.as_manager()

    class Meta:
        db_table = "checkouts"
        constraints = [models.UniqueConstraint(fields=["project", "machine", "path"], name="checkout_once")]

    def __str__(self) -> str:
        return checkout_label(self.machine, self.path)

    @property
    def is_in_use(self) -> bool:
        if self.machine:
            return self.seen_at >= timezone.now() - CHECKOUT_MEMORY
        return os.path.isdir(self.path)
