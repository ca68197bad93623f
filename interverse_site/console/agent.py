"""The page of one reviewer, and of a proposal about it."""

from dataclasses import replace

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from canaries.deciding.safeguards import obstacle, why_never
from canaries.kinds import EXCLUDE, KINDS
from canaries.models import PROPOSAL_DAYS, BlacklistEntry, Canary, Decision, Modification, Proposal
from canaries.reporting.overrides import routing_drift
from canaries.reporting.quality import quality_report
from canaries.upkeep.renaming import roles_taken_in
from evidence.agents import ROLE_PREFIX, agent_key
from evidence.costs import prices_for
from evidence.listing import HEAVY
from evidence.models import AgentDay, AgentMonth, FindingQuerySet, Project, Run
from evidence.quality import SPLITS, agent_quality, findings_of
from evidence.wire.fields import Record
from interverse_site.console.agents import with_bars
from interverse_site.console.findings import finding_filter, page_of_findings
from interverse_site.console.offers import KIND_LABELS, named_checkout, offer_context
from interverse_site.console.paging import Pager
from interverse_site.console.runs import priced
from interverse_site.console.scope import period_choice, source_choice, switch

ROWS = 10
HISTORY_SHOWN = 20
WHOSE = {"": "All", "1": "Only it made", "lost": "Lost if excluded"}


def agent_page(request: HttpRequest, project_id: int, agent: str) -> HttpResponse:
    project, key = get_object_or_404(Project, pk=project_id), agent_key(agent)
    period, source = period_choice(request), source_choice(request)
    history, name = _history(project, key), _name(project, key)
    if not name and key in project.role_names:
        return redirect("agent", project.pk, project.role_names[key])
    if not name and not history:
        raise Http404
    name = name or history[0].agent
    runs = Run.objects.filter(project=project, agent=key, **source.lookup).defer(*HEAVY).order_by("-started_at", "-id")
    run_page = Pager(request, ROWS, "runs").page(runs)
    override = Modification.objects.filter(project=project, agent=key).live().first()
    blacklisting = BlacklistEntry.objects.filter(project=project, pattern_key=key).first()
    canaries = Canary.objects.filter(Q(modification__agent=key) | Q(group_id__iexact=key), project=project)
    kind = switch(request, "kind", "Kind of override", KIND_LABELS)
    context = {
        "title": name,
        "name": name,
        "project": project,
        "period": period,
        "source": source,
        "quality": _row(project, key, period.days, source.value),
        "versions": _versions(project, key, period.days, source.value),
        "runs": replace(run_page, rows=priced(run_page.rows, prices_for(project))),
        "history": history,
        "override": override,
        "blacklisting": blacklisting,
        "kind": kind,
        "preview_days": PROPOSAL_DAYS,
        "checkout": named_checkout(project),
        "canaries": list(canaries.for_lists()[:ROWS]),
        "proposal": Proposal.objects.open_for(project, key),
        "beyond_reach": why_never(name, EXCLUDE.name),
        "drift": [drift for drift in routing_drift([project]) if drift.override.agent == key],
        "is_role": key.startswith(ROLE_PREFIX),
        "other_roles": _other_roles(project, key),
        "roles_taken_in": roles_taken_in(project, key),
    }
    if not override and not blacklisting and not context["beyond_reach"]:
        context |= offer_context(request, project, name, KINDS[kind.key], {})
    context |= _findings(request, findings_of(project, key, period.days, source=source.value))
    return render(request, "console/agent.html", context)


def proposal_page(request: HttpRequest, pk: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal.objects.select_related("project"), pk=pk)
    project, kind = proposal.project, KINDS[proposal.kind]
    findings = findings_of(project, proposal.agent, PROPOSAL_DAYS)
    context = {
        "title": f"Proposal: {proposal.words.order}",
        "name": proposal.name,
        "project": project,
        "proposal": proposal,
        "preview_days": PROPOSAL_DAYS,
        "obstacle": obstacle(project, proposal.name),
        "checkout": named_checkout(project),
        "quality": _row(project, proposal.agent, PROPOSAL_DAYS, None),
        "history": _history(project, proposal.agent),
    }
    if proposal.status == Proposal.Status.OPEN and not context["obstacle"]:
        context |= offer_context(request, project, proposal.name, kind, proposal.change)
    context |= page_of_findings(request, findings.lost_without_agent() if kind is EXCLUDE else findings, ROWS)
    return render(request, "console/proposal.html", context)


def _findings(request: HttpRequest, findings: FindingQuerySet) -> dict[str, object]:
    chosen, whose = finding_filter(request), switch(request, "sole", "Which findings", WHOSE)
    if whose.key == "lost":
        findings = findings.lost_without_agent()
    elif whose.key:
        findings = findings.sole()
    listed = chosen.narrow(findings)
    return {"filter": chosen, "whose": whose, "finding_count": listed.count()} | page_of_findings(request, listed, ROWS)


def _name(project: Project, agent: str) -> str:
    """As it was last spelled."""
    runs = Run.objects.filter(project=project, agent=agent).order_by("-started_at")
    days = AgentDay.objects.filter(project=project, agent=agent).order_by("-day")
    return runs.values_list("name", flat=True).first() or days.values_list("name", flat=True).first() or ""


def _row(project: Project, agent: str, days: int | None, source: str | None) -> Record | None:
    rows = quality_report([project], days, agent, source=source, visible=Project.objects.all())["agents"]
    return next((with_bars(row) for row in rows if agent_key(row["agent"]) == agent), None)


def _versions(project: Project, agent: str, days: int | None, source: str | None) -> list[Record]:
    """Empty for a reviewer that has only ever had one, which is far quicker to find out."""
    versions = AgentMonth.objects.filter(project=project, agent=agent, runs__gt=0).values_list(*SPLITS).distinct()
    if len(versions[:2]) < 2:
        return []
    return [with_bars(each.as_json()) for each in agent_quality([project], days, agent, source=source, by=SPLITS)]


def _history(project: Project, agent: str) -> list[Decision]:
    own = Decision.objects.filter(Q(agent__iexact=agent) | Q(modification__agent=agent), project=project)
    return list(own.select_related("modification").order_by("-ts", "-id")[:HISTORY_SHOWN])


def _other_roles(project: Project, agent: str) -> list[str]:
    if not agent.startswith(ROLE_PREFIX):
        return []
    roles = AgentDay.objects.filter(project=project, agent__startswith=ROLE_PREFIX).exclude(agent=agent)
    return list(roles.order_by("agent").values_list("agent", flat=True).distinct())
