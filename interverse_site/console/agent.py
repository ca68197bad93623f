"""The page of one agent, and of a proposal to exclude it."""

from __future__ import annotations

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from canaries.deciding.proposal_rules import PROPOSAL_DAYS
from canaries.deciding.proposals import exclusion_preview
from canaries.deciding.safeguards import cautions, obstacle
from canaries.ledger import main_routing_file
from canaries.models import BlacklistEntry, Canary, Decision, Modification, Proposal
from canaries.overrides_report import routing_drift
from canaries.watch.forecast import forecast
from evidence.agents import agent_key
from evidence.models import AgentDay, Project
from evidence.quality import agent_quality, findings_of
from evidence.wire.fields import Record
from interverse_site.console.agents import with_bars
from interverse_site.console.paging import Pager
from interverse_site.console.runs import latest_runs
from interverse_site.console.scope import period_choice

ROWS = 10
HISTORY_SHOWN = 20


def agent_page(request: HttpRequest, project_id: int, agent: str) -> HttpResponse:
    project, key, period = get_object_or_404(Project, pk=project_id), agent_key(agent), period_choice(request)
    run_pager = Pager(request, ROWS, "runs")
    runs = latest_runs(project, key, run_pager.reach)
    history = _history(project, key)
    recorded = AgentDay.objects.filter(project=project, agent=key).values_list("name", flat=True)
    names = [*recorded.order_by("-day")[:1], *(run.row.source for run in runs[:1]), *(each.agent for each in history)]
    if not names:
        raise Http404
    findings, only_sole = findings_of(project, key, period.days), "sole" in request.GET
    context = {
        "title": names[0],
        "period": period,
        "quality": _quality(project, key, period.days),
        "only_sole": only_sole,
        "findings": Pager(request, ROWS).page(findings.filter(convergence=1) if only_sole else findings),
        "runs": run_pager.page(runs),
        "history": history,
        "override": Modification.objects.filter(project=project, agent=key).live().first(),
        "canaries": list(Canary.objects.filter(project=project, modification__agent=key).for_lists()[:ROWS]),
        "blacklisting": BlacklistEntry.objects.filter(project=project, pattern_key=key).first(),
        "proposal": Proposal.objects.open_for(project, key),
        "drift": [drift for drift in routing_drift([project]) if drift.override.agent == key],
    }
    return render(request, "console/agent.html", context | _exclusion(project, names[0]))


def proposal_page(request: HttpRequest, pk: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal.objects.select_related("project"), pk=pk)
    project = proposal.project
    context = {
        "title": f"Proposal to exclude {proposal.name}",
        "proposal": proposal,
        "days": PROPOSAL_DAYS,
        "quality": _quality(project, proposal.agent, PROPOSAL_DAYS),
        "sole": Pager(request, ROWS).page(findings_of(project, proposal.agent, PROPOSAL_DAYS).filter(convergence=1)),
        "history": _history(project, proposal.agent),
    }
    return render(request, "console/proposal.html", context | _exclusion(project, proposal.name))


def _quality(project: Project, agent: str, days: int | None) -> Record | None:
    return next((with_bars(quality.as_json()) for quality in agent_quality([project], days, agent)), None)


def _history(project: Project, agent: str) -> list[Decision]:
    own = Decision.objects.filter(Q(agent__iexact=agent) | Q(modification__agent=agent), project=project)
    return list(own.order_by("-ts", "-id")[:HISTORY_SHOWN])


def _exclusion(project: Project, name: str) -> Record:
    """What a person should know before excluding the agent."""
    known = {"project": project, "name": name, "file": main_routing_file(project)}
    if why := obstacle(project, name):
        return known | {"obstacle": why}
    preview, outlook = exclusion_preview(project, name), forecast(project, name)
    return known | {"preview": preview, "forecast": outlook, "cautions": cautions(project, name)}
