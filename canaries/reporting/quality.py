"""The quality report as plain values, for pages, and for commands here or on a laptop."""

from __future__ import annotations

from collections.abc import Sequence

from django.db.models import Q

from canaries.kinds import EXCLUDE
from canaries.models import Modification
from canaries.reporting.overrides import open_proposals
from evidence.advice import Action, Advice, advise_each
from evidence.agents import agent_key
from evidence.listing import full_name
from evidence.models import Finding, Project
from evidence.quality import agent_quality, findings_of, other_runs
from evidence.wire.fields import Record

LISTED_FINDINGS = 30


def quality_report(
    projects: Sequence[Project],
    days: int | None = None,
    agent: str | None = None,
    *,
    source: str | None = None,
    by: Sequence[str] = (),
) -> Record:
    """For one reviewer of one project, its latest findings too. Advice is for the whole reviewer, split or not."""
    scope, by_id = Q(project__in=projects), {project.pk: project for project in projects}
    agent = full_name(projects, agent) if agent else None
    everyone = agent_quality(projects, days, source=source)
    shown = agent_quality(projects, days, agent, source=source, by=by) if by else everyone
    shown = [quality for quality in shown if agent is None or quality.key == agent_key(agent)]
    advice, proposals = advise_each(everyone), open_proposals(scope)
    proposal_for = {(proposal["project_key"], agent_key(proposal["agent"])): proposal for proposal in proposals}
    live = Modification.objects.filter(scope).live().values_list("project_id", "agent", "kind")
    kind_in_force = {(project_id, key): kind for project_id, key, kind in live}
    rows = []
    for quality in shown:
        project, who = by_id[quality.project_id], (quality.project_id, quality.key)
        state = _state(advice[who], proposal_for.get((project.key, quality.key)), kind_in_force.get(who))
        rows.append(quality.as_json() | {"project": str(project), "project_key": project.key} | state)
    report: Record = {
        "agents": rows,
        "unpriced_runs": sum(quality.unpriced_runs for quality in shown),
        "other_runs": None if agent else other_runs(projects, days, source=source)._asdict(),
        "proposals": [row for row in proposals if agent is None or agent_key(row["agent"]) == agent_key(agent)],
    }
    if agent and len(projects) == 1:
        latest = findings_of(projects[0], agent, days, source=source)[:LISTED_FINDINGS]
        report["findings"] = [_finding(finding) for finding in latest]
    return report


def _state(advice: Advice, proposal: Record | None, override: str | None) -> Record:
    if proposal and proposal["road"] == "corrections":
        advice = Advice(Action.EXCLUDE, proposal["reason"])
    proposed = proposal["kind"] if proposal else None
    return {
        "proposed": proposed == EXCLUDE.name,
        "excluded": override == EXCLUDE.name,
        "proposal": proposed,
        "override": override,
        "advice": advice.action.value,
        "advice_reason": advice.reason,
    }


def _finding(finding: Finding) -> Record:
    return {
        "id": finding.pk,
        "session_id": finding.run.session_id,
        "ts": finding.ts.isoformat(),
        "severity": finding.rank,
        **{name: getattr(finding, name) for name in ("label", "title", "file", "line", "convergence", "mark", "fate")},
        "fate_basis": finding.fate_basis or None,
    }
