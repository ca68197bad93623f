"""Makes two projects' overrides and blacklists agree, so that they can become one project's."""

from __future__ import annotations

from collections.abc import Iterable

from canaries.deciding.decisions import add_entries, decide_revert, unblock_agent
from canaries.deciding.safeguards import overrides_of
from canaries.models import BlacklistEntry, Canary, Modification
from canaries.notify.notices import lifted_entries
from evidence.models import Project
from signals.base.refusal import Refusal


def reconcile_overrides(source: Project, into: Project, actor: str) -> list[str]:
    """Call it with both locked. Returns a sentence for each decision that had to give way."""
    said = []
    for project, other in ((source, into), (into, source)):
        said += _honour_reverts(project, other, actor)
    _fold_twins(source, into)
    for project, other in ((source, into), (into, source)):
        said += _settle_blacklist(project, other, actor)
    for override in Modification.objects.filter(project=source).live():
        if rival := overrides_of(into, override.group_id).live().first():
            verb = "exclude" if {override.kind, rival.kind} == {"exclude"} else "override"
            raise Refusal(
                f"Both projects {verb} {override.group_id}, with different entries. Revert one of the two, then merge."
            )
    return said


def drop_twin_canaries(ours: Iterable[Canary], theirs: Iterable[Canary]) -> None:
    """Of two that watched the same change, an alert stays, else one that passed, else an active one."""

    def precedence(canary: Canary) -> tuple[object, ...]:
        best_first = (Canary.Status.ALERT, Canary.Status.REVERTED, Canary.Status.PASSED, Canary.Status.ACTIVE)
        return *(canary.status != status for status in best_first), not canary.acknowledged_at, canary.applied_at

    def watched(canary: Canary) -> tuple[object, ...]:
        return canary.agent, canary.source, canary.is_observed and canary.change["after"]

    unpaired = list(ours)
    for canary in theirs:
        if twins := [other for other in unpaired if watched(other) == watched(canary)]:
            twin = min(twins, key=lambda other: abs(other.applied_at - canary.applied_at))
            unpaired.remove(twin)
            max(canary, twin, key=precedence).delete()


def _honour_reverts(project: Project, other: Project, actor: str) -> list[str]:
    said = []
    lifted = lifted_entries(list(Modification.objects.filter(project=other).routing()))
    for override in Modification.objects.filter(project=project).live():
        if lifted.intersection(override.entry_ids):
            decide_revert(project, override.group_id, actor, f"Its entry was reverted in {other}", blacklist=False)
            said.append(f"Reverted the {override.words.title}, whose entry had been reverted in {other}.")
    return said


def _fold_twins(source: Project, into: Project) -> None:
    """Two projects of one repository have each made an override of the same entry."""
    for override in Modification.objects.filter(project=source).routing().order_by("id"):
        for twin in overrides_of(into, override.group_id):
            if twin.is_live == override.is_live and not set(twin.entry_ids).isdisjoint(override.entry_ids):
                _fold(*sorted((override, twin), key=_precedence))
                break


def _precedence(override: Modification) -> tuple[bool, bool, float]:
    """The one to keep sorts first: in force or reverted, then decided by a person, then older."""
    says_little = override.status in (Modification.Status.SUPERSEDED, Modification.Status.PENDING)
    return says_little, override.origin == Modification.Origin.ADOPTED, override.ts.timestamp()


def _fold(kept: Modification, twin: Modification) -> None:
    add_entries(kept, twin.entry_ids)
    drop_twin_canaries(kept.canary_set.all(), twin.canary_set.all())
    twin.canary_set.update(modification=kept)
    twin.decision_set.update(modification=kept)
    if twin.imported_as and not kept.imported_as:
        kept.imported_as = twin.imported_as
        kept.save(update_fields=["imported_as"])
    twin.delete()


def _settle_blacklist(project: Project, other: Project, actor: str) -> list[str]:
    """The later decision stands. An entry that was only found in a file is nobody's decision."""
    said = []
    for entry in BlacklistEntry.objects.filter(project=project):
        for holder in (other, project):
            override = overrides_of(holder, entry.pattern_key).live().first()
            if override is None:
                continue
            if override.origin != Modification.Origin.ADOPTED and override.ts > entry.blacklisted_at:
                unblock_agent(project, entry.pattern_key, actor, f"It was overridden later in {holder}")
                said.append(f"Took {override.group_id} off the blacklist, since its {override.words.noun} came later.")
            else:
                decide_revert(holder, override.group_id, actor, f"It is blacklisted in {project}", blacklist=False)
                said.append(f"Reverted the {override.words.title}, which is blacklisted in {project}.")
    return said
