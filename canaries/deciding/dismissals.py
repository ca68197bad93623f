"""What an agent's dismissed findings would make of its guidance."""

from __future__ import annotations

from canaries.deciding.guidance_draft import DRAFTED_FROM, draft_guidance
from evidence.agents import agent_key
from evidence.models import Fate, Finding, Project


def guidance_from_findings(project: Project, agent: str) -> str:
    """A draft for a person to read. Empty if none of its findings was dismissed."""
    dismissed = Finding.objects.filter(project=project, agent=agent_key(agent), fate=Fate.DISMISSED)
    return draft_guidance(dismissed.order_by("-ts", "-id").values_list("title", "file")[:DRAFTED_FROM])
