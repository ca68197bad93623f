"""Starts a canary when a reviewer's model or prompt has changed by other hands."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from canaries.judge import HISTORY_USES
from canaries.judge.metric import MIN_SESSIONS
from canaries.kinds import GUIDANCE, MODEL
from canaries.models import OBSERVED, Canary, Modification, VersionCheck
from canaries.models.override import Period
from canaries.watch.baseline import SEARCH_DEPTH, history_length, refresh_baseline
from canaries.watch.sessions import Version, is_listed, watched
from canaries.watch.watching import refresh_canary
from evidence.models import Project, Run, Source, Use

CHANGED_AGAIN = "The reviewer changed again before this change could be judged."
# So many earlier sessions nearly always show that no reviewer has changed, which spares the full search.
GLANCE = 10


class Sighting(NamedTuple):
    """The version that a reviewer ended one session on. `is_our_model` if an override may have chosen its model."""

    at: datetime
    version: Version
    is_our_model: bool


def observe_changes(project: Project) -> None:
    """Searches the sessions that have changed since it last did. The canaries that it starts are due at once."""
    checks = VersionCheck.objects.filter(project=project)
    if not checks.exists():
        return
    with project.locked() as project:
        if check := checks.first():
            checks.delete()
            for source in (Source.LOCAL.value, Source.CI.value):
                _search(project, source, check.since)


def is_still_in_use(canary: Canary) -> bool:
    """Whether the reviewer's latest run was of the version that an observed canary watches."""
    runs = Run.objects.filter(project_id=canary.project_id, agent=canary.agent, source=canary.source)
    latest = runs.order_by("-started_at").values_list("model", "prompt_version").first()
    return latest is not None and Version.of(*latest).matches(Version(**canary.change["after"]))


def _search(project: Project, source: str, since: datetime | None) -> None:
    enough = project.confidence.canary_min_baseline
    for agent, sightings in _sightings(project, source, since).items():
        recent: deque[Sighting] = deque(maxlen=max(HISTORY_USES, 2 * enough))
        for sighting in sightings:
            if (since is None or sighting.at >= since) and _is_new(sighting, recent):
                _start(project, agent, source, sighting, recent)
            recent.append(sighting)


def _sightings(project: Project, source: str, since: datetime | None) -> dict[str, list[Sighting]]:
    """By reviewer and oldest first: the sessions that changed, after enough earlier ones to tell what is new."""
    uses = Use.objects.filter(project=project, source=source).exclude(versions={}).order_by("started_at", "id")
    if since:
        earlier = uses.filter(started_at__lt=since).reverse()
        if not _any_version_differs(uses.filter(started_at__gte=since), earlier[:GLANCE]):
            return {}
        depth = SEARCH_DEPTH * history_length(project.confidence)
        uses = uses.filter(started_at__gte=min(earlier.values_list("started_at", flat=True)[:depth], default=since))
    sightings, roles = defaultdict(list), project.roles
    periods = defaultdict(list)
    for period in Modification.objects.filter(project=project).periods():
        periods[period.override.agent].append(period)
    for use in uses.only("started_at", "last_run_at", "versions", "adjusted").iterator():
        for agent in watched(use.versions):
            is_ours = _is_our_model(use, periods[agent], is_listed(roles, agent, use.adjusted))
            sightings[agent].append(Sighting(use.started_at, Version.last_in(use.versions, agent), is_ours))
    return sightings


def _any_version_differs(uses: QuerySet[Use], just_before: QuerySet[Use]) -> bool:
    """Whether a reviewer ended one of `uses` on another version than it last had. `just_before` is newest first."""
    last: dict[str, list[list[str]]] = {}
    for versions in just_before.values_list("versions", flat=True):
        last = versions | last
    for versions in uses.values_list("versions", flat=True).iterator():
        if any(own[-1:] != last.get(agent, [])[-1:] for agent, own in versions.items()):
            return True
    return False


def _is_our_model(use: Use, periods: Sequence[Period], is_adjusted: bool) -> bool:
    """A checkout can hold an adjustment that the database does not know of yet, or has reverted. It may be a model."""
    kinds = set()
    for override, start, end in periods:
        if start <= use.last_run_at and (end is None or use.started_at < end):
            kinds.add(override.kind)
    return MODEL.name in kinds or (is_adjusted and GUIDANCE.name not in kinds)


def _is_new(sighting: Sighting, recent: Sequence[Sighting]) -> bool:
    """A model or prompt is new if none of the recent sessions had it, so two that alternate are new once."""
    if not recent or sighting.version == recent[-1].version:
        return False
    model, prompt = sighting.version
    if _is_unseen(prompt, {each.version.prompt_version for each in recent}):
        return True
    models = {each.version.model for each in recent if not each.is_our_model}
    return not sighting.is_our_model and _is_unseen(model, models)


def _is_unseen(part: str, seen: set[str]) -> bool:
    """A part that is not known is never new, and nothing is new beside parts that are all unknown."""
    return bool(part) and any(seen) and part not in seen


def _established(new: Version, recent: Sequence[Sighting], enough: int) -> Version | None:
    """The latest other version that was seen in `enough` of the recent sessions."""
    sessions = Counter(each.version for each in reversed(recent))
    for version in sessions:
        seen_in = sum(count for other, count in sessions.items() if other.matches(version))
        if seen_in >= enough and not version.matches(new):
            return version
    return None


def _start(project: Project, agent: str, source: str, sighting: Sighting, recent: Sequence[Sighting]) -> None:
    at, after, _ = sighting
    before = _established(after, recent, project.confidence.canary_min_baseline)
    observed = Canary.objects.filter(project=project, kind=OBSERVED, source=source, group_id__iexact=agent)
    found_earlier = observed.filter(applied_at__gte=recent[0].at).values_list("change", flat=True)
    if before is None or any(after.matches(Version(**change["after"])) for change in found_earlier):
        return
    runs = Run.objects.filter(project=project, agent=agent).order_by("-started_at")
    name = runs.values_list("name", flat=True).first() or agent
    canary = Canary.starting(project, name, at, OBSERVED)
    canary.source, canary.change = source, {"before": before._asdict(), "after": after._asdict()}
    canary.samples_from -= at.resolution  # the session that showed the change is the first sample
    refresh_baseline(canary)
    if canary.baseline_means is None:
        return
    # Somebody who is working on a prompt makes many versions, and only the last is worth watching.
    for earlier in observed.active().filter(applied_at__lte=at):
        refresh_canary(earlier, timezone.now())
        if earlier.uses_so_far < MIN_SESSIONS:
            earlier.save()
            observed.filter(pk=earlier.pk).give_up(CHANGED_AGAIN, at)
    canary.next_check_at = timezone.now()
    canary.save()
