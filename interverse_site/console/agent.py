"""The page of one reviewer, and of a proposal about it."""

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from canaries.admin.feedback import NamedCheckout
from canaries.deciding import safeguards
from canaries.deciding.proposal_preview import override_preview
from canaries.kinds import EXCLUDE, GUIDANCE, KINDS, MAX_TEXT_LENGTH, MODEL, MODELS, Kind
from canaries.models import PROPOSAL_DAYS, BlacklistEntry, Canary, Decision, Modification, Proposal
from canaries.reporting.quality import quality_report
from canaries.reporting.status import routing_drift
from canaries.upkeep.renaming import roles_taken_in
from canaries.watch.forecast import forecast
from evidence.agents import ROLE_PREFIX, agent_key
from evidence.costs import prices_for
from evidence.costs.rates import family_of
from evidence.listing import HEAVY
from evidence.models import AgentDay, AgentMonth, FindingQuerySet, Project, Run
from evidence.quality import SPLITS, agent_quality, findings_of
from evidence.wire.fields import Record
from hooks.fast.dispatching import rival_warning
from interverse_site.console.findings import FindingFilter, page_of_findings
from interverse_site.console.query import Scope, Switch
from interverse_site.console.review import page_of_runs

ROWS, HISTORY_SHOWN = 10, 20
OFFERS = {"exclude": ("Exclusion", EXCLUDE), "model": ("Other model", MODEL), "guidance": ("Guidance", GUIDANCE)}
WHOSE = {
    "": ("All", FindingQuerySet.all),
    "1": ("Only it made", FindingQuerySet.sole),
    "lost": ("Lost if excluded", FindingQuerySet.lost_without_agent),
}


def agent_page(request: HttpRequest, project_id: int, agent: str) -> HttpResponse:
    project, key = get_object_or_404(Project, pk=project_id), agent_key(agent)
    runs = Run.objects.filter(project=project, agent=key).defer(*HEAVY).order_by("-started_at", "-id")
    by_day = AgentDay.objects.filter(project=project, agent=key).order_by("-day")
    # As it was last spelled.
    name = runs.values_list("name", flat=True).first() or by_day.values_list("name", flat=True).first()
    history = _history(project, key)
    if not name and key in project.role_names:
        return redirect("agent", project.pk, project.role_names[key])
    if not name and not history:
        raise Http404
    name = name or history[0].agent
    scope, checkout = Scope(request), NamedCheckout(project)
    days, source = scope.period.value, scope.source.value
    canaries = Canary.objects.filter(Q(modification__agent=key) | Q(group_id__iexact=key), project=project)
    chosen, whose = FindingFilter(request), Switch(request, "sole", "Which findings", WHOSE)
    findings = whose.value(findings_of(project, key, days, source=source)).filter(chosen.condition)
    context = {
        "title": name,
        "name": name,
        "project": project,
        "scope": scope,
        "quality": _row(project, key, days, source, scope.known),
        "versions": _versions(project, key, days, source),
        "runs": page_of_runs(request, runs.filter(scope.in_source), ROWS, prices_for(project)),
        "history": history,
        "canaries": list(canaries.for_lists()[:ROWS]),
        "proposal": Proposal.objects.open_for(project, key),
        "drift": [drift for drift in routing_drift([project]) if drift.override.agent == key],
        "checkout": checkout,
        "filter": chosen,
        "whose": whose,
        "finding_count": findings.count(),
    }
    context |= _choices(request, checkout, key, name) | _roles(project, key)
    return render(request, "console/agent.html", context | page_of_findings(request, findings, ROWS))


def proposal_page(request: HttpRequest, pk: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal.objects.select_related("project"), pk=pk)
    project, kind, checkout = proposal.project, KINDS[proposal.kind], NamedCheckout(proposal.project)
    findings = findings_of(project, proposal.agent, PROPOSAL_DAYS)
    context = {
        "title": f"Proposal: {proposal.words.order}",
        "name": proposal.name,
        "project": project,
        "proposal": proposal,
        "preview_days": PROPOSAL_DAYS,
        "obstacle": safeguards.obstacle(project, proposal.name),
        "checkout": checkout,
        "quality": _row(project, proposal.agent, PROPOSAL_DAYS, None, list(Project.objects.all())),
        "history": _history(project, proposal.agent),
    }
    if proposal.status == Proposal.Status.OPEN and not context["obstacle"]:
        context["offer"] = _offer(request, checkout, proposal.name, kind, dict(proposal.change))
    context |= page_of_findings(request, findings.lost_without_agent() if kind is EXCLUDE else findings, ROWS)
    return render(request, "console/proposal.html", context)


def _choices(request: HttpRequest, checkout: NamedCheckout, key: str, name: str) -> Record:
    """What can be decided about it now."""
    if override := Modification.objects.filter(project=checkout.project, agent=key).live().first():
        return {"override": override}
    if blacklisting := BlacklistEntry.objects.filter(project=checkout.project, pattern_key=key).first():
        return {"blacklisting": blacklisting}
    if why_not := safeguards.why_never(name, EXCLUDE.name):
        return {"beyond_reach": why_not}
    kind = Switch(request, "kind", "Kind of override", OFFERS)
    offer = _offer(request, checkout, name, kind.value, {})
    return {"kind": kind, "offer": offer, "preview_days": PROPOSAL_DAYS}


def _offer(request: HttpRequest, checkout: NamedCheckout, agent: str, kind: Kind, change: Record) -> Record:
    """What the form says before its button is pressed."""
    project, file = checkout.project, checkout.file
    offer: Record = {"kind": kind, "change": change, "max_text_length": MAX_TEXT_LENGTH}
    if kind is MODEL:
        offer["own_models"] = own = safeguards.own_models(project, agent)
        other = next(model for model in MODELS if {model} != set(map(family_of, own)))
        choices = {model: (model.capitalize(), model) for model in MODELS}
        offer["models"] = Switch(request, "model", "Model", choices, change.get("model", other))
        change["model"] = offer["models"].value
    offer["words"] = kind.words(agent, change)
    futile = safeguards.why_futile(project, agent, kind.name, change)
    if refusal := futile or (file and safeguards.why_overruled(file.root, change)):
        return offer | {"refusal": refusal}
    outlook = forecast(project, agent, kind.name)
    limits = [safeguards.limits_in(project, agent, kind.name), file and rival_warning(file.root, agent, kind.name)]
    offer["outlook"], offer["warnings"] = outlook["sentence"], [*outlook["warnings"], *filter(None, limits)]
    offer["cautions"] = safeguards.cautions(project, agent, kind.name)  # these take a tick in a box
    return offer | {"preview": override_preview(project, agent, kind.name, change)}


def _row(project: Project, agent: str, days: int | None, source: str | None, known: list[Project]) -> Record | None:
    rows = quality_report([project], days, agent, source=source, visible=known, with_findings=False)["agents"]
    return next((row for row in rows if agent_key(row["agent"]) == agent), None)


def _versions(project: Project, agent: str, days: int | None, source: str | None) -> list[Record]:
    """Empty for a reviewer that has only ever had one, which is far quicker to find out."""
    versions = AgentMonth.objects.filter(project=project, agent=agent, runs__gt=0).values_list(*SPLITS).distinct()
    if len(versions[:2]) < 2:
        return []
    return [each.as_json() for each in agent_quality([project], days, agent, source=source, by=SPLITS)]


def _history(project: Project, agent: str) -> list[Decision]:
    own = Decision.objects.filter(Q(agent__iexact=agent) | Q(modification__agent=agent), project=project)
    return list(own.select_related("modification").order_by("-ts", "-id")[:HISTORY_SHOWN])


def _roles(project: Project, agent: str) -> Record:
    roles = AgentDay.objects.filter(project=project, agent__startswith=ROLE_PREFIX).exclude(agent=agent)
    is_role = agent.startswith(ROLE_PREFIX)
    others = list(roles.order_by("agent").values_list("agent", flat=True).distinct()) if is_role else []
    return {"is_role": is_role, "other_roles": others, "roles_taken_in": roles_taken_in(project, agent)}
