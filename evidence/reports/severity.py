"""The words that reviewers rank findings with."""

import re

NOT_A_FINDING = -1

_WORDS = {
    0: "critical|blocker|blocking|showstopper",
    1: "important|high|major|warning|warn|serious|significant|should fix|must fix|needs attention|needs changes|error",
    2: "medium|med|moderate",
    3: "minor|low|suggestion|nit|nitpick|trivial|nice to have",
    NOT_A_FINDING: "imp|improvement|info|informational|note|observation|yagni|safe|ok|pass|praise|positive|good",
}
RANKS = {word: rank for rank, words in _WORDS.items() for word in words.split("|")}
RANKS |= {f"p{rank}": min(rank, 3) for rank in range(5)}


def rank_of(value: str) -> int | None:
    """The rank that a severity field starts with."""
    words = re.findall(r"[a-z0-9]+", value[:80].lower())
    return RANKS.get(" ".join(words[:2]), RANKS.get(words[0])) if words else None
