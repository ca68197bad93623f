"""Numbers as the reasons show them, and a canary's effect."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

Interval = tuple[float | None, float | None]


class Effect(NamedTuple):
    """Useful findings after the change, as a ratio to before. The sentence makes do with serious ones if it must."""

    effect: float | None = None
    effect_low: float | None = None
    effect_high: float | None = None
    improved: bool = False
    sentence: str = ""

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "sentence"}


def effect_of(figures: Iterable[Mapping[str, Any]]) -> Effect:
    """From the fields of each `MetricChange`, as a judgement gives them or a canary has stored them."""
    metrics = {metric["name"]: metric for metric in figures}
    main = metrics.get("useful") or metrics.get("serious")
    if not (main and main["before"]) or None in (main["change_pct"], main["low_pct"]):
        return Effect()
    ratio, low = round(1 + main["change_pct"] / 100, 3), round(1 + main["low_pct"] / 100, 3)
    high = None if main["high_pct"] is None else round(1 + main["high_pct"] / 100, 3)
    level = "their earlier level" if main.get("expected") is None else "what its peers lead one to expect"
    interval = f"{low:.0%} or more" if high is None else f"between {low:.0%} and {high:.0%}"
    clause = f"{main['name']} findings came to {ratio:.0%} of {level}, and the true figure is likely {interval}."
    sentence = clause.capitalize()
    if main["name"] != "useful":
        return Effect(sentence=sentence)
    is_safe = main["state"] == "clear" and all(metric["state"] != "alert" for metric in metrics.values())
    if is_safe and low > 1:
        return Effect(ratio, low, high, True, f"Reviews got better: {clause}")
    if is_safe and (metrics.get("noise", {}).get("high_pct") or 0) < 0:
        return Effect(ratio, low, high, True, f"Reviews got better, with less noise: {clause}")
    return Effect(ratio, low, high, False, sentence)


def figure(value: float) -> str:
    """`1.0`, `0.35`, `0.004`."""
    return str(float(round(value, 2 if value >= 0.1 else 3)))


def percent_change(before: float | None, after: float | None) -> float | None:
    if before is None or after is None:
        return None
    if before == 0:
        return None if after else 0.0
    return (after / before - 1) * 100


def amount(value: float, *, is_share: bool) -> str:
    return f"{value:.0%}" if is_share else figure(value)


def interval_in_unit(reference: float | None, percents: Interval, *, is_share: bool) -> Interval:
    """An interval of changes from `reference`, as figures. No upper end is None; no interval is None twice."""
    if not reference or percents == (None, None):
        return None, None
    low_pct, high_pct = percents
    low = 0.0 if low_pct is None else reference * (1 + low_pct / 100)
    high = None if high_pct is None else reference * (1 + high_pct / 100)
    if is_share:
        return min(low, 1.0), 1.0 if high is None else min(high, 1.0)
    return low, high


def movement(before: float, after: float) -> str:
    """`1.0 → 2.0 (+100%)`."""
    change = percent_change(before, after)
    size = "up from zero" if change is None else f"{round(change):+d}%"
    return f"{figure(before)} → {figure(after)} ({size})"
