"""What a canary watches, in words."""

from __future__ import annotations

from canaries.kinds import GUIDANCE, KINDS, MODEL
from canaries.models import Canary


def subject_of(canary: Canary) -> str:
    """Such as `the exclusion of fd-style`."""
    agent = canary.group_id
    if canary.kind == MODEL.name:
        return f"the move of {agent} to {canary.change['model']}"
    if canary.kind == GUIDANCE.name:
        return f"the guidance for {agent}"
    if not canary.is_observed:
        return f"the {KINDS[canary.kind].noun} of {agent}"
    before, after = canary.change["before"], canary.change["after"]
    changes = []
    if _differ(before["model"], after["model"]):
        changes.append(f"the change of {agent}'s model from {before['model']} to {after['model']}")
    if _differ(before["prompt_version"], after["prompt_version"]):
        changes.append("the edit of its prompt" if changes else f"the edit of {agent}'s prompt")
    return " and ".join(changes)


def _differ(before: str, after: str) -> bool:
    return bool(before and after) and before != after
