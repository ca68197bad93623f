"""What a canary watches, and what a reader should know before trusting its outcome, in words."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from django.db.models import Q

from canaries.kinds import GUIDANCE, KINDS, MODEL
from canaries.models import Canary, CanarySample
from signals.base.text import counted

# A model counts as a reviewer's usual one from this share of its sessions on.
USUAL_SHARE = 0.5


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


def notes_on(canary: Canary, samples: Sequence[CanarySample], left_out: Counter[str]) -> list[str]:
    """`samples` are those that count, and `left_out` has the reasons of the others."""
    notes = []
    if canary.is_exclusion:  # beside a changed reviewer, peers that changed as well are left out
        others = Canary.objects.filter(project_id=canary.project_id).exclude(group_id__iexact=canary.group_id)
        others = others.filter(Q(closed_at=None) | Q(closed_at__gt=canary.applied_at), applied_at__lte=canary.deadline)
        if names := ", ".join(sorted(set(others.values_list("group_id", flat=True)))):
            notes.append(f"It overlaps the canary of {names}, so what it sees may come from that change.")
        before = [use["models"] for use in (canary.baseline or [])[-canary.window_uses :]]
        if changes := _model_changes(before, [sample.setup.get("models", {}) for sample in samples]):
            notes.append(f"The reviewers' model changed ({changes}), which may itself change what they find.")
    if canary.source == "ci":
        notes.append("It compares only sessions that ran in CI.")
    if left_out:
        why = "; ".join(f"{count} because {reason}" for reason, count in left_out.most_common())
        notes.append(f"{counted(left_out.total(), 'sample')} left out: {why}.")
    return notes


def _model_changes(before: Sequence[Mapping[str, str]], after: Sequence[Mapping[str, str]]) -> str:
    """Each item says which model each agent ran on in one session."""
    since, changes = _models(after), set()
    for agent, earlier in _models(before).items():
        later = since.get(agent, Counter())
        for model, count in later.items():
            share_before, share_after = earlier[model] / earlier.total(), count / later.total()
            if share_before < USUAL_SHARE and share_after - share_before >= USUAL_SHARE / 2:
                changes.add(f"{earlier.most_common(1)[0][0]} to {model}")
    return "; ".join(sorted(changes))


def _models(uses: Sequence[Mapping[str, str]]) -> dict[str, Counter[str]]:
    models: dict[str, Counter[str]] = defaultdict(Counter)
    for use in uses:
        for agent, model in use.items():
            models[agent][model] += 1
    return dict(models)
