"""The statistical judge: replays the samples and stops at the one that decides."""

from collections.abc import Sequence

from canaries.judge.changes import describe
from canaries.judge.outlook import baseline_gap, further_uses
from canaries.judge.values import EXTENSION, Judgement, MetricChange, Rules, Status, UseCounts
from canaries.judge.watch import Watch
from signals.base.text import counted


def judge_statistical(
    agent: str, baseline: Sequence[UseCounts], samples: Sequence[UseCounts], rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    """Both lists are oldest first."""
    if gap := baseline_gap(baseline, rules):
        return _without_baseline(gap, min(len(samples), rules.window_uses), rules, out_of_time)
    watch = Watch(agent, baseline, rules)
    status = watch.follow(map(watch.read, samples))
    if status == "active" and out_of_time:
        status = "inconclusive"
    uses = watch.uses
    metrics = [describe(metric, watch.bars) for metric in watch.metrics]
    needed = further_uses(watch) if status == "active" else None
    sentences = [_headline(status, uses, needed, rules), *_grounds(status, metrics)]
    return Judgement(status, uses, " ".join(sentences), metrics, needed)


def _without_baseline(gap: str, uses: int, rules: Rules, out_of_time: bool) -> Judgement:
    left = rules.window_uses - uses
    if out_of_time or not left:
        return Judgement("inconclusive", uses, f"{gap} Nothing could be judged in {counted(uses, 'session')}.", [])
    reason = f"{gap} Without one, the canary ends inconclusive in {counted(left, 'more use')}."
    return Judgement("active", uses, reason, [], left)


def _headline(status: Status, uses: int, needed: int | None, rules: Rules) -> str:
    sessions = counted(uses, "session")
    if needed is not None:
        doubt = ", and may well end inconclusive" if uses + needed == EXTENSION * rules.window_uses else ""
        return f"Undecided after {sessions}; it needs about {counted(needed, 'more use')}{doubt}."
    opening = {"alert": "Reviews got worse", "passed": "Serious harm is ruled out", "inconclusive": "Ended undecided"}
    return f"{opening[status]} after {sessions}."


def _grounds(status: Status, metrics: list[MetricChange]) -> list[str]:
    if all(metric.state == "not_judged" for metric in metrics):
        earlier = counted(len(metrics[0].before_values), "session")
        return [f"The baseline's {earlier} hold neither enough verdicts nor corrections to judge by."]
    if status == "alert":
        return [metric.sentence for metric in metrics if metric.state == "alert"]
    # A pass also says what it could not look at.
    return [metric.sentence for metric in metrics if status == "passed" or metric.state != "not_judged"]
