"""What a reader should know before trusting an outcome."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from signals.base.text import counted

# A model counts as an agent's usual one from this share of its sessions on.
USUAL_SHARE = 0.5


def overlap_note(other_agents: Iterable[str]) -> list[str]:
    if names := ", ".join(sorted(set(other_agents))):
        return [f"It overlaps the canary of {names}, so what it sees may come from that change."]
    return []


def source_note(source: str) -> list[str]:
    return ["It compares only sessions that ran in CI."] if source == "ci" else []


def left_out_note(reasons: Iterable[str]) -> list[str]:
    if tally := Counter(filter(None, reasons)):
        why = "; ".join(f"{count} because {reason}" for reason, count in tally.most_common())
        return [f"{counted(tally.total(), 'sample')} left out: {why}."]
    return []


def model_note(before: Sequence[Mapping[str, str]], after: Sequence[Mapping[str, str]]) -> list[str]:
    """Each item says which model each agent ran on in one session."""
    since, changes = _models(after), set()
    for agent, earlier in _models(before).items():
        later = since.get(agent, Counter())
        for model, count in later.items():
            share_before, share_after = earlier[model] / earlier.total(), count / later.total()
            if share_before < USUAL_SHARE and share_after - share_before >= USUAL_SHARE / 2:
                changes.add(f"{earlier.most_common(1)[0][0]} to {model}")
    if changes:
        return [f"The reviewers' model changed ({'; '.join(sorted(changes))}), which may itself change what they find."]
    return []


def _models(uses: Sequence[Mapping[str, str]]) -> dict[str, Counter[str]]:
    models: dict[str, Counter[str]] = defaultdict(Counter)
    for use in uses:
        for agent, model in use.items():
            models[agent][model] += 1
    return dict(models)
