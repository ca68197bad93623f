"""A canary's outcome in one sentence."""

from __future__ import annotations

from canaries.judge.figures import figure
from canaries.models import Canary
from evidence.wire.fields import Record
from signals.base.text import counted


def outcome_sentence(canary: Canary) -> str:
    agent, sessions = canary.group_id, counted(canary.uses_so_far, "session")
    match canary.status:
        case Canary.Status.ALERT:
            changes = " and ".join(_change(metric) for metric in canary.metrics if metric["state"] == "alert")
            return f"Reviews got worse without {agent}{f': {changes}' if changes else ''}."
        case Canary.Status.PASSED if canary.is_statistical:
            return f"Excluding {agent} did no serious harm to reviews over {sessions}."
        case Canary.Status.PASSED:
            return f"No metric got worse past the threshold in {sessions} without {agent}."
        case Canary.Status.INCONCLUSIVE:
            return f"{sessions} without {agent} could not show whether reviews got worse."
        case Canary.Status.EXPIRED_UNUSED:
            return f"No session ran without {agent} in time, so the effect of excluding it is unknown."
        case Canary.Status.REVERTED:
            return f"The override was reverted, so {agent} may run again."
    if not canary.uses_so_far:
        return f"The canary is waiting for the first session without {agent}."
    if canary.baseline_means is None:
        return f"The canary cannot judge the {sessions} without {agent}: too few came before for a baseline."
    needed = f", and a decision may take {canary.uses_needed:,} more" if canary.uses_needed else ""
    return f"Too early to tell: {sessions} without {agent} so far{needed}."


def outcome_remarks(canary: Canary) -> list[str]:
    """What to read after the sentence. Where the charts hold the grounds, only the judge's caveats are left."""
    is_judged = any(metric["state"] != "not_judged" for metric in canary.metrics)
    if is_judged and canary.status in (Canary.Status.ACTIVE, Canary.Status.ALERT, Canary.Status.PASSED):
        return list(canary.notes)
    return [canary.verdict_reason]


def _change(metric: Record) -> str:
    moved = "rose" if metric["worse"] == "up" else "fell"
    return (
        f"{metric['label'].lower()} {moved} from {figure(metric['before'])} to {figure(metric['after'])} "
        f"{metric['unit']}"
    )
