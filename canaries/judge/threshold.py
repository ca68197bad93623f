"""The threshold rule: three means, compared once."""

from collections.abc import Sequence
from dataclasses import replace

from canaries.judge.figures import movement, percent_change
from canaries.judge.values import Direction, Judgement, Means, MetricChange, Rules, State, Status, UseCounts
from signals.base.text import counted

# 0.3 - 0.2 is under 0.1 in binary, and must still reach a floor of 0.1.
ROUNDING = 1e-9
METRICS: dict[str, tuple[str, str, Direction]] = {
    "override_rate": ("Corrections", "per session", "up"),
    "fp_rate": ("Wrong share", "of corrections", "up"),
    "finding_density": ("Evidence rows", "per session", "down"),
}
REMARKS: dict[State, str] = {
    "alert": "worse past the threshold",
    "clear": "not worse past the threshold",
    "undecided": "judged when the window is full",
    "not_judged": "not judged",
}


def means(uses: Sequence[UseCounts]) -> Means | None:
    if not uses:
        return None
    corrections, wrong = _total(uses, "overrides"), _total(uses, "agent_wrong")
    rows = _total(uses, "dispatches") + corrections + _total(uses, "verdicts")
    return Means(corrections / len(uses), wrong / corrections if corrections else 0.0, rows / len(uses))


def compare_means(before: Means | None, after: Means | None, count: int) -> list[MetricChange]:
    """Not yet judged."""
    metrics = []
    for name, (label, unit, worse) in METRICS.items():
        old, new = getattr(before, name, None), getattr(after, name, None)
        moved = "no baseline" if old is None else "no samples" if new is None else movement(old, new)
        plain = MetricChange(name, label, unit, old, new, percent_change(old, new), sessions_after=count, worse=worse)
        metrics.append(replace(plain, sentence=f"{name}: {moved}", is_share=name == "fp_rate"))
    return metrics


def judge_threshold(
    before: Means | None, after: Means | None, count: int, rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    due = out_of_time or count >= rules.window_uses
    metrics = []
    for metric in compare_means(before, after, count):
        state = _state(metric, rules, due)
        metrics.append(replace(metric, state=state, remark=REMARKS[state]))
    status, finding = _outcome(before, after, metrics, due)
    if due:
        return Judgement(status, count, f"{finding}, over {counted(count, 'session')}.", metrics)
    left = rules.window_uses - count
    reason = f"{finding}, after {count} of {counted(rules.window_uses, 'session')}; {left:,} more needed."
    return Judgement("active", count, reason, metrics, left)


def _total(uses: Sequence[UseCounts], key: str) -> int:
    return sum(counts.get(key) or 0 for use in uses for counts in use.values())


def _state(metric: MetricChange, rules: Rules, due: bool) -> State:
    if metric.before is None or metric.after is None:
        return "not_judged"
    if not due:
        return "undecided"
    worsening = metric.after - metric.before if metric.worse == "up" else metric.before - metric.after
    is_past_pct = worsening > metric.before * rules.alert_pct / 100 + ROUNDING
    return "alert" if is_past_pct and worsening >= rules.noise_floor - ROUNDING else "clear"


def _outcome(before: Means | None, after: Means | None, metrics: list[MetricChange], due: bool) -> tuple[Status, str]:
    if before is None:
        return "inconclusive", "No baseline to compare with"
    if after is None:
        return "inconclusive", "No samples to compare"
    if alerts := [metric.sentence for metric in metrics if metric.state == "alert"]:
        return "alert", "; ".join(alerts)
    opening = "No metric is worse past the threshold" if due else "So far"
    return "passed", f"{opening}: {'; '.join(metric.sentence for metric in metrics)}"
