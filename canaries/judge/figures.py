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


def movement(before: float, after: float) -> str:
    """`1.0 → 2.0 (+100%)`."""
    change = percent_change(before, after)
    size = "up from zero" if change is None else f"{round(change):+d}%"
    return f"{figure(before)} → {figure(after)} ({size})"
