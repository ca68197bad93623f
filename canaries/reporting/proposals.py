"""The open proposals as plain values."""

from __future__ import annotations

from django.db.models import Q

from canaries.models import Proposal
from evidence.wire.fields import Record


def open_proposals(scope: Q) -> list[Record]:
    proposals = Proposal.objects.open().filter(scope).select_related("project").order_by("id")
    return [
        {
            "id": proposal.pk,
            "project": str(proposal.project),
            "project_key": proposal.project.key,
            "agent": proposal.name,
            "kind": proposal.kind,
            "change": proposal.change,
            "road": proposal.road,
            "reason": proposal.reason,
            **proposal.preview,
        }
        for proposal in proposals
    ]
