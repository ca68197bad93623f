"""The canaries' judges, as pure functions over per-agent counts. docs/judge.md gives the method."""

from canaries.judge.statistical import history_gaps, judge_change, judge_statistical, uses_to_decide
from canaries.judge.threshold import judge_threshold, means
from canaries.judge.values import EXTENSION, HISTORY_USES, Judgement, Means, MetricChange, Rules, UseCounts

__all__ = [
    "EXTENSION",
    "HISTORY_USES",
    "Judgement",
    "Means",
    "MetricChange",
    "Rules",
    "UseCounts",
    "history_gaps",
    "judge_change",
    "judge_statistical",
    "judge_threshold",
    "means",
    "uses_to_decide",
]
