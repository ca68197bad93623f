"""What the console's buttons do: call the one function for the change, and show what it said."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode

from canaries.admin.feedback import decide, keep_entered, override_url, refusals_shown
from canaries.deciding.drafts import guidance_from_findings
from canaries.kinds import EXCLUDE, GUIDANCE, KINDS, MODEL
from canaries.marks import mark_finding, rejoin_finding, separate_finding, undo_correction_row, unmark_finding
from canaries.models import Canary, Modification, Proposal
from canaries.overrides import (
    acknowledge_alert,
    apply_override,
    keep_agent,
    lift_blacklisting,
    revert_override,
    sync_overrides,
)
from canaries.upkeep.renaming import part_role, rename_role
from evidence.agents import agent_key
from evidence.models import Evidence, Finding, Project
from interverse_site.console.findings import JUST_MARKED
from interverse_site.console.review import finding_url


def revert(request: HttpRequest, pk: int) -> HttpResponse:
    override = get_object_or_404(Modification, pk=pk)
    agent, reason, blacklist = override.group_id, _reason(request), "blacklist" in request.POST
    decide(request, override.project, revert_override, agent, reason=reason, blacklist=blacklist, override_id=pk)
    return redirect(override_url(override))


def acknowledge(request: HttpRequest, pk: int) -> HttpResponse:
    canary = get_object_or_404(Canary, pk=pk)
    decide(request, canary.project, acknowledge_alert, canary.group_id, reason=_reason(request), canary_id=pk)
    return redirect("canary", pk)


def apply(request: HttpRequest, project_id: int, agent: str, kind: str = EXCLUDE.name) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    if kind not in KINDS:
        raise Http404
    return _apply(request, project, agent, kind, reverse("agent", args=[project_id, agent_key(agent)]), approve=False)


def approve(request: HttpRequest, pk: int) -> HttpResponse:
    page = reverse("proposal", args=[pk])
    if proposal := _undecided(request, pk):
        return _apply(request, proposal.project, proposal.name, proposal.kind, page, approve=True)
    return redirect(page)


def keep(request: HttpRequest, pk: int) -> HttpResponse:
    if proposal := _undecided(request, pk):
        decide(request, proposal.project, keep_agent, proposal.name, reason=_reason(request))
    return redirect("proposal", pk)


def unblock(request: HttpRequest, project_id: int, agent: str) -> HttpResponse:
    decide(request, get_object_or_404(Project, pk=project_id), lift_blacklisting, agent, reason=_reason(request))
    return redirect("agent", project_id, agent_key(agent))


def rename(request: HttpRequest, project_id: int, agent: str) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    if parted := request.POST.get("part"):
        result = decide(request, project, part_role, parted)
    else:
        result = decide(request, project, rename_role, agent, request.POST.get("name", ""))
    return redirect("agent", project_id, agent_key(result.details["agent"] if result else agent))


def sync(request: HttpRequest, project_id: int) -> HttpResponse:
    decide(request, get_object_or_404(Project, pk=project_id), sync_overrides)
    return redirect("dashboard")


def mark(request: HttpRequest, pk: int) -> HttpResponse:
    """The finding shows its own new state, so the browser goes back to it and there is no message."""
    finding = get_object_or_404(Finding.objects.select_related("project", "run"), pk=pk)
    actor, seen = request.user.get_username(), request.POST.get("seen")
    page = _next_page(request) or finding_url(finding).partition("#")[0]
    with refusals_shown(request):
        if "undo" in request.POST:
            unmark_finding(finding, actor, expected=seen)
        elif "fault" in request.POST:
            (rejoin_finding if request.POST["fault"] == "rejoin" else separate_finding)(finding, actor)
        else:
            mark_finding(finding, _reason(request), actor, expected=seen)
        request.session[JUST_MARKED] = pk
        return redirect(f"{page}#finding-{pk}")
    return redirect(page)


def undo_correction(request: HttpRequest, pk: int) -> HttpResponse:
    """For a correction that names no finding. The others are undone by `mark`."""
    row = get_object_or_404(Evidence.objects.select_related("project"), pk=pk)
    page = _next_page(request) or reverse("review", args=[row.project_id, row.session_id])
    with refusals_shown(request):
        undo_correction_row(row, request.user.get_username())
        return redirect(f"{page}#correction-{pk}")
    return redirect(page)


def _apply(request: HttpRequest, project: Project, agent: str, kind: str, page: str, approve: bool) -> HttpResponse:
    """Unless an override is made, the browser goes back to the form, on `page`."""
    form = request.POST
    change = {"model": form.get("model"), "text": form.get("text"), "findings_index": "findings_index" in form}
    said: dict[str, Any] = {"reason": _reason(request), "confirmed": "confirmed" in form, "approve": approve}
    if kind == GUIDANCE.name and "draft" in form:
        _add_draft(request, project, agent)
    elif result := decide(request, project, apply_override, agent, kind=kind, change=change, **said):
        return redirect(override_url(Modification.objects.get(pk=result.details["override_id"])))
    query = {"kind": kind} | ({"model": form.get("model", "")[:20]} if kind == MODEL.name else {})
    return redirect(f"{page}?{urlencode(query)}")


def _add_draft(request: HttpRequest, project: Project, agent: str) -> None:
    """It goes below what has been typed, and nothing is applied."""
    typed, draft = request.POST.get("text", "").replace("\r\n", "\n"), guidance_from_findings(project, agent)
    keep_entered(request, text=typed if draft in typed else "\n\n".join(filter(None, [typed, draft])))
    if draft:
        messages.info(request, "The form below has a draft from its dismissed findings. Read it and edit it first.")
    else:
        messages.warning(request, f"{agent} has no dismissed finding to draft from. `interverse read` finds them.")


def _undecided(request: HttpRequest, pk: int) -> Proposal | None:
    """An old page must not decide on a newer proposal for the same agent."""
    proposal = get_object_or_404(Proposal.objects.select_related("project"), pk=pk)
    if proposal.status == Proposal.Status.OPEN:
        return proposal
    outcome = proposal.get_status_display() + (f" by {proposal.decided_by}" if proposal.decided_by else "")
    messages.warning(request, f"Nothing was changed: this proposal is already closed ({outcome}).")
    return None


def _next_page(request: HttpRequest) -> str:
    """The page that the form was on, with its filters."""
    page = request.POST.get("next", "")
    return page if page.startswith("/") and page.isprintable() and url_has_allowed_host_and_scheme(page, None) else ""


def _reason(request: HttpRequest) -> str:
    return request.POST.get("reason", "")
