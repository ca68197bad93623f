"""The threshold rule: three means, compared once."""

from collections.abc import Sequence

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


def judge_threshold(
    before: Means | None, after: Means | None, count: int, rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    due = out_of_time or count >= rules.window_uses
    metrics = [_change(name, before, after, count, rules, due) for name in METRICS]
    status, finding = _outcome(before, after, metrics, due)
    if due:
        return Judgement(status, count, f"{finding}, over {counted(count, 'session')}.", metrics)
    left = rules.window_uses - count
    reason = f"{finding}, after {count} of {counted(rules.window_uses, 'session')}; {left:,} more needed."
    return Judgement("active", count, reason, metrics, left)


def _total(uses: Sequence[UseCounts], key: str) -> int:
    return sum(counts.get(key) or 0 for use in uses for counts in use.values())


def _outcome(before: Means | None, after: Means | None, metrics: list[MetricChange], due: bool) -> tuple[Status, str]:
    if before is None:
        return "inconclusive", "No baseline to compare with"
    if after is None:
        return "inconclusive", "No samples to compare"
    if alerts := [metric.sentence for metric in metrics if metric.state == "alert"]:
        return "alert", "; ".join(alerts)
    opening = "No metric is worse past the threshold" if due else "So far"
    return "passed", f"{opening}: {'; '.join(metric.sentence for metric in metrics)}"


def _change(name: str, before: Means | None, after: Means | None, count: int, rules: Rules, due: bool) -> MetricChange:
    label, unit, worse = METRICS[name]
    old, new = getattr(before, name, None), getattr(after, name, None)
    state: State = "not_judged"
    sentence = f"{name}: {'no baseline' if old is None else 'no samples'}"
    if old is not None and new is not None:
        state = "undecided" if not due else "alert" if _past_threshold(old, new, worse, rules) else "clear"
        sentence = f"{name}: {movement(old, new)}"
    return MetricChange(
        name=name,
        label=label,
        unit=unit,
        before=old,
        after=new,
        change_pct=percent_change(old, new),
        low_pct=None,
        high_pct=None,
        sessions_before=None,
        sessions_after=count,
        worse=worse,
        state=state,
        sentence=sentence,
        before_values=[],
        after_values=[],
        is_share=name == "fp_rate",
        remark=REMARKS[state],
    )


def _past_threshold(before: float, after: float, worse: Direction, rules: Rules) -> bool:
    worsening = after - before if worse == "up" else before - after
    return worsening > before * rules.alert_pct / 100 + ROUNDING and worsening >= rules.noise_floor - ROUNDING
