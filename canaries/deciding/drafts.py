"""Drafts guidance from an agent's dismissed findings. A person reads a draft before it reaches any prompt."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from canaries.kinds import MAX_TEXT_LENGTH
from evidence.agents import agent_key
from evidence.models import Fate, Finding, Project
from evidence.totals.fates import STATED_BASES
from signals.base.text import printable

DRAFTED_FROM = 200  # the newest findings
MAX_EXAMPLES = 12
MAX_TITLE_LENGTH = 160
OPENING = (
    "The team has dismissed the findings below, which are quoted from your earlier reviews. "
    "Raise such a point again only if you have evidence that this case is different."
)


def guidance_from_findings(project: Project, agent: str) -> str:
    dismissed = Finding.objects.filter(project=project, agent=agent_key(agent), fate=Fate.DISMISSED, is_useful=False)
    return draft_guidance(dismissed.order_by("-ts", "-id").values("title", "file", "fate_basis")[:DRAFTED_FROM])


def draft_guidance(dismissed: Iterable[Mapping[str, Any]]) -> str:
    """From findings, newest first. What came back most often leads. Empty if none is known to have been dismissed."""
    lines: dict[str, str] = {}
    times: Counter[str] = Counter()
    for finding in dismissed:
        title = printable(finding["title"], MAX_TITLE_LENGTH)
        if title and finding["fate_basis"] in STATED_BASES and finding.get("mark") != "useful":
            place = f" ({printable(finding['file'], 100)})" if finding["file"] else ""
            lines.setdefault(title.casefold(), f'- "{title}"{place}')
            times[title.casefold()] += 1
    draft = OPENING
    for title, _ in times.most_common(MAX_EXAMPLES):
        if len(draft) + len(lines[title]) < MAX_TEXT_LENGTH:
            draft += f"\n{lines[title]}"
    return draft if lines else ""
