"""The open proposals as plain values."""

from __future__ import annotations

from django.db.models import Q

from canaries.models import Proposal
from evidence.wire.fields import Record


def open_proposals(scope: Q) -> list[Record]:
    proposals = Proposal.objects.open().filter(scope).select_related("project").order_by("id")
    return [
        {
            "id": p.pk,
            "project": str(p.project),
            "project_key": p.project.key,
            "agent": p.name,
            "kind": p.kind,
            "change": p.change,
            "road": p.road,
            "reason": p.reason,
            **p.preview,
        }
        for p in proposals
    ]
