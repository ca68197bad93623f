"""Starts a canary when a reviewer's model or prompt has changed by other hands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from canaries.judge.metric import MIN_SESSIONS
from canaries.kinds import GUIDANCE, MODEL
from canaries.models import OBSERVED, Canary, Modification, VersionCheck
from canaries.models.override import Period
from canaries.watch.samples import SEARCH_DEPTH, history_length, new_canary, refresh_baseline
from canaries.watch.scope import is_listed, watched
from canaries.watch.versions import Sighting, Switch, Version, find_switches, versions_in
from canaries.watch.watching import refresh_canary
from evidence.models import Project, Run, Source, Use

CHANGED_AGAIN = "The reviewer changed again before this change could be judged."
# So many earlier sessions nearly always show that no reviewer has changed, which spares the full search.
GLANCE = 10

Versions = dict[str, list[list[str]]]


class Seen(NamedTuple):
    """The few columns of a use that the search reads."""

    started_at: datetime
    last_run_at: datetime
    versions: Versions
    adjusted: list[str] | None


def observe_changes(project: Project) -> None:
    """Searches the sessions that have changed since it last did. The canaries that it starts are due at once."""
    checks = VersionCheck.objects.filter(project=project)
    if not checks.exists():
        return
    with transaction.atomic():
        project = Project.objects.lock(project)
        check = checks.first()
        if check is None:
            return
        checks.delete()
        for source, uses in _uses_to_search(project, check.since):
            periods = Modification.objects.filter(project=project).periods()
            for agent, sightings in _sightings(project, uses, periods).items():
                for switch in find_switches(sightings, project.confidence.canary_min_baseline):
                    if check.since is None or switch.at >= check.since:
                        _start(project, agent, source, switch)


def is_still_in_use(canary: Canary) -> bool:
    """Whether the reviewer's latest run was of the version that an observed canary watches."""
    runs = Run.objects.filter(project_id=canary.project_id, agent=canary.agent, source=canary.source)
    latest = runs.order_by("-started_at").values_list("model", "prompt_version").first()
    return latest is not None and Version.of(*latest).matches(Version(**canary.change["after"]))


def _uses_to_search(project: Project, since: datetime | None) -> Iterator[tuple[str, list[Seen]]]:
    """By source and oldest first: those that changed, after enough earlier ones to tell what is new."""
    uses = Use.objects.filter(project=project).exclude(versions={}).exclude(source=Source.PR)
    changed = defaultdict(list)
    rows = uses.filter(started_at__gte=since) if since else uses
    for source, *columns in rows.order_by("started_at", "id").values_list("source", *Seen._fields).iterator():
        changed[source].append(Seen(*columns))
    for source, own in changed.items():
        earlier = uses.filter(source=source, started_at__lt=own[0].started_at).order_by("-started_at", "-id")
        if _any_version_differs(own, earlier.values_list("versions", flat=True)[:GLANCE]):
            depth = SEARCH_DEPTH * history_length(project.confidence)
            before = [Seen(*columns) for columns in earlier.values_list(*Seen._fields)[:depth]]
            yield source, before[::-1] + own


def _any_version_differs(uses: Sequence[Seen], just_before: Iterable[Versions]) -> bool:
    """Whether a reviewer ended one of `uses` on another version than it last had. `just_before` is newest first."""
    last: Versions = {}
    for versions in just_before:
        last = versions | last
    for use in uses:
        for agent, own in use.versions.items():
            if own[-1:] != last.get(agent, [])[-1:]:
                return True
    return False


def _sightings(project: Project, uses: Sequence[Seen], periods: Sequence[Period]) -> dict[str, list[Sighting]]:
    overridden = defaultdict(list)
    for period in periods:
        overridden[period.override.agent].append(period)
    sightings, roles = defaultdict(list), project.roles
    for use in uses:
        for agent in watched(use.versions):
            version = versions_in(use.versions, agent)[-1]
            is_ours = _is_our_model(use, overridden[agent], is_listed(roles, agent, use.adjusted))
            sightings[agent].append(Sighting(use.started_at, version, is_ours))
    return sightings


def _is_our_model(use: Seen, periods: Sequence[Period], is_adjusted: bool) -> bool:
    """Whether an override of ours may have chosen the model that the reviewer ran on.

    A checkout can hold an adjustment that the database does not know of yet, or has reverted. It may be of the model.
    """
    kinds = set()
    for override, start, end in periods:
        if start <= use.last_run_at and (end is None or use.started_at < end):
            kinds.add(override.kind)
    return MODEL.name in kinds or (is_adjusted and GUIDANCE.name not in kinds)


def _start(project: Project, agent: str, source: str, switch: Switch) -> None:
    observed = Canary.objects.filter(project=project, kind=OBSERVED, source=source, group_id__iexact=agent)
    for change in observed.filter(applied_at__gte=switch.unseen_since).values_list("change", flat=True):
        if switch.after.matches(Version(**change["after"])):
            return  # an earlier search found it
    runs = Run.objects.filter(project=project, agent=agent).order_by("-started_at")
    name = runs.values_list("name", flat=True).first() or agent
    canary = new_canary(project, name, switch.at, OBSERVED)
    canary.source, canary.change = source, {"before": switch.before._asdict(), "after": switch.after._asdict()}
    canary.samples_from -= switch.at.resolution  # the session that showed the change is the first sample
    refresh_baseline(canary)
    if canary.baseline_means is None:
        return
    # Somebody who is working on a prompt makes many versions, and only the last is worth watching.
    for earlier in observed.active().filter(applied_at__lte=switch.at):
        refresh_canary(earlier, timezone.now())
        if earlier.uses_so_far < MIN_SESSIONS:
            earlier.save()
            observed.filter(pk=earlier.pk).give_up(CHANGED_AGAIN, switch.at)
    canary.next_check_at = timezone.now()
    canary.save()
