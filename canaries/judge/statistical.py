"""The statistical judges of an exclusion and of a change. Each replays the samples up to the one that decides."""

from collections.abc import Sequence
from dataclasses import replace

from canaries.judge.change import Change
from canaries.judge.describing import describe
from canaries.judge.exclusion import Exclusion, find_cause
from canaries.judge.figures import effect_of
from canaries.judge.metric import Trial
from canaries.judge.outlook import baseline_gap, outlook_of
from canaries.judge.values import EXTENSION, HISTORY_USES, Cause, Judgement, MetricChange, Rules, Status, UseCounts
from signals.base.text import counted

HEADLINES = {"alert": "Reviews got worse", "passed": "Serious harm is ruled out", "inconclusive": "Ended undecided"}
NO_PEERS = (
    "With no peer to hold it against, it is compared before and after, "
    "so a change in the code or in the size of reviews counts as its own."
)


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
