"""A canary's outcome in one sentence. Each speaks of the past, so that it stays true whatever is decided later."""

from __future__ import annotations

from django.utils import timezone
from django.utils.text import capfirst

from canaries.judge.figures import amount
from canaries.models import Canary
from canaries.watch.figures import figures_of
from canaries.watch.wording import subject_of
from evidence.wire.fields import Record
from signals.base.text import counted

# All that `alert_notice` reads of a canary.
NOTICE_FIELDS = ("group_id", "kind", "change", "verdict_reason", "cause", "metrics")


def outcome_sentence(canary: Canary) -> str:
    subject, sessions = subject_of(canary), counted(canary.uses_so_far, "session")
    since = f"without {canary.group_id}" if canary.is_exclusion else f"since {subject}"
    match canary.status:
        case Canary.Status.ALERT:
            return _alarm(canary, since)
        case Canary.Status.PASSED if canary.is_statistical:
            what = f"Excluding {canary.group_id}" if canary.is_exclusion else capfirst(subject)
            return f"{what} did no serious harm to reviews over {sessions}."
        case Canary.Status.PASSED:
            return f"No metric got worse past the threshold in {sessions} {since}."
        case Canary.Status.INCONCLUSIVE:
            return f"{sessions} {since} could not show whether reviews got worse."
        case Canary.Status.EXPIRED_UNUSED:
            return f"No session counted in time, so the effect of {subject} is unknown."
        case Canary.Status.REVERTED:
            day = f" on {timezone.localdate(canary.ended_at)}" if canary.ended_at else ""
            return f"{capfirst(subject)} was reverted{day}."
    if not canary.uses_so_far:
        return f"The canary is waiting for the first session {since}."
    if canary.baseline_means is None:
        return f"The canary cannot judge the {sessions} {since}: too few came before for a baseline."
    return f"Too early to tell: {sessions} {since} so far."


def outcome_remarks(canary: Canary) -> list[str]:
    """What to read after the sentence: only its notes where charts show the figures, else the judge's whole reason."""
    is_judged = any(metric["state"] != "not_judged" for metric in canary.metrics)
    if is_judged and canary.status in (Canary.Status.ACTIVE, Canary.Status.ALERT, Canary.Status.PASSED):
        return list(canary.notes)
    return [canary.verdict_reason]


def alert_notice(canary: Canary) -> Record:
    """An open alert, as hooks are told of it."""
    return {
        "canary_id": canary.pk,
        "agent": canary.group_id,
        "reason": canary.verdict_reason,
        "kind": canary.kind,
        "cause": canary.cause or None,
        "subject": subject_of(canary),
        **canary.effect.as_json(),
    }


def _alarm(canary: Canary, since: str) -> str:
    sentence = f"Reviews got worse {since}"
    if changes := [_change(metric) for metric in figures_of(canary) if metric["state"] == "alert"]:
        sentence += f": {' and '.join(changes)}"
    if canary.cause == Canary.Cause.ELSEWHERE:
        return f"{sentence}, but the exclusion cannot explain that."
    if canary.cause and canary.is_exclusion:
        return f"{sentence}, which the exclusion can explain."
    return f"{sentence}."


def _change(metric: Record) -> str:
    before, after = (amount(metric[side], is_share=metric["is_share"]) for side in ("before", "after"))
    label, unit = metric["label"].lower(), metric["unit"]
    if metric["expected"] is not None:
        expected = amount(metric["expected"], is_share=metric["is_share"])
        return f"its {label} came to {after} {unit} where its peers lead one to expect {expected}"
    moved = "rose" if metric["worse"] == "up" else "fell"
    if metric["is_share"]:
        return f"the {label} {moved} from {before} to {after} {unit}"
    return f"{label} {unit} {moved} from {before} to {after}"
