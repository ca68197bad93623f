"""What a canary can be expected to show, and after how many sessions."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from canaries.judge.exclusion import Exclusion
from canaries.judge.metric import MIN_SESSIONS, Metric, Trial
from canaries.judge.values import EXTENSION, Rules, UseCounts
from signals.base.text import counted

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


def baseline_gap(baseline: Sequence[UseCounts], rules: Rules) -> str | None:
    needed = max(rules.min_baseline, 1)
    if len(baseline) >= needed:
        return None
    return f"There is no baseline: it takes {counted(needed, 'earlier session')}, and the project has {len(baseline)}."


def outlook_of(
    judge: type[Trial], agent: str, baseline: Sequence[UseCounts], rules: Rules, most: int | None = None
) -> Outlook:
    """`most` is how many sessions there is time for."""
    trial = judge(agent, baseline, rules)
    gaps = _gaps(trial)
    if gap := baseline_gap(baseline, rules):
        return Outlook(rules.window_uses, [gap, *gaps])
    future = islice(cycle(reversed(trial.history)), most or EXTENSION * rules.window_uses)
    # An alert among the baseline's own sessions says nothing of those to come.
    while trial.follow(future) == "alert" and trial.uses < EXTENSION * rules.window_uses:
        pass
    return Outlook(trial.uses, gaps, _visible_fall(trial.main), trial.main.row.name)


def history_gaps(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> list[str]:
    return outlook_of(Exclusion, agent, baseline, rules).gaps


def uses_to_decide(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> int:
    return outlook_of(Exclusion, agent, baseline, rules).uses


def _visible_fall(metric: Metric) -> float | None:
    if not (metric.has_baseline() and metric.shown.comparable and metric.shown.after.sessions >= MIN_SESSIONS):
        return None
    comparison, rules = metric.comparison(), metric.rules
    bar = metric.trial.bars.alert + metric.handicap() + POWER_Z
    for percent in range(5, 101, 5):
        rate = comparison.before.rate * (1 - percent / 100)
        fallen = comparison._replace(after=comparison.after._replace(events=rate * comparison.after.exposure))
        matters = (comparison.before.rate - rate) * metric.scale() >= rules.noise_floor and percent > rules.alert_pct
        if matters and -fallen.z() >= bar:
            return percent / 100
    return None


def _gaps(trial: Trial) -> list[str]:
    """For an exclusion, either findings or corrections are enough."""
    findings = _too_few(trial.main, f"{trial.main.row.name} finding", "a loss")
    if isinstance(trial, Exclusion):
        corrections = _too_few(trial.metrics["corrections"], "correction", "a rise")
        return [findings, corrections] if findings and corrections else []
    if not findings and trial.main.is_alone:
        return ["Too few peers review beside it, so a change in the code could be taken for a change in the reviewer."]
    return [findings] if findings and trial.history else []


def _too_few(metric: Metric, noun: str, move: str) -> str | None:
    before = metric.own.before
    if metric.has_baseline() and before.events >= ENOUGH_EVENTS:
        return None
    if not before.sessions and metric is metric.trial.main:
        return "The history holds no readable reports, so a loss of findings cannot be seen."
    held = f"{counted(round(before.events), noun)} in {counted(before.sessions, 'session')}"
    return f"The history holds {held}; to see {move} takes about {ENOUGH_EVENTS}, over several sessions."
