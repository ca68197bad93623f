"""A canary's stored figures as typed values, whichever judge and release made them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from canaries.judge import MetricChange, judge_threshold
from canaries.judge.figures import interval_in_unit
from canaries.judge.values import Means
from canaries.models import Canary, CanarySample
from canaries.records import METRICS
from evidence.wire.fields import Record

SERIES = ("before_values", "after_values")
PEER_SERIES = ("peers_before_values", "peers_after_values")


def set_metrics(canary: Canary, metrics: Sequence[MetricChange]) -> None:
    """Each session's values are kept apart, so that lists of canaries need not load them."""
    canary.metrics, canary.series = [], {}
    for metric in metrics:
        figures = dict(vars(metric))
        canary.series[metric.name] = {name: figures.pop(name) for name in (*SERIES, *PEER_SERIES)}
        canary.metrics.append(figures)


def set_means(canary: Canary, prefix: str, means: Means | None) -> None:
    for name in METRICS:
        setattr(canary, f"{prefix}_{name}", round(getattr(means, name), 4) if means else None)


def metrics_of(canary: Canary) -> list[MetricChange]:
    """With each session's values. A canary that the judge could say nothing of has its three plain means."""
    if not canary.metrics:
        return _plain_means(canary)
    metrics = []
    for figures in figures_of(canary):
        series = {name: [] for name in SERIES} | canary.series.get(figures["name"], {})
        metrics.append(MetricChange(**figures, **series))
    return metrics


def figures_of(canary: Canary) -> list[Record]:
    """Its metrics as plain values, without each session's."""
    return [figures if "remark" in figures else _from_the_first_release(figures) for figures in canary.metrics]


def sample_figures(canary: Canary, samples: Iterable[CanarySample] | None = None) -> dict[str, dict[str, float | None]]:
    """Each metric's value in each sample that counts, by session. `samples` are those, oldest first, if loaded."""
    metrics = metrics_of(canary)
    if samples is None:
        samples = canary.samples.filter(left_out="").defer("counts").order_by("ts", "id")
    figures: dict[str, dict[str, float | None]] = {}
    for index, sample in enumerate(samples):
        # The threshold rule's figures are columns of the sample.
        figures[sample.session_id] = {
            metric.name: getattr(sample, metric.name)
            if metric.name in METRICS
            else value_at(metric.after_values, index)
            for metric in metrics
        }
    return figures


def value_at(values: Sequence[float | None], index: int) -> float | None:
    return values[index] if index < len(values) else None


def _from_the_first_release(figures: Record) -> Record:
    """It stored some of a metric's fields only within its sentence and its unit."""
    unit, is_share = figures["unit"], figures["unit"].startswith("of ")
    low, high = interval_in_unit(figures["before"], (figures["low_pct"], figures["high_pct"]), is_share=is_share)
    separator = ": " if figures["state"] == "not_judged" and "; " not in figures["sentence"] else "; "
    completed: Record = figures | {
        "unit": unit if is_share else f"per {unit.removeprefix('a ')}",
        "is_share": is_share,
        "remark": figures["sentence"].partition(separator)[2].removesuffix(".").replace(" a session", " per session"),
        "low": low,
        "high": high,
    }
    if is_share and figures["before"] and high is not None:
        completed["high_pct"] = (high / figures["before"] - 1) * 100
    metric = asdict(MetricChange(**completed, before_values=[], after_values=[]))
    return {name: value for name, value in metric.items() if name not in (*SERIES, *PEER_SERIES)}


def _plain_means(canary: Canary) -> list[MetricChange]:
    averages = [getattr(canary, f"avg_{name}") for name in METRICS]
    after = None if None in averages else Means(*averages)
    metrics = judge_threshold(canary.baseline_means, after, canary.uses_so_far, canary.rules).metrics
    return [replace(metric, state="not_judged", remark="") for metric in metrics]
