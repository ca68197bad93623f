"""The statistical judge: replays the samples and stops at the one that decides."""

from collections.abc import Sequence

from canaries.judge.figures import movement, percent_change
from canaries.judge.ratio import Comparison, Total
from canaries.judge.tally import Point, Tally
from canaries.judge.values import (
    EXTENSION,
    HISTORY_USES,
    Direction,
    Judgement,
    MetricChange,
    Rules,
    State,
    Status,
    UseCounts,
)
from evidence.agents import agent_key
from signals.text import counted

ALERT_Z = 2.9
CLEAR_Z = 1.9
METRICS: list[tuple[str, str, str, Direction, float]] = [
    ("corrections", "Corrections", "a run of the other agents", "up", 2.0),
    ("wrong_share", "Wrong share", "of corrections", "up", 2.0),
    ("serious", "Serious findings", "a reviewed session", "down", 0.5),
]


def judge_statistical(
    agent: str, baseline: Sequence[UseCounts], samples: Sequence[UseCounts], rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    if len(baseline) < max(rules.min_baseline, 1):
        over = out_of_time or len(samples) >= rules.window_uses
        reason = f"No baseline: {counted(len(baseline), 'earlier use')} of the {rules.min_baseline} needed."
        return Judgement("inconclusive" if over else "active", min(len(samples), rules.window_uses), reason, [])
    before = [Tally(points) for points in zip(*(_points(agent, use) for use in baseline[-HISTORY_USES:]), strict=True)]
    after = [Tally(), Tally(), Tally()]
    uses, limit = 0, EXTENSION * rules.window_uses
    status: Status = "active"
    for uses, use in enumerate(samples[:limit], 1):
        for tally, point in zip(after, _points(agent, use), strict=True):
            tally.add(point)
        states = {_state(b, a, m[3], m[4], rules) for b, a, m in zip(before, after, METRICS, strict=True)}
        if "alert" in states:
            status = "alert"
            break
        if uses >= rules.window_uses and states - {"not_judged"} == {"clear"}:
            status = "passed"
            break
    if status == "active" and (out_of_time or uses >= limit):
        status = "inconclusive"
    metrics = [_change(b, a, m, rules) for b, a, m in zip(before, after, METRICS, strict=True)]
    needed = max(rules.window_uses - uses, 1) if status == "active" else None
    return Judgement(status, uses, " ".join(m.sentence for m in metrics), metrics, needed)


def history_gaps(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> list[str]:
    judgement = judge_statistical(agent, baseline, [], rules)
    return [] if any(metric.state != "not_judged" for metric in judgement.metrics) else [judgement.reason]


def uses_to_decide(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> int:
    return judge_statistical(agent, baseline, list(baseline) * EXTENSION, rules).uses or rules.window_uses


def _points(agent: str, use: UseCounts) -> list[Point]:
    others = [counts for name, counts in use.items() if agent_key(name) != agent_key(agent)]
    corrections = sum(counts.get("overrides", 0) for counts in others)
    serious = [counts["serious"] for counts in use.values() if counts.get("serious") is not None]
    return [
        (corrections, sum(counts.get("dispatches") or 1 for counts in others)),
        (sum(counts.get("agent_wrong", 0) for counts in others), corrections),
        (sum(serious), 1 if serious else 0),
    ]


def _comparison(before: Tally, after: Tally) -> Comparison:
    dispersion = max(1.0, (before.scatter + after.scatter) / max(before.events + after.events, 1))
    return Comparison(Total(before.events, before.exposure), Total(after.events, after.exposure), dispersion)


def _state(before: Tally, after: Tally, worse: Direction, harm: float, rules: Rules) -> State:
    if not before.events:
        return "not_judged"
    if not after.exposure:
        return "undecided"
    test, sign = _comparison(before, after), 1 if worse == "up" else -1
    if sign * test.z() >= ALERT_Z and sign * (percent_change(before.rate, after.rate) or 0) > rules.alert_pct:
        return "alert"
    return "clear" if sign * test.z(harm) <= -CLEAR_Z else "undecided"


def _change(before: Tally, after: Tally, metric: tuple[str, str, str, Direction, float], rules: Rules) -> MetricChange:
    name, label, unit, worse, harm = metric
    low = high = None
    sentence = f"{label}: nothing to compare."
    if before.rate and after.rate is not None:
        low, high = (percent_change(1, _comparison(before, after).bound(z)) for z in (CLEAR_Z, -CLEAR_Z))
        sentence = f"{label}: {movement(before.rate, after.rate)} {unit}, over {counted(after.sessions, 'session')}."
    return MetricChange(
        name,
        label,
        unit,
        before.rate,
        after.rate,
        percent_change(before.rate, after.rate),
        low,
        high,
        before.sessions,
        after.sessions,
        worse,
        _state(before, after, worse, harm, rules),
        sentence,
        before.values,
        after.values,
    )
