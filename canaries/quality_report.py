"""The quality report as plain values, for commands here or on a laptop."""

from __future__ import annotations

from collections.abc import Sequence

from django.db.models import Q

from canaries.models import Modification, Proposal
from evidence.models import Project
from evidence.quality import agent_quality, findings_of
from evidence.wire.fields import Record

LISTED_FINDINGS = 30


def quality_report(projects: Sequence[Project], days: int | None = None, agent: str | None = None) -> Record:
    """For one agent of one project, its latest findings too."""
    scope, names = Q(project__in=projects), {p.pk: {"project": p.name, "project_key": p.key} for p in projects}
    proposed = set(Proposal.objects.open().filter(scope).values_list("project_id", "agent"))
    excluded = set(Modification.objects.filter(scope).live().values_list("project_id", "agent"))
    agents = [
        quality.as_json()
        | names[quality.project_id]
        | {
            "proposed": (quality.project_id, quality.key) in proposed,
            "excluded": (quality.project_id, quality.key) in excluded,
        }
        for quality in agent_quality(projects, days, agent)
    ]
    report: Record = {"agents": agents}
    if agent and len(projects) == 1:
        report["findings"] = [
            {
                "id": finding.pk,
                "session_id": finding.verdict.session_id,
                "ts": finding.ts.isoformat(),
                "severity": finding.rank,
            }
            | {name: getattr(finding, name) for name in ("label", "title", "file", "line", "convergence", "mark")}
            for finding in findings_of(projects[0], agent, days)[:LISTED_FINDINGS]
        ]
    return report
