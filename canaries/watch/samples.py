"""Which sessions a canary compares, in the shape that the judge reads: its baseline before, and its samples after."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice, starmap
from statistics import mode
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from canaries.judge import HISTORY_USES, Means, UseCounts, means
from canaries.judge.metric import MIN_SESSIONS
from canaries.judge.sessions import LOSSES, has_fates, has_findings, known_share, read_counts
from canaries.judge.threshold import METRICS
from canaries.kinds import GUIDANCE, MODELS
from canaries.models import Canary, CanarySample, Modification
from evidence.agents import is_same_agent
from evidence.confidence import Confidence
from evidence.costs.rates import plain_name
from evidence.ingest.batch import tallies_before
from evidence.models import Source, Use
from evidence.roles import renamed
from evidence.totals.tallies import FAULT_PARTS
from evidence.wire.fields import Record, as_datetime
from signals.base.text import counted
from signals.base.timestamps import parse_utc

PLAIN_COUNTS = ("dispatches", "overrides", "agent_wrong", "verdicts", "readable", "unfinished", "read")
RECENT = timedelta(days=28)
# Reviewers that no override can reach. Canaries neither watch them nor hold anyone against them.
UNWATCHED = ("main:", "bot:")
# A reviewer's earlier version is looked for in this many times the sessions of a baseline.
SEARCH_DEPTH = 3
MAX_SEARCH_DEPTH = 10
# A session that is still unread after this long is taken to stay so.
READING_TAKES = timedelta(days=3)
BLIND = (
    "Too few of the {} reviews have been read to tell which findings were useful, so the canary sees only how many "
    "are reported and corrected. `interverse read` has a model read them."
)


class Version(NamedTuple):
    """A reviewer's model and prompt. A part that is not known is empty, and matches any."""

    model: str
    prompt_version: str

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(model: str, prompt_version: str) -> "Version":
        """One model has several names, by provider and by window."""
        return Version(plain_name(model), prompt_version)

    @staticmethod
    def last_in(versions: Record, agent: str) -> "Version":
        """From a use's `versions`."""
        return Version.of(*versions[agent][-1]) if versions.get(agent) else Version("", "")

    def matches(self, other: "Version") -> bool:
        return all(own == theirs or not (own and theirs) for own, theirs in zip(self, other, strict=True))

    def ran_throughout(self, versions: Record, agent: str) -> bool:
        return all(self.matches(Version.of(*pair)) for pair in versions.get(agent, ()))


def is_listed(roles: Mapping[str, str], agent: str, entries: Iterable[str] | None) -> bool:
    """Whether a routing file's entries name the agent. They may spell it otherwise, or by a role's former name."""
    return any(is_same_agent(renamed(name, roles), agent) for name in entries or ())


def watched(by_reviewer: Mapping[str, Any]) -> Record:
    return {agent: own for agent, own in by_reviewer.items() if not agent.startswith(UNWATCHED)}


def history_length(settings: Confidence) -> int:
    return max(HISTORY_USES, settings.canary_window_uses, settings.canary_min_baseline)


def comparable_uses(canary: Canary, source: str | None = None) -> QuerySet[Use]:
    """Those of one source that hold a review. For a change, the reviewer itself must be in them."""
    uses = Use.objects.filter(project_id=canary.project_id, source=source or canary.source).defer("parts")
    return uses.exclude(tallies={}) if canary.is_exclusion else uses.filter(tallies__has_key=canary.agent)


def refresh_baseline(canary: Canary) -> None:
    if not canary.is_observed and (source := _best_source(canary)) != canary.source:
        canary.source, canary.sampled_at = source, None
    uses = _before_an_exclusion(canary) if canary.is_exclusion else _before_a_change(canary)
    canary.baseline = [_entry(canary, use) for use in reversed(uses)]
    # An empty one is worked out again each time, so that the first later session settles the source.
    canary.baseline_is_current = bool(uses)
    window = canary.baseline[-canary.window_uses :] if len(uses) >= canary.rules.min_baseline else []
    canary.set_means("baseline", means([use["counts"] for use in window]))
    canary.baseline_window = f"{window[0]['at']}..{window[-1]['at']}" if window else ""


def _best_source(canary: Canary) -> str:
    """The source whose sessions give the better baseline. People's sessions win a tie."""
    has_ci = Use.objects.filter(project_id=canary.project_id, source=Source.CI).exists()
    if has_ci and _fitness(canary, Source.CI) > _fitness(canary, Source.LOCAL):
        return Source.CI.value
    return Source.LOCAL.value


def _fitness(canary: Canary, source: str) -> tuple[bool, ...]:
    """What speaks for a source, with the weightiest first."""
    uses, needed = comparable_uses(canary, source), canary.rules.min_baseline
    earlier = uses.filter(started_at__lte=canary.applied_at)
    sessions = earlier[:needed].count()
    has_baseline = sessions == needed
    ran_lately = earlier.filter(tallies__has_key=canary.agent, started_at__gte=canary.applied_at - RECENT).exists()
    return ran_lately and has_baseline, ran_lately, has_baseline, sessions > 0, uses.exists()


def _before_an_exclusion(canary: Canary) -> list[Use]:
    length = history_length(canary.confidence)
    uses = list(islice(_without_the_override(canary), length))
    if len(uses) >= canary.rules.min_baseline:
        return uses
    # Sessions in which the agent was only adjusted will do: it did at least review.
    return list(islice(_without_the_override(canary, exclusions_only=True), length))


def _before_a_change(canary: Canary) -> list[Use]:
    """Those of the version that the change replaced. An override makes do with any version, if that has too few."""
    agent, length = canary.agent, history_length(canary.confidence)
    replaced = Version(**canary.change["before"]) if canary.is_observed else None
    of_any_version, of_that_version = [], []
    for use in islice(_without_the_override(canary), SEARCH_DEPTH * length):
        if canary.is_observed and use.started_at == canary.applied_at:
            continue  # the session that showed the change
        replaced = replaced or Version.last_in(use.versions, agent)
        of_any_version.append(use)
        if replaced.ran_throughout(use.versions, agent):
            of_that_version.append(use)
        if len(of_that_version) == length:
            break
    if canary.is_observed or len(of_that_version) >= canary.rules.min_baseline:
        return of_that_version
    return of_any_version[:length]


def _without_the_override(canary: Canary, *, exclusions_only: bool = False) -> Iterator[Use]:
    """The earlier sessions in which no override of the agent was in force, newest first."""
    agent, roles, written_at = canary.agent, canary.project.roles, _written_at(canary)
    alike = _under_the_same_overrides(canary, exclusions_only=exclusions_only)
    uses = comparable_uses(canary).filter(alike, started_at__lte=canary.applied_at).order_by("-started_at", "-id")
    for use in uses[: MAX_SEARCH_DEPTH * history_length(canary.confidence)].iterator(100):
        entries = list(use.excluded or ())
        if not exclusions_only:
            entries += use.adjusted or ()
        if not watched(use.tallies) or (not canary.is_observed and is_listed(roles, agent, entries)):
            continue
        # An adopted entry may have held ever since it was written, up to the latest session that shows otherwise.
        shows_nothing = use.excluded is None and agent not in use.tallies
        if written_at and use.started_at >= written_at and shows_nothing:
            continue
        written_at = None
        yield use


def _under_the_same_overrides(canary: Canary, *, exclusions_only: bool = False) -> Q:
    """Sessions that no other override of the agent sets apart from the moment at which the canary began."""
    others = Modification.objects.filter(project_id=canary.project_id, agent=canary.agent)
    others = others.exclude(pk=canary.modification_id or 0)
    if exclusions_only:
        others = others.exclusions()
    sessions = Q()
    if not others.exists():  # as is usual, and `periods` costs far more
        return sessions
    for _, start, end in others.periods():
        was_in_force = start <= canary.applied_at and (end is None or canary.applied_at < end)
        if canary.is_observed and was_in_force:
            sessions &= Q(started_at__gte=start)
            if end:
                sessions &= Q(last_run_at__lte=end)
        elif end:
            sessions &= Q(last_run_at__lt=start) | Q(started_at__gte=end)
        else:
            sessions &= Q(last_run_at__lt=start)
    return sessions


def _written_at(canary: Canary) -> datetime | None:
    override = canary.modification
    if override is None or override.origin != Modification.Origin.ADOPTED:
        return None
    written = parse_utc(override.entry.get("created"))
    return None if written is None else as_datetime(written)


def _entry(canary: Canary, use: Use) -> Record:
    tallies, moment = use.tallies, canary.applied_at
    if use.last_run_at > moment:
        tallies = tallies_before(use, moment)
    return {"session": use.key, "at": use.started_at.isoformat(), "counts": _counts(canary, tallies)} | _setup(use)


def _setup(use: Use) -> Record:
    return {"models": watched(use.agent_models), "versions": use.versions, "adjusted": use.adjusted}


def _counts(canary: Canary, tallies: Mapping[str, Mapping[str, int]]) -> dict[str, Record]:
    """An exclusion is judged on the whole review, where a fault counts once. A change is judged on each reviewer."""
    counts = {}
    reviewers: dict[str, Counter[str]] = {agent: Counter(tally) for agent, tally in watched(tallies).items()}
    # Without a reading, the fixes that happen to be known are only a floor.
    is_rated = all(tally["rated"] >= tally["readable"] for tally in reviewers.values())
    for agent, tally in reviewers.items():
        own: Record = {name: tally[name] for name in PLAIN_COUNTS}
        counts[agent] = own
        for name in ("findings", "serious"):
            own[name] = tally[name] if tally["readable"] else None
        if not (canary.counts_faults and tally["readable"]):
            continue
        own["settled"] = tally["settled"] if is_rated else 0
        for name in LOSSES if is_rated else ["serious"]:
            is_shared = canary.is_exclusion and f"{name}_parts" in tally
            own[name] = tally[f"{name}_parts"] / FAULT_PARTS if is_shared else tally[name]
            if canary.is_exclusion and agent == canary.agent:
                own[f"sole_{name}"] = tally[f"sole_{name}"]
    return counts


def take_samples(canary: Canary, now: datetime) -> datetime | None:
    """Samples the sessions that have changed or settled since it last did. Returns when the next one settles."""
    uses, outdated = _to_sample(canary)
    imported = canary.samples.filter(counts__isnull=True) if canary.imported_as else canary.samples.none()
    theirs = set(imported.values_list("session_id", flat=True))
    roles, room = canary.project.roles, canary.most_uses
    samples, settling = [], []
    for use in uses.iterator(200):
        is_new = use.key not in outdated  # a sample once taken stays
        if not room or (is_new and use.started_at > canary.deadline):
            break
        if use.key in theirs or not watched(use.tallies):
            continue
        if is_new and use.settles_at > now:
            settling.append(use)
            continue
        outdated.discard(use.key)
        samples.append(sample := _sample(canary, use, roles))
        if not sample.left_out:
            room -= 1
            canary.last_sample_at = max(sample.ts, canary.last_sample_at or sample.ts)
    else:
        canary.sampled_at, canary.changed_since = now, None
        canary.unsettled_since = settling[0].started_at if settling else None
    if outdated:  # their sessions are gone, or no longer fit
        canary.samples.filter(session_id__in=outdated).delete()
    key, columns = ["canary", "session_id"], ["ts", *METRICS, "counts", "setup", "left_out"]
    CanarySample.objects.bulk_create(samples, 200, update_conflicts=True, unique_fields=key, update_fields=columns)
    return min((use.settles_at for use in settling), default=None)


def _to_sample(canary: Canary) -> tuple[QuerySet[Use], set[str]]:
    """The sessions to look at, and the keys of the stored samples that may be out of date."""
    uses, stored = comparable_uses(canary), canary.samples.filter(counts__isnull=False)
    if canary.is_observed:
        uses = uses.filter(_under_the_same_overrides(canary))
    start = canary.samples_from + datetime.resolution
    if canary.sampled_at:
        since = canary.changed_since or canary.last_day
        start = max(start, min(since, canary.unsettled_since or since))
        uses = uses.filter(Q(settles_at__gt=canary.sampled_at) | Q(started_at__gte=since))
        stored = stored.filter(ts__gte=since)
    outdated = set(stored.values_list("session_id", flat=True))
    return uses.filter(started_at__gte=start).order_by("started_at", "id"), outdated


def sample_means(samples: Sequence[CanarySample]) -> Means | None:
    """`fp_rate` is pooled, unless some sample kept no counts."""
    if all(sample.counts is not None for sample in samples):
        return means([sample.counts or {} for sample in samples])
    averages = []
    for name in METRICS:
        known = [getattr(sample, name) for sample in samples if getattr(sample, name) is not None]
        averages.append(round(sum(known) / len(known), 4) if known else 0.0)
    return Means(*averages)


def _sample(canary: Canary, use: Use, roles: dict[str, str]) -> CanarySample:
    counts = _counts(canary, use.tallies)
    return CanarySample(
        canary=canary,
        session_id=use.key,
        ts=use.started_at,
        counts=counts,
        setup=_setup(use),
        left_out=_why_left_out(canary, use, roles),
        **vars(means([counts])),
    )


def _why_left_out(canary: Canary, use: Use, roles: dict[str, str]) -> str:
    """Empty for a session that counts."""
    if not canary.is_statistical:
        return ""
    if canary.is_observed:
        is_watched_version = Version(**canary.change["after"]).ran_throughout(use.versions, canary.agent)
        return "" if is_watched_version else "the agent ran as another version"
    is_scoped = canary.modification is not None and canary.modification.is_scoped
    if canary.is_exclusion and use.tallies.get(canary.agent, {}).get("runs") and not is_scoped:
        return "the agent ran"
    in_force = use.excluded if canary.is_exclusion else use.adjusted
    if in_force is not None and not is_listed(roles, canary.agent, in_force):
        return "its checkout did not have the override"
    if canary.kind == GUIDANCE.name and use.tallies[canary.agent].get("unguided"):
        return "the guidance did not reach the agent"
    if "model" in canary.change and _ran_on_another_model(canary, use):
        return "the agent ran on another model"
    return ""


def _ran_on_another_model(canary: Canary, use: Use) -> bool:
    """A provider's id need not name the model. It counts against the change if it names another, or has not changed."""
    asked = canary.change["model"]
    others = [name for name in MODELS if name != asked]
    earlier = canary.baseline[-1]["versions"] if canary.baseline else {}
    former = Version.last_in(earlier, canary.agent).model
    for model, _ in starmap(Version.of, use.versions.get(canary.agent, ())):
        if model and asked not in model and (model == former or any(name in model for name in others)):
            return True
    return False


class Compared(NamedTuple):
    """The counts for the judge, what they cannot show, and until when a sample's reading may yet arrive."""

    before: list[UseCounts]
    after: list[UseCounts]
    note: str = ""
    waits_until: datetime | None = None


def like_with_like(canary: Canary, samples: Sequence[CanarySample], now: datetime) -> Compared:
    """Useful findings are judged while both sides have fates. If the samples stay unread, neither side's are used."""
    before, after = _compared_counts(canary, samples)
    if not canary.counts_faults or canary.baseline_means is None:
        return Compared(before, after)
    if not known_share(before, canary.rules):
        return Compared(before, after, BLIND.format("earlier"))
    due = [sample.ts + READING_TAKES for sample, use in zip(samples, after, strict=True) if _is_unread(use)]
    waiting = [moment for moment in due if moment > now]
    if len(due) - len(waiting) >= max(sum(map(has_fates, after)) + 1, MIN_SESSIONS):
        return Compared([_as_reported(canary, use) for use in before], after, BLIND.format("later"))
    note = f"Useful findings are not known for {counted(len(due), 'unread session')}." if due else ""
    return Compared(before, after, note, min(waiting, default=None))


def _is_unread(use: UseCounts) -> bool:
    has_prose = any(read_counts(own).unread > (own.get("unfinished") or 0) for own in use.values())
    return not has_fates(use) and (has_findings(use) or has_prose)


def _as_reported(canary: Canary, use: UseCounts) -> UseCounts:
    """Without its fates. An excluded reviewer's serious findings that are known to be of no use are still no loss."""
    counts = {agent: {**own, "useful": None} for agent, own in use.items()}
    if canary.is_exclusion and has_fates(use) and "useful_serious" in (own := counts.get(canary.agent, {})):
        own |= {"serious": own["useful_serious"], "sole_serious": own["sole_useful_serious"]}
    return counts


def _compared_counts(canary: Canary, samples: Sequence[CanarySample]) -> tuple[list[UseCounts], list[UseCounts]]:
    """What the judge reads of the baseline and the samples.

    For a change, a peer is left out of each session in which it was not set up as it usually was just before.
    """
    before = canary.baseline or []
    after = [sample.setup | {"counts": sample.counts or {}} for sample in samples]
    if canary.is_exclusion:
        return [use["counts"] for use in before], [use["counts"] for use in after]
    newest_first: dict[str, list[tuple[Version, bool]]] = defaultdict(list)
    for use in reversed(before):
        for peer in use["counts"]:
            newest_first[peer].append((Version.last_in(use["versions"], peer), peer in (use["adjusted"] or ())))
    # Each peer's usual version, and whether it was adjusted. Of two that are as common, the newer counts.
    agent, recent = canary.agent, canary.rules.min_baseline
    usual = {peer: mode(seen[:recent]) for peer, seen in newest_first.items()}

    def is_as_usual(peer: str, use: Record) -> bool:
        if peer not in usual:
            return False
        version, is_adjusted = usual[peer]
        is_adjusted_alike = use["adjusted"] is None or (peer in use["adjusted"]) == is_adjusted
        return is_adjusted_alike and version.ran_throughout(use["versions"], peer)

    def kept(use: Record) -> UseCounts:
        return {name: own for name, own in use["counts"].items() if name == agent or is_as_usual(name, use)}

    return list(map(kept, before)), list(map(kept, after))
