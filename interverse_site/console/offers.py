"""The override that a page offers. The page's query chooses its model, or where its draft comes from."""

from __future__ import annotations

from collections.abc import Mapping

from django.http import HttpRequest

from canaries.admin.offers import make_offer
from canaries.deciding.dismissals import guidance_from_findings
from canaries.kinds import EXCLUDE, GUIDANCE, MODEL, Kind
from canaries.kinds.guidance import MAX_TEXT_LENGTH
from canaries.kinds.model_change import MODELS
from evidence.agents import agent_key
from evidence.models import Project
from evidence.quality import AgentQuality
from interverse_site.console.scope import switch

KIND_LABELS = {EXCLUDE.name: "Exclusion", MODEL.name: "Other model", GUIDANCE.name: "Guidance"}
REFUSED_DRAFT = "refused_draft"


def offer_context(
    request: HttpRequest,
    project: Project,
    agent: str,
    kind: Kind,
    proposed: Mapping[str, object],
    quality: AgentQuality | None,
) -> dict[str, object]:
    change = dict(proposed)
    context: dict[str, object] = {}
    if kind is MODEL:
        choices = {model: model.capitalize() for model in MODELS}
        context["models"] = chosen = switch(request, "model", "Model", choices, default=str(change.get("model", "")))
        change["model"] = chosen.key
    elif kind is GUIDANCE:
        context |= {"max_text_length": MAX_TEXT_LENGTH, "is_drafted": request.GET.get("draft") == "findings"}
        if context["is_drafted"]:
            change["text"] = guidance_from_findings(project, agent)
        elif request.GET.get("draft") == "kept":
            change |= request.session.get(REFUSED_DRAFT, {}).get(_draft_key(project, agent), {})
    return context | {"offer": make_offer(project, agent, kind, change, quality)}


def keep_refused(
    request: HttpRequest, project: Project, agent: str, kind: Kind, change: Mapping[str, object]
) -> dict[str, str]:
    """Keeps what the person chose or typed for a refused override. Returns the query that shows it again."""
    if kind is MODEL:
        return {"kind": kind.name, "model": str(change["model"])[:20]}
    if kind is GUIDANCE:
        typed = str(change["text"])[: 10 * MAX_TEXT_LENGTH]
        request.session[REFUSED_DRAFT] = {_draft_key(project, agent): {**change, "text": typed}}
        return {"kind": kind.name, "draft": "kept"}
    return {}


def _draft_key(project: Project, agent: str) -> str:
    return f"{project.pk}/{agent_key(agent)}"
