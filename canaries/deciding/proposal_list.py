"""The open proposals as plain values."""

from __future__ import annotations

from django.db.models import Q

from canaries.models import Proposal
from evidence.wire.fields import Record


def open_proposals(scope: Q) -> list[Record]:
    proposals = Proposal.objects.open().filter(scope).select_related("project").order_by("id")
    return [
        {
            "project": p.project.name,
            "project_key": p.project.key,
            "agent": p.name,
            "road": p.road,
            "reason": p.reason,
            **p.preview,
        }
        for p in proposals
    ]
