"""Switches a companion's tip off, or on again, at the user's word."""

from signals.base.refusal import Refusal
from signals.companions import tips
from signals.companions.survey import survey


def set_dismissed(names: list[str], *, everything: bool, undo: bool) -> list[str]:
    """Returns the companions that this applied to."""
    chosen = _chosen([name.lower() for name in names], everything, undo)
    try:
        (tips.restore if undo else tips.dismiss)(chosen)
    except OSError as error:
        raise Refusal(f"Cannot save the state of the tips: {error}") from error
    return chosen


def _chosen(names: list[str], everything: bool, undo: bool) -> list[str]:
    nodes = survey()["nodes"]
    if everything:
        return sorted(tips.dismissed_companions()) if undo else [n["name"] for n in nodes if n["status"] == "missing"]
    known = {name.lower(): name for name in [*tips.dismissed_companions(), *(node["name"] for node in nodes)]}
    if unknown := [name for name in names if name not in known]:
        raise Refusal(f"No companion is named {', '.join(unknown)}. These are known: {', '.join(sorted(known))}.")
    return [known[name] for name in names]
