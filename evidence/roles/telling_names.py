"""What the name of an agent or a skill says of its job. On the fast path."""

from __future__ import annotations

from evidence.roles.jobs import CHECK, CLAIMS, CONFIRMING, OTHER, REVIEW
from evidence.roles.words import REVIEWERS, REVIEWING, WORKING, leading_word, word_set, words_of

CHECKING = word_set("verify validate check verification validation assess evaluate")
# "finder" is left out: a `pattern-finder` only searches.
REVIEWING_TYPES = (REVIEWING - {"finder"}) | word_set("sentinel guardian skeptic adversary")
CHECKING_TYPES = word_set("checker verifier validator")
# Popular reviewers whose names do not say so.
REVIEWING_NAMES = word_set(
    "comment-analyzer pr-test-analyzer type-design-analyzer performance-oracle architecture-strategist "
    "pattern-recognition-specialist"
)
WORKING_TYPES = word_set(
    "implementer implementor developer dev coder fixer writer builder executor resolver researcher explorer locator "
    "planner synthesizer synthesize orchestrator runner generator guide setup receiving simplifier"
)


def job_of_name(name: str, description: list[str] | None = None) -> str | None:
    """A plugin's name says nothing: it holds all kinds."""
    *folders, last = name.lower().split(":")
    words = words_of(last)
    if last.startswith("fd-") or last.removeprefix("ce-") in REVIEWING_NAMES or "review" in folders[1:]:
        return REVIEW
    if words and words[-1] in REVIEWERS - {"finder"}:
        return REVIEW
    if WORKING_TYPES.intersection(words) or leading_word(words) in WORKING:
        return OTHER
    if CONFIRMING.intersection(words) and (CLAIMS | REVIEWING).intersection(words):
        return CHECK
    is_checking = CHECKING_TYPES.intersection(words) and CHECKING.intersection(description or [])
    return REVIEW if is_checking or REVIEWING_TYPES.intersection(words) else None
