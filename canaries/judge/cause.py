"""Whether an exclusion can explain an alert. It can lose only the findings that the agent alone made."""

from collections.abc import Sequence

from canaries.judge import fates
from canaries.judge.values import Cause, MetricChange, UseCounts
from evidence.agents import agent_key

# It explains a fall if it accounts for a large part of it, or for a smaller one where the rest may be chance.
LARGE_PART, SMALLER_PART = 0.45, 1 / 3


def find_cause(agent: str, baseline: Sequence[UseCounts], metrics: Sequence[MetricChange]) -> tuple[Cause, str]:
    """The cause of an alert, and a sentence that gives the grounds."""
    sentence = "The exclusion cannot explain this, since it does not change what the other reviewers report."
    for metric in metrics:
        if metric.state != "alert" or metric.name not in fates.COUNTS:
            continue
        share = _sole_share(agent, baseline, metric.name)
        made = f"{agent} alone made {share:.0%} of the {metric.label.lower()} before"
        if _explains(share, metric):
            return "override", f"The exclusion can explain this: {made}."
        sentence = f"The exclusion cannot explain this: {made}."
    return "elsewhere", sentence


def _explains(share: float, metric: MetricChange) -> bool:
    fall, least_fall = -(metric.change_pct or 0) / 100, -(metric.high_pct or 0) / 100
    return share >= LARGE_PART * fall or share >= max(SMALLER_PART * fall, least_fall)


def _sole_share(agent: str, baseline: Sequence[UseCounts], name: str) -> float:
    """Counts that do not say which findings the agent alone made are taken to mean all of its own."""
    key, count = agent_key(agent), fates.COUNTS[name]
    sole = total = 0.0
    for use in baseline:
        for reviewer, counts in use.items():
            total += count(counts)
            if agent_key(reviewer) == key:
                own = counts.get(f"sole_{name}")
                sole += count(counts) if own is None else own
    return min(sole / total, 1.0) if total else 0.0
