"""Drafts guidance from an agent's dismissed findings. A person reads a draft before it reaches any prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from canaries.kinds.guidance import MAX_TEXT_LENGTH
from signals.base.text import printable

DRAFTED_FROM = 200  # the newest findings
MAX_EXAMPLES = 12
MAX_TITLE_LENGTH = 160
OPENING = (
    "The team has dismissed the findings below, which are quoted from your earlier reviews. "
    "Raise such a point again only if you have evidence that this case is different."
)


def draft_guidance(findings: Iterable[tuple[str, str]]) -> str:
    """From each finding's title and file, newest first. What came back most often leads. Empty without findings."""
    lines: dict[str, str] = {}
    times: Counter[str] = Counter()
    for raw_title, file in findings:
        if title := printable(raw_title, MAX_TITLE_LENGTH):
            place = f" ({printable(file, 100)})" if file else ""
            lines.setdefault(title.casefold(), f'- "{title}"{place}')
            times[title.casefold()] += 1
    draft = OPENING
    for title, _ in times.most_common(MAX_EXAMPLES):
        if len(draft) + len(lines[title]) < MAX_TEXT_LENGTH:
            draft += f"\n{lines[title]}"
    return draft if lines else ""
