"""Numbers as the reasons show them."""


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


def interval_in_unit(
    reference: float | None, low_pct: float | None, high_pct: float | None, *, is_share: bool
) -> tuple[float | None, float | None]:
    """An interval of changes from `reference`, as figures. No upper end is None; no interval is None twice."""
    if not reference or (low_pct is None and high_pct is None):
        return None, None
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
