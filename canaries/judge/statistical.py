"""The statistical judges of an exclusion and of a change. Each replays the samples, and words what it saw."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from canaries.judge.change import Change
from canaries.judge.exclusion import Exclusion, find_cause
from canaries.judge.figures import amount, effect_of, interval_in_unit, movement, percent_change
from canaries.judge.metric import SHOWN_Z, Metric, Trial
from canaries.judge.outlook import baseline_gap, outlook_of
from canaries.judge.peers import PeerSeries
from canaries.judge.series import Series
from canaries.judge.values import (
    EXTENSION,
    HISTORY_USES,
    Cause,
    Judgement,
    MetricChange,
    Rules,
    State,
    Status,
    UseCounts,
)
from signals.base.text import counted

HEADLINES = {"alert": "Reviews got worse", "passed": "Serious harm is ruled out", "inconclusive": "Ended undecided"}
NO_PEERS = (
    "With no peer to hold it against, it is compared before and after, "
    "so a change in the code or in the size of reviews counts as its own."
)
Interval = tuple[float | None, float | None]


def judge_statistical(
    agent: str, baseline: Sequence[UseCounts], samples: Sequence[UseCounts], rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    """Whether reviews got worse without `agent`. Both lists are oldest first."""
    judgement = _replay(Exclusion, agent, baseline, samples, rules, out_of_time)
    if judgement.status != "alert":
        return judgement
    cause, grounds = find_cause(agent, baseline[-HISTORY_USES:], judgement.metrics)
    return replace(judgement, cause=cause, caveat=grounds)


def judge_change(
    agent: str, baseline: Sequence[UseCounts], samples: Sequence[UseCounts], rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    """Whether `agent` got worse, beside its peers, after a change to it. Both lists are oldest first."""
    judgement = _replay(Change, agent, baseline, samples, rules, out_of_time)
    grounds = [metric for metric in judgement.metrics if metric.state == "alert"] or judgement.metrics[:1]
    is_alone = grounds and all(metric.peers_before is None and metric.state != "not_judged" for metric in grounds)
    cause: Cause | None = "override" if judgement.status == "alert" else None
    return replace(judgement, cause=cause, caveat=NO_PEERS if is_alone else "")


def _replay(
    judge: type[Trial],
    agent: str,
    baseline: Sequence[UseCounts],
    samples: Sequence[UseCounts],
    rules: Rules,
    out_of_time: bool,
) -> Judgement:
    if gap := baseline_gap(baseline, rules):
        return _without_baseline(gap, len(samples), rules, out_of_time)
    trial = judge(agent, baseline, rules)
    status = trial.follow(map(trial.reader.read, samples))
    if status == "active" and out_of_time:
        status = "inconclusive"
    uses, needed = trial.uses, None
    metrics = [describe(metric) for metric in trial.metrics.values() if metric.row.is_shown(metric)]
    if status == "active":
        planned = rules.planned_uses or outlook_of(judge, agent, baseline, rules).uses
        needed = (planned if uses < planned else EXTENSION * rules.window_uses) - uses
        headline = f"Undecided after {uses:,} of {counted(uses + needed, 'session')}."
    else:
        headline = f"{HEADLINES[status]} after {counted(uses, 'session')}."
    sentences = [headline, effect_of(map(vars, metrics)).sentence, *_grounds(status, metrics)]
    return Judgement(status, uses, " ".join(filter(None, sentences)), metrics, needed)


def _without_baseline(gap: str, samples: int, rules: Rules, out_of_time: bool) -> Judgement:
    uses = min(samples, rules.window_uses)
    left = rules.window_uses - uses
    if out_of_time or not left:
        return Judgement("inconclusive", uses, f"{gap} Nothing could be judged in {counted(uses, 'session')}.", [])
    reason = f"{gap} Without one, the canary ends inconclusive in {counted(left, 'more session')}."
    return Judgement("active", uses, reason, [], left)


def _grounds(status: Status, metrics: list[MetricChange]) -> list[str]:
    if all(metric.state == "not_judged" for metric in metrics):
        earlier = counted(len(metrics[0].before_values), "session")
        return [f"The baseline's {earlier} hold neither enough readable reports nor corrections to judge by."]
    if status in ("alert", "active"):
        return [metric.sentence for metric in metrics if metric.state == "alert"]
    # A pass also says what it could not look at.
    return [metric.sentence for metric in metrics if status == "passed" or metric.state != "not_judged"]


def describe(metric: Metric) -> MetricChange:
    row, series = metric.row, metric.own
    state = metric.state()
    low_pct, high_pct = interval = _interval(metric)
    change = MetricChange(
        name=row.name,
        label=row.label,
        unit=row.unit,
        before=series.before.rate,
        after=series.after.rate,
        change_pct=percent_change(metric.shown.before.rate, metric.shown.after.rate),
        low_pct=low_pct,
        high_pct=high_pct,
        sessions_before=series.before.sessions,
        sessions_after=series.after.sessions,
        worse=row.worse,
        state=state,
        sentence="",
        before_values=series.before.values,
        after_values=series.after.values,
        is_share=row.is_share,
        remark=_remark(metric, state, interval),
    )
    if isinstance(metric.shown, PeerSeries):
        change = _beside_peers(change, metric.shown.peers)
    reference = change.before if change.peers_before is None else change.expected
    low, high = interval_in_unit(reference, low_pct, high_pct, is_share=row.is_share)
    figures = f"{_figures(change)}; " if metric.has_baseline() else ""
    return replace(change, low=low, high=high, sentence=f"{row.label}: {figures}{change.remark}.")


def _beside_peers(change: MetricChange, peers: Series) -> MetricChange:
    before, after = peers.before, peers.after
    expected = None
    if change.after and change.change_pct is not None and change.change_pct > -100:
        expected = change.after / (1 + change.change_pct / 100)
    elif change.before is not None and before.rate and after.rate is not None:
        expected = change.before * after.rate / before.rate
    return replace(
        change,
        expected=min(expected, 1.0) if expected and change.is_share else expected,
        peers_before=before.rate,
        peers_after=after.rate,
        peers_before_values=before.values,
        peers_after_values=after.values,
    )


def _interval(metric: Metric) -> Interval:
    """Each end is drawn at the bar of the decision that it answers, so the interval cannot contradict either."""
    if not (metric.has_baseline() and metric.shown.comparable):
        return None, None
    comparison, bars = metric.comparison(), metric.trial.bars
    # To say that it got better takes as much evidence as to say that it got worse.
    worst = max(bars.clear, SHOWN_Z) if -metric.sign * comparison.z() >= bars.clear else bars.clear
    below, above = (SHOWN_Z, worst) if metric.row.worse == "up" else (worst, SHOWN_Z)
    low, high = comparison.bound(below), comparison.bound(-above)
    if metric.row.is_share and metric.shown.before.rate and not isinstance(metric.shown, PeerSeries):
        every = 1 / metric.shown.before.rate
        low, high = min(low or 0.0, every), min(every if high is None else high, every)
    return percent_change(1, low), percent_change(1, high)


def _figures(change: MetricChange) -> str:
    earlier = counted(change.sessions_before or 0, "session")
    before, after = change.before or 0.0, change.after
    if after is None:
        return f"{amount(before, is_share=change.is_share)} {change.unit}, over {earlier} before"
    moved = movement(before, after)
    if change.is_share or change.expected is not None:
        moved = f"{amount(before, is_share=change.is_share)} → {amount(after, is_share=change.is_share)}"
    peers = ""
    if change.expected is not None:
        peers = f" where its peers lead one to expect {amount(change.expected, is_share=change.is_share)}"
    return f"{moved} {change.unit}{peers}, over {earlier} before and {change.sessions_after:,} after"


def _remark(metric: Metric, state: State, interval: Interval) -> str:
    least, most = interval if metric.row.worse == "up" else interval[::-1]
    if not metric.has_baseline() and state == "undecided":
        return f"there are many now, and {metric.row.missing_before}, so harm is not ruled out"
    if not metric.has_baseline():
        return f"not judged, as {metric.row.missing_before}"
    if not metric.shown.comparable:
        return "its peers have had none to hold it against" if metric.own.comparable else metric.row.missing_after
    if state == "alert":
        return _alarm(metric, least)
    if state == "clear" and metric.row.worse == "down" and not metric.shown.before.events:
        return "there were none to lose"
    if state == "clear":
        return f"{_ruled_out(metric, most)} is ruled out"
    if state == "not_judged":
        return f"not judged, as {metric.row.too_rare}"
    if metric.in_doubt():
        return "it looks worse, but that could still be chance"
    return "serious harm is not ruled out" if metric.is_covered() else "too few sessions show it to rule harm out"


def _alarm(metric: Metric, least: float | None) -> str:
    if least is None or not metric.shown.before.events or abs(least) < 1:
        return "worse than chance explains"
    return f"worse than chance explains, a {_move(metric)} of at least {int(abs(least))}%"


def _ruled_out(metric: Metric, most: float | None) -> str:
    if most is not None and metric.sign * most <= 0:
        return f"any {_move(metric)}"
    if most is not None and metric.rules_out_ratio():
        return f"a {_move(metric)} of more than {ceil(abs(most))}%"
    row = metric.row
    step = f"{row.step * 100:.0f} percentage points" if row.is_share else f"{row.step} {metric.trial.step_unit}"
    return f"a {_move(metric)} of {step}"


def _move(metric: Metric) -> str:
    return "rise" if metric.row.worse == "up" else "fall"
