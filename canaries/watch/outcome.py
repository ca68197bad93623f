"""What a canary watches, its outcome and its notes, in words that stay true whatever is decided later."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from django.db.models import Q
from django.utils import timezone
from django.utils.text import capfirst

from canaries.judge.figures import amount
from canaries.kinds import GUIDANCE, KINDS, MODEL
from canaries.models import Canary, CanarySample
from canaries.watch.figures import figures_of
from evidence.wire.fields import Record
from signals.base.text import counted

# A model counts as a reviewer's usual one from this share of its sessions on.
USUAL_SHARE = 0.5
# All that `alert_notice` reads of a canary.
NOTICE_FIELDS = ("group_id", "kind", "change", "verdict_reason", "cause", "metrics")


def subject_of(canary: Canary) -> str:
    """Such as `the exclusion of fd-style`."""
    agent = canary.group_id
    if canary.kind == MODEL.name:
        return f"the move of {agent} to {canary.change['model']}"
    if canary.kind == GUIDANCE.name:
        return f"the guidance for {agent}"
    if not canary.is_observed:
        return f"the {KINDS[canary.kind].noun} of {agent}"
    before, after = canary.change["before"], canary.change["after"]
    changes = []
    if _differ(before["model"], after["model"]):
        changes.append(f"the change of {agent}'s model from {before['model']} to {after['model']}")
    if _differ(before["prompt_version"], after["prompt_version"]):
        changes.append("the edit of its prompt" if changes else f"the edit of {agent}'s prompt")
    return " and ".join(changes)


def _differ(before: str, after: str) -> bool:
    return bool(before and after) and before != after


def notes_on(canary: Canary, samples: Sequence[CanarySample], left_out: Counter[str]) -> list[str]:
    """`samples` are those that count, and `left_out` has the reasons of the others."""
    notes = []
    if canary.is_exclusion:  # beside a changed reviewer, peers that changed as well are left out
        others = Canary.objects.filter(project_id=canary.project_id).exclude(group_id__iexact=canary.group_id)
        others = others.filter(Q(closed_at=None) | Q(closed_at__gt=canary.applied_at), applied_at__lte=canary.deadline)
        if names := ", ".join(sorted(set(others.values_list("group_id", flat=True)))):
            notes.append(f"It overlaps the canary of {names}, so what it sees may come from that change.")
        before = [use["models"] for use in (canary.baseline or [])[-canary.window_uses :]]
        if changes := _model_changes(before, [sample.setup.get("models", {}) for sample in samples]):
            notes.append(f"The reviewers' model changed ({changes}), which may itself change what they find.")
    if canary.source == "ci":
        notes.append("It compares only sessions that ran in CI.")
    if left_out:
        why = "; ".join(f"{count} because {reason}" for reason, count in left_out.most_common())
        notes.append(f"{counted(left_out.total(), 'sample')} left out: {why}.")
    return notes


def _model_changes(before: Sequence[Mapping[str, str]], after: Sequence[Mapping[str, str]]) -> str:
    """Each item says which model each agent ran on in one session."""
    since, changes = _models(after), set()
    for agent, earlier in _models(before).items():
        later = since.get(agent, Counter())
        for model, count in later.items():
            share_before, share_after = earlier[model] / earlier.total(), count / later.total()
            if share_before < USUAL_SHARE and share_after - share_before >= USUAL_SHARE / 2:
                changes.add(f"{earlier.most_common(1)[0][0]} to {model}")
    return "; ".join(sorted(changes))


def _models(uses: Sequence[Mapping[str, str]]) -> dict[str, Counter[str]]:
    models: dict[str, Counter[str]] = defaultdict(Counter)
    for use in uses:
        for agent, model in use.items():
            models[agent][model] += 1
    return dict(models)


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
    return [canary.verdict_reason.replace(canary.effect.sentence, "")]  # that has a line of its own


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
