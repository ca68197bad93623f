"""What a stored canary shows: its subject, figures and outcome, in words that stay true whatever is decided later."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from django.utils import timezone
from django.utils.text import capfirst

from canaries.judge import MetricChange
from canaries.judge.figures import amount, interval_in_unit
from canaries.judge.series import Tally
from canaries.judge.sessions import Reader
from canaries.judge.threshold import METRICS, compare_means
from canaries.kinds import GUIDANCE, KINDS, MODEL
from canaries.models import Canary, CanarySample
from evidence.costs import prices_for
from evidence.models import Job, Run
from evidence.wire.fields import Record
from signals.base.text import counted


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


def metrics_of(canary: Canary) -> list[MetricChange]:
    """With each session's values. A canary that the judge could say nothing of has its three plain means."""
    if not canary.metrics:
        return compare_means(canary.baseline_means, canary.means("avg"), canary.uses_so_far)
    return [MetricChange(**figures, **canary.series.get(figures["name"], {})) for figures in figures_of(canary)]


def figures_of(canary: Canary) -> list[Record]:
    """Its metrics as plain values, without each session's."""
    return [figures if "remark" in figures else _from_the_first_release(figures) for figures in canary.metrics]


def sample_figures(canary: Canary, samples: Iterable[CanarySample] | None = None) -> dict[str, dict[str, float | None]]:
    """Each metric's value in each sample that counts, by session. `samples` are those, oldest first, if loaded."""
    metrics = metrics_of(canary)
    if samples is None:
        samples = canary.samples.filter(left_out="").defer("counts").order_by("ts", "id")
    figures = {}
    for index, sample in enumerate(samples):
        if metrics[0].name in METRICS:  # the threshold rule's figures are columns of the sample
            figures[sample.session_id] = {name: getattr(sample, name) for name in METRICS}
        else:
            figures[sample.session_id] = {metric.name: value_at(metric.after_values, index) for metric in metrics}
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
    return completed | dict.fromkeys(("expected", "peers_before", "peers_after"))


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


class Side(NamedTuple):
    """All but `runs` are per run, and None if not known."""

    runs: int = 0
    findings: float | None = None
    useful: float | None = None
    cost_usd: float | None = None


class Row(NamedTuple):
    agent: str
    is_changed: bool
    before: Side
    after: Side


def beside_peers(canary: Canary) -> list[Row]:
    """The reviewers of the sessions that it compares, with its own first."""
    earlier = {use["session"]: use["counts"] for use in canary.baseline or []}
    later = {each.session_id: each.counts or {} for each in canary.samples.filter(left_out="").order_by("ts", "id")}
    reader = Reader(list(earlier.values()), canary.rules)
    before, after = _sides(canary, earlier, reader, is_after=False), _sides(canary, later, reader, is_after=True)
    names = {canary.agent: canary.group_id} | {peer: peer for peer in sorted({*before, *after} - {canary.agent})}
    return [Row(names[key], key == canary.agent, before.get(key, Side()), after.get(key, Side())) for key in names]


def _sides(canary: Canary, sessions: Mapping[str, Record], reader: Reader, *, is_after: bool) -> dict[str, Side]:
    counts: Counter[str] = Counter()
    findings, useful, costs = (defaultdict[str, Tally](Tally) for _ in range(3))
    for session in map(reader.read, sessions.values()):
        for agent, own in session.reviewers.items():
            counts[agent] += own.runs
            findings[agent].add((own.findings, own.readable))
            useful[agent].add((own.useful * session.fated, own.readable * session.fated))
    prices = prices_for(canary.project)
    # Given more than the session, SQLite would scan the project's runs.
    runs = Run.objects.filter(session_id__in={key.partition("#")[0] for key in sessions})
    for project_id, job, at, agent, usage in runs.values_list("project_id", "job", "started_at", "agent", "usage"):
        is_compared = project_id == canary.project_id and job == Job.REVIEW and (at > canary.samples_from) == is_after
        if is_compared and (cost := prices.cost(usage)) is not None:
            costs[agent].add((cost, 1))
    return {agent: Side(counts[agent], findings[agent].rate, useful[agent].rate, costs[agent].rate) for agent in counts}
