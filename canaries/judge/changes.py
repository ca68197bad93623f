"""A metric as people are shown it: before, after, an interval and one sentence."""

from math import ceil

from canaries.judge.figures import figure, movement, percent_change
from canaries.judge.metrics import HARM_A_SESSION, HARM_SHARE, SHOWN_Z, Bars, Metric, WrongShare
from canaries.judge.values import MetricChange, State
from signals.base.text import counted

Interval = tuple[float | None, float | None]


def describe(metric: Metric, bars: Bars) -> MetricChange:
    before, after = metric.shown.before, metric.shown.after
    state = metric.state(bars)
    low, high = interval = _interval(metric, bars)
    return MetricChange(
        name=metric.name,
        label=metric.label,
        unit=metric.unit,
        before=before.rate,
        after=after.rate,
        change_pct=percent_change(before.rate, after.rate),
        low_pct=low,
        high_pct=high,
        sessions_before=before.sessions,
        sessions_after=after.sessions,
        worse=metric.worse,
        state=state,
        sentence=_sentence(metric, state, interval, bars),
        before_values=before.values,
        after_values=after.values,
    )


def _interval(metric: Metric, bars: Bars) -> Interval:
    """Each end is drawn at the bar of the decision that it answers, so the interval cannot contradict either."""
    if not (metric.has_baseline() and metric.shown.comparable):
        return None, None
    comparison = metric.comparison()
    below, above = (SHOWN_Z, bars.clear) if metric.worse == "up" else (bars.clear, SHOWN_Z)
    return percent_change(1, comparison.bound(below)), percent_change(1, comparison.bound(-above))


def _sentence(metric: Metric, state: State, interval: Interval, bars: Bars) -> str:
    if not metric.has_baseline():
        return f"{metric.label}: not judged, as {metric.missing_before}."
    return f"{metric.label}: {_figures(metric)}; {_finding(metric, state, interval, bars)}."


def _figures(metric: Metric) -> str:
    before, after = metric.shown.before, metric.shown.after
    earlier = counted(before.sessions, "session")
    usual = before.events / before.exposure
    if after.rate is None:
        return f"{figure(usual)} {metric.unit} over {earlier} before"
    return f"{movement(usual, after.rate)} {metric.unit}, over {earlier} before and {after.sessions:,} after"


def _finding(metric: Metric, state: State, interval: Interval, bars: Bars) -> str:
    least, most = interval if metric.worse == "up" else interval[::-1]
    if not metric.shown.comparable:
        return metric.missing_after
    if state == "alert":
        return _alarm(metric, least)
    if state == "clear" and metric.worse == "down" and not metric.shown.before.events:
        return "there were none to lose"
    if state == "clear":
        return f"{_ruled_out(metric, most, bars)} is ruled out"
    if state == "not_judged":
        return "not judged, as corrections are too rare for their reasons to matter"
    return "it looks worse, but that could still be chance" if metric.in_doubt() else "serious harm is not ruled out"


def _alarm(metric: Metric, least: float | None) -> str:
    if least is None or not metric.shown.before.events or abs(least) < 1:
        return "worse than chance explains"
    return f"worse than chance explains, a {_move(metric)} of at least {int(abs(least))}%"


def _ruled_out(metric: Metric, most: float | None, bars: Bars) -> str:
    if most is not None and metric.sign * most <= 0:
        return f"any {_move(metric)}"
    if most is not None and metric.rules_out_ratio(bars):
        return f"a {_move(metric)} of more than {ceil(abs(most))}%"
    if isinstance(metric, WrongShare):
        return f"a rise of {HARM_SHARE * 100:.0f} percentage points"
    return f"a {_move(metric)} of {HARM_A_SESSION} a session"


def _move(metric: Metric) -> str:
    return "rise" if metric.worse == "up" else "fall"
