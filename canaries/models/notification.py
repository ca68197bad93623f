"""Messages to the team."""

from __future__ import annotations

from django.db import models
from django.utils import timezone

from evidence.models import Project


class Notification(models.Model):
    """One message for one destination. It is stored with the change that it tells of, and sent afterwards."""

    project = models.ForeignKey(Project, models.CASCADE)
    topic = models.CharField(max_length=100, help_text="What it is about, such as canary:7:alert.")
    destination = models.CharField(max_length=300, help_text="Never a whole URL, which may hold a secret.")
    subject = models.CharField(max_length=300)
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, blank=True, db_index=True)
    sent_at = models.DateTimeField(null=True, blank=True)
    last_error = models.CharField(max_length=500, blank=True)

    class Meta:
        db_table = "notifications"
        constraints = [models.UniqueConstraint(fields=["topic", "destination"], name="notified_once")]

    def __str__(self) -> str:
        return self.subject
