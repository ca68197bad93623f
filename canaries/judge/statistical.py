"""The statistical judges: what a trial saw in the samples, and what it can be expected to see, in words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from math import ceil
from typing import NamedTuple

from canaries.judge.change import Change
from canaries.judge.exclusion import Exclusion, find_cause
from canaries.judge.figures import Interval, amount, effect_of, interval_in_unit, movement, percent_change
from canaries.judge.metric import MIN_SESSIONS, SHOWN_Z, Metric, Trial
from canaries.judge.series import Series
from canaries.judge.values import Cause, Judgement, MetricChange, Rules, State, Status, UseCounts
from signals.base.text import counted

HEADLINES = {"alert": "Reviews got worse", "passed": "Serious harm is ruled out", "inconclusive": "Ended undecided"}
NO_PEERS = (
    "With no peer to hold it against, it is compared before and after, "
    "so a change in the code or in the size of reviews counts as its own."
)
# With fewer events than this behind it, even a doubling or a halving is lost in the counting noise.
ENOUGH_EVENTS = 10
# A fall that lies so many standard errors beyond the alert bar is caught four times in five.
POWER_Z = 0.84


class Outlook(NamedTuple):
    """If the sessions to come are like the baseline's: how many a decision takes, and what they can show.

    `fall` is the least fall in the findings that `findings` names, `useful` or `serious`, that would likely be caught
    by then. `gaps` say what the baseline lacks.
    """

    uses: int
    gaps: list[str]
    fall: float | None = None
    findings: str = ""


def judge_statistical(
    agent: str, baseline: Sequence[UseCounts], samples: Sequence[UseCounts], rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    """Whether reviews got worse without `agent`. Both lists are oldest first."""
    judgement = _replay(Exclusion(agent, baseline, rules), samples, out_of_time)
    if judgement.status != "alert":
        return judgement
    cause, grounds = find_cause(agent, baseline, judgement.metrics)
    return replace(judgement, cause=cause, caveat=grounds)


def judge_change(
    agent: str, baseline: Sequence[UseCounts], samples: Sequence[UseCounts], rules: Rules, *, out_of_time: bool = False
) -> Judgement:
    """Whether `agent` got worse, beside its peers, after a change to it. Both lists are oldest first."""
    judgement = _replay(Change(agent, baseline, rules), samples, out_of_time)
    grounds = [metric for metric in judgement.metrics if metric.state == "alert"] or judgement.metrics[:1]
    is_alone = grounds and all(metric.peers_before is None and metric.state != "not_judged" for metric in grounds)
    cause: Cause | None = "override" if judgement.status == "alert" else None
    return replace(judgement, cause=cause, caveat=NO_PEERS if is_alone else "")


def _replay(trial: Trial, samples: Sequence[UseCounts], out_of_time: bool) -> Judgement:
    rules = trial.rules
    if gap := _baseline_gap(trial):
        uses = min(len(samples), rules.window_uses)
        left = rules.window_uses - uses
        if out_of_time or not left:
            return Judgement("inconclusive", uses, f"{gap} Nothing could be judged in {counted(uses, 'session')}.", [])
        reason = f"{gap} Without one, the canary ends inconclusive in {counted(left, 'more session')}."
        return Judgement("active", uses, reason, [], left)
    status = trial.follow(map(trial.reader.read, samples))
    if status == "active" and out_of_time:
        status = "inconclusive"
    uses, needed, metrics = trial.uses, None, []
    for metric in trial.metrics.values():
        if metric.row.is_shown_at_zero or metric.own.before.events or metric.own.after.events:
            metrics.append(_describe(metric))
    if status == "active":
        planned = rules.planned_uses or outlook_of(type(trial), trial.agent, trial.baseline, rules).uses
        needed = (planned if uses < planned else trial.most_uses) - uses
        headline = f"Undecided after {uses:,} of {counted(uses + needed, 'session')}."
    else:
        headline = f"{HEADLINES[status]} after {counted(uses, 'session')}."
    sentences = [headline, effect_of(map(vars, metrics)).sentence, *_grounds(status, metrics)]
    return Judgement(status, uses, " ".join(filter(None, sentences)), metrics, needed)


def _grounds(status: Status, metrics: list[MetricChange]) -> list[str]:
    if all(metric.state == "not_judged" for metric in metrics):
        earlier = counted(len(metrics[0].before_values), "session")
        return [f"The baseline's {earlier} hold neither enough readable reports nor corrections to judge by."]
    if status in ("alert", "active"):
        return [metric.sentence for metric in metrics if metric.state == "alert"]
    # A pass also says what it could not look at.
    return [metric.sentence for metric in metrics if status == "passed" or metric.state != "not_judged"]


def _describe(metric: Metric) -> MetricChange:
    row, own, peers = metric.row, metric.own, metric.shown.peers or Series()
    state, interval = metric.state(), _interval(metric)
    change_pct = percent_change(metric.shown.before.rate, metric.shown.after.rate)
    expected, remark = _expected(metric, change_pct), _remark(metric, state, interval)
    low, high = interval_in_unit(expected if metric.shown.peers else own.before.rate, interval, is_share=row.is_share)
    figures = f"{_figures(metric, expected)}; " if metric.has_baseline else ""
    return MetricChange(
        name=row.name,
        label=row.label,
        unit=row.unit,
        before=own.before.rate,
        after=own.after.rate,
        change_pct=change_pct,
        low_pct=interval[0],
        high_pct=interval[1],
        sessions_before=own.before.sessions,
        sessions_after=own.after.sessions,
        worse=row.worse,
        state=state,
        sentence=f"{row.label}: {figures}{remark}.",
        before_values=own.before.values,
        after_values=own.after.values,
        is_share=row.is_share,
        remark=remark,
        low=low,
        high=high,
        expected=expected,
        peers_before=peers.before.rate,
        peers_after=peers.after.rate,
        peers_before_values=peers.before.values,
        peers_after_values=peers.after.values,
    )


def _expected(metric: Metric, change_pct: float | None) -> float | None:
    """The rate that its peers lead one to expect, if it has any."""
    own, peers = metric.own, metric.shown.peers
    if peers and own.after.rate and change_pct is not None and change_pct > -100:
        expected = own.after.rate / (1 + change_pct / 100)
    elif peers and own.before.rate is not None and peers.before.rate and peers.after.rate is not None:
        expected = own.before.rate * peers.after.rate / peers.before.rate
    else:
        return None
    return min(expected, 1.0) if metric.row.is_share else expected


def _interval(metric: Metric) -> Interval:
    """Each end is drawn at the bar of the decision that it answers, so the interval cannot contradict either."""
    if not (metric.has_baseline and metric.shown.comparable):
        return None, None
    comparison, bar = metric.comparison(), metric.trial.clear_bar
    # To say that it got better takes as much evidence as to say that it got worse.
    worst = max(bar, SHOWN_Z) if -metric.sign * comparison.z() >= bar else bar
    below, above = (SHOWN_Z, worst) if metric.row.worse == "up" else (worst, SHOWN_Z)
    low, high = comparison.bound(below), comparison.bound(-above)
    if metric.row.is_share and metric.shown.before.rate and not metric.shown.peers:
        every = 1 / metric.shown.before.rate
        low, high = min(low or 0.0, every), min(every if high is None else high, every)
    return percent_change(1, low), percent_change(1, high)


def _figures(metric: Metric, expected: float | None) -> str:
    row, before, after = metric.row, metric.own.before, metric.own.after
    shown, earlier = partial(amount, is_share=row.is_share), counted(before.sessions, "session")
    old, new = before.rate or 0.0, after.rate
    if new is None:
        return f"{shown(old)} {row.unit}, over {earlier} before"
    moved = f"{shown(old)} → {shown(new)}" if row.is_share or expected is not None else movement(old, new)
    peers = "" if expected is None else f" where its peers lead one to expect {shown(expected)}"
    return f"{moved} {row.unit}{peers}, over {earlier} before and {after.sessions:,} after"


def _remark(metric: Metric, state: State, interval: Interval) -> str:
    least, most = interval if metric.row.worse == "up" else interval[::-1]
    if not metric.has_baseline and state == "undecided":
        return f"there are many now, and {metric.row.missing_before}, so harm is not ruled out"
    if not metric.has_baseline:
        return f"not judged, as {metric.row.missing_before}"
    if not metric.shown.comparable:
        return "its peers have had none to hold it against" if metric.own.comparable else metric.row.missing_after
    if state == "alert":
        if least is None or not metric.shown.before.events or abs(least) < 1:
            return "worse than chance explains"
        return f"worse than chance explains, a {metric.move} of at least {int(abs(least))}%"
    if state == "clear" and metric.row.worse == "down" and not metric.shown.before.events:
        return "there were none to lose"
    if state == "clear":
        return f"{_ruled_out(metric, most)} is ruled out"
    if state == "not_judged":
        return f"not judged, as {metric.row.too_rare}"
    if metric.in_doubt():
        return "it looks worse, but that could still be chance"
    return "serious harm is not ruled out" if metric.is_covered() else "too few sessions show it to rule harm out"


def _ruled_out(metric: Metric, most: float | None) -> str:
    if most is not None and metric.sign * most <= 0:
        return f"any {metric.move}"
    if most is not None and metric.rules_out_ratio():
        return f"a {metric.move} of more than {ceil(abs(most))}%"
    row = metric.row
    step = f"{row.step * 100:.0f} percentage points" if row.is_share else f"{row.step} {metric.trial.step_unit}"
    return f"a {metric.move} of {step}"


def _baseline_gap(trial: Trial) -> str | None:
    has, needed = len(trial.baseline), max(trial.rules.min_baseline, 1)
    if has >= needed:
        return None
    return f"There is no baseline: it takes {counted(needed, 'earlier session')}, and the project has {has}."


def outlook_of(
    judge: type[Trial], agent: str, baseline: Sequence[UseCounts], rules: Rules, most: int | None = None
) -> Outlook:
    """`most` is how many sessions there is time for."""
    trial = judge(agent, baseline, rules)
    gaps = _gaps(trial)
    if gap := _baseline_gap(trial):
        return Outlook(rules.window_uses, [gap, *gaps])
    future = islice(cycle(reversed(trial.history)), most or trial.most_uses)
    # An alert among the baseline's own sessions says nothing of those to come.
    while trial.follow(future) == "alert" and trial.uses < trial.most_uses:
        pass
    return Outlook(trial.uses, gaps, _visible_fall(trial.main), trial.main.row.name)


def history_gaps(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> list[str]:
    return outlook_of(Exclusion, agent, baseline, rules).gaps


def uses_to_decide(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> int:
    return outlook_of(Exclusion, agent, baseline, rules).uses


def _visible_fall(metric: Metric) -> float | None:
    if not (metric.has_baseline and metric.shown.comparable and metric.shown.after.sessions >= MIN_SESSIONS):
        return None
    comparison, rules = metric.comparison(), metric.rules
    bar = metric.trial.alert_bar + metric.handicap() + POWER_Z
    for percent in range(5, 101, 5):
        rate = comparison.before.rate * (1 - percent / 100)
        fallen = comparison._replace(after=comparison.after._replace(events=rate * comparison.after.exposure))
        loss = (comparison.before.rate - rate) * metric.shown.scale
        if loss >= rules.noise_floor and percent > rules.alert_pct and -fallen.z() >= bar:
            return percent / 100
    return None


def _gaps(trial: Trial) -> list[str]:
    """For an exclusion, either findings or corrections are enough."""
    findings = _too_few(trial.main, f"{trial.main.row.name} finding", "a loss")
    if isinstance(trial, Exclusion):
        corrections = _too_few(trial.metrics["corrections"], "correction", "a rise")
        return [findings, corrections] if findings and corrections else []
    if not (findings or trial.main.shown.peers):
        return ["Too few peers review beside it, so a change in the code could be taken for a change in the reviewer."]
    return [findings] if findings and trial.history else []


def _too_few(metric: Metric, noun: str, move: str) -> str | None:
    before = metric.own.before
    if metric.has_baseline and before.events >= ENOUGH_EVENTS:
        return None
    if not before.sessions and metric is metric.trial.main:
        return "The history holds no readable reports, so a loss of findings cannot be seen."
    held = f"{counted(round(before.events), noun)} in {counted(before.sessions, 'session')}"
    return f"The history holds {held}; to see {move} takes about {ENOUGH_EVENTS}, over several sessions."
