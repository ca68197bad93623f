"""What the counts say of the findings' fates: whether they are known, and how many findings were useful."""

from collections.abc import Mapping, Sequence

from canaries.judge.metric import MIN_BASELINE_SESSIONS
from canaries.judge.values import Rules, UseCounts

KEYS = ("settled", "useful", "useful_serious")

AgentCounts = Mapping[str, float | None]


def settled(counts: AgentCounts) -> float:
    """The findings whose fate is known. Counts that give `useful` alone know them all."""
    if counts.get("useful") is None:
        return 0
    number = counts.get("settled")
    return (counts.get("findings") or 0) if number is None else number


def serious(counts: AgentCounts) -> float:
    return counts.get("serious") or 0


def useful(counts: AgentCounts) -> float:
    return counts.get("useful") or 0


def useful_serious(counts: AgentCounts) -> float:
    """Where it is not given, serious findings are taken to be as often useful as the others."""
    number = counts.get("useful_serious")
    if number is not None:
        return number
    return serious(counts) * useful(counts) / (counts.get("findings") or 1)


# The findings that an exclusion can lose, by the name of their metric.
COUNTS = {"serious": serious, "useful": useful, "useful_serious": useful_serious}


def has_findings(use: UseCounts) -> bool:
    return any(counts.get("findings") for counts in use.values())


def has_fates(use: UseCounts) -> bool:
    return any(settled(counts) for counts in use.values())


def known_share(baseline: Sequence[UseCounts], rules: Rules) -> float:
    """The share of the sessions with findings in which fates are known, or zero if that is too few to judge by."""
    known = sum(map(has_fates, baseline))
    if not known or known < min(MIN_BASELINE_SESSIONS, rules.min_baseline):
        return 0.0
    share = known / max(sum(map(has_findings, baseline)), known)
    return share if share >= 0.5 else 0.0


def weight(use: UseCounts, share: float) -> float:
    """How much a session says of useful findings.

    One without findings needs no fates. It counts only as often as the others do, or such sessions would weigh more.
    """
    if has_findings(use):
        return float(has_fates(use))
    return share
