"""What the console's buttons do: call the one function for the change, and show what it said."""

from __future__ import annotations

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from canaries.admin.feedback import refusals_shown, show_result
from canaries.deciding.decisions import unblock_agent
from canaries.deciding.safeguards import cautions
from canaries.ledger import Target, local_target
from canaries.marks import mark_finding, unmark_finding
from canaries.models import Canary, Modification, Proposal
from canaries.overrides import acknowledge_alert, apply_override, keep_agent, revert_override, sync_overrides
from canaries.records import REASON_LENGTH
from evidence.agents import agent_key
from evidence.models import Finding, Project
from evidence.wire.redaction import clean_text
from signals.base.refusal import Refusal


def revert(request: HttpRequest, pk: int) -> HttpResponse:
    override = get_object_or_404(Modification.objects.select_related("project"), pk=pk)
    with refusals_shown(request):
        target, blacklist = _target(request, override.project), "blacklist" in request.POST
        result = revert_override(
            target, override.group_id, reason=_reason(request), blacklist=blacklist, override_id=pk
        )
        show_result(request, result)
    return _back_to(override.project, override.agent, override)


def acknowledge(request: HttpRequest, pk: int) -> HttpResponse:
    canary = get_object_or_404(Canary.objects.select_related("project"), pk=pk)
    with refusals_shown(request):
        target = _target(request, canary.project)
        show_result(
            request,
            acknowledge_alert(target, canary.group_id, reason=_reason(request), override_id=canary.modification_id),
        )
    return redirect("canary", pk)


def exclude(request: HttpRequest, project_id: int, agent: str) -> HttpResponse:
    return _exclude(request, get_object_or_404(Project, pk=project_id), agent, approve=False)


def unblock(request: HttpRequest, project_id: int, agent: str) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    with refusals_shown(request):
        unblock_agent(project, agent, request.user.get_username(), _reason(request))
        messages.success(request, f"{agent} is off the blacklist: it can be proposed and excluded again.")
    return redirect("agent", project.pk, agent_key(agent))


def approve(request: HttpRequest, pk: int) -> HttpResponse:
    with refusals_shown(request):
        proposal = _undecided(pk)
        return _exclude(request, proposal.project, proposal.name, approve=True)
    return redirect("proposal", pk)


def keep(request: HttpRequest, pk: int) -> HttpResponse:
    with refusals_shown(request):
        proposal = _undecided(pk)
        show_result(request, keep_agent(_target(request, proposal.project), proposal.name, reason=_reason(request)))
    return redirect("proposal", pk)


def sync(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    with refusals_shown(request):
        show_result(request, sync_overrides(_target(request, project)))
    return redirect("dashboard")


def mark(request: HttpRequest, pk: int) -> HttpResponse:
    """The finding shows its own new state, so the browser goes back to it and there is no message."""
    finding = get_object_or_404(Finding.objects.select_related("project", "verdict"), pk=pk)
    review = reverse("review", args=[finding.project_id, finding.verdict.session_id], query=request.GET)
    with refusals_shown(request):
        if "undo" in request.POST:
            unmark_finding(finding, request.user.get_username())
        else:
            mark_finding(finding, request.POST.get("reason", ""), request.user.get_username())
        return redirect(f"{review}#finding-{pk}")
    return redirect(review)


def _exclude(request: HttpRequest, project: Project, agent: str, *, approve: bool) -> HttpResponse:
    with refusals_shown(request):
        target, confirmed = _target(request, project), "confirmed" in request.POST
        if not confirmed and (found := cautions(project, agent)):  # `apply_override` would ask for --yes
            raise Refusal(f"{' '.join(found)} Tick the box to exclude it all the same.")
        show_result(
            request, apply_override(target, agent, reason=_reason(request), confirmed=confirmed, approve=approve)
        )
    return _back_to(project, agent, Modification.objects.filter(project=project, agent=agent_key(agent)).live().first())


def _undecided(pk: int) -> Proposal:
    """An old page must not decide on a newer proposal for the same agent."""
    proposal = get_object_or_404(Proposal.objects.select_related("project"), pk=pk)
    if proposal.status != Proposal.Status.OPEN:
        raise Refusal(f"Nothing was changed: this proposal is already closed ({proposal.get_status_display()}).")
    return proposal


def _back_to(project: Project, agent: str, override: Modification | None) -> HttpResponse:
    canary_id = override.canary_set.values_list("pk", flat=True).last() if override else None
    return redirect("canary", canary_id) if canary_id else redirect("agent", project.pk, agent_key(agent))


def _target(request: HttpRequest, project: Project) -> Target:
    return local_target(project, request.user.get_username())


def _reason(request: HttpRequest) -> str:
    return clean_text(request.POST.get("reason", ""), REASON_LENGTH)
