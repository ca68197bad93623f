"""Merges one project into another: a repository that moved, or a worktree whose repository was not found."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from canaries.deciding.decisions import add_entries, log_decision, mark_reverted, unblock_agent
from canaries.deciding.safeguards import overrides_of
from canaries.evaluation import evaluate_project
from canaries.models import OBSERVED, BlacklistEntry, Canary, Checkout, Decision, Modification, Notification, Proposal
from canaries.notify.notices import lifted_entries
from canaries.upkeep.rebuilding import apply_renames, follow_renames
from canaries.watch.watching import note_changed_uses
from evidence.chunks import chunks
from evidence.confidence import no_to_details, with_settings
from evidence.ingest.accounts import absorb
from evidence.ingest.batch import SESSION_TABLES, SESSIONS_PER_TRANSACTION, Batch, delete_sessions
from evidence.ingest.identity import run_for_stored
from evidence.ingest.runs import deliver_early_records
from evidence.models import ModelRate, Project, ProjectAlias, Run, Session, Source
from evidence.totals.days import rebuild_day_totals
from evidence.totals.reviews import link_caught_later
from evidence.totals.sessions import LoadedSession
from signals.base.refusal import Refusal


def merge_projects(source: Project, into: Project, actor: str) -> list[str]:
    """All that `source` has moves to `into`, which from then on also receives its events.

    Returns a sentence for each override or place on the blacklist that had to give way.
    """
    if source.pk == into.pk:
        raise Refusal("A project cannot be merged into itself.")
    with transaction.atomic():
        # Locked in one order, so that two merges cannot wait for each other.
        locking = Project.objects.select_for_update(no_key=True).order_by("pk")
        both = {project.pk: project for project in locking.filter(pk__in=(source.pk, into.pk))}
        if len(both) < 2:
            raise Refusal(f"{source.name} or {into.name} has been merged into another project meanwhile.")
        source, into = both[source.pk], both[into.pk]
        said = _reconcile_overrides(source, into, actor)
        _drop_twin_canaries(*(Canary.objects.filter(project=one, kind=OBSERVED) for one in (into, source)))
        _move_evidence(source, into)
        _move_decisions(source, into)
        _take_place_of(source, into)
        follow_renames(into)
        log_decision(into, "", "merged", actor, f"Took in {source.key}")
        note_changed_uses(into)
        Project.objects.refresh_labels()
    evaluate_project(into)
    return said


def _move_evidence(source: Project, into: Project) -> None:
    """`into` ends as if it had received all of it."""
    into.role_names = source.role_names | into.role_names
    into.save(update_fields=["role_names"])
    ours = Session.objects.filter(project=into).values("session_id")
    shared = Session.objects.filter(project=source, session_id__in=ours).order_by("start_ts")
    for some in chunks(list(shared.values_list("session_id", flat=True)), SESSIONS_PER_TRANSACTION):
        theirs, batch = Batch(source).load_stored(some), Batch(into)
        delete_sessions(source, some)
        batch.load_stored(some)
        for other in theirs:
            _join_session(batch.sessions[other.row.session_id], other)
        batch.save()
    for table in (*SESSION_TABLES, ModelRate):
        table._default_manager.filter(project=source).update(project=into)
    rebuild_day_totals(into)
    link_caught_later(into, Run.objects.filter(project=into).exclude(source=Source.LOCAL).only("branch", "started_at"))
    apply_renames(into)


def _join_session(session: LoadedSession, other: LoadedSession) -> None:
    row, theirs = session.row, other.row
    session.saw(theirs.start_ts)
    row.end_ts = max(filter(None, (row.end_ts, theirs.end_ts)), default=None)
    row.start_seen, row.checkout = row.start_seen or theirs.start_seen, row.checkout or theirs.checkout
    row.source = theirs.source if row.source == Source.LOCAL else row.source
    row.receipt, row.early_records, row.is_stale = "", row.early_records + theirs.early_records, True
    keys = {event.key for event in session.log}
    of_runs = {event.pk for run in other.runs for event in (run.dispatch, run.verdict) if event}
    for event in other.log:
        if event.pk not in of_runs and event.key not in keys:
            columns = {"override_reason": event.override_reason, "context": event.context}
            session.add_event(event.event, event.source, event.ts, event.key, **columns)
    for run in sorted(other.runs, key=lambda run: run.request is None):
        absorb(session, run_for_stored(session, run), run)
    deliver_early_records(session)


def _move_decisions(source: Project, into: Project) -> None:
    blocked = BlacklistEntry.objects.filter(project=into).values("pattern_key")
    BlacklistEntry.objects.filter(project=source, pattern_key__in=blocked).delete()
    proposed = Proposal.objects.open().filter(project=into).values("agent")
    twice = Proposal.objects.open().filter(project=source, agent__in=proposed)
    twice.update(status=Proposal.Status.WITHDRAWN, decided_at=timezone.now())
    latest: dict[tuple[str, str], int] = {}
    checkouts = Checkout.objects.filter(project__in=[source, into])
    for checkout in checkouts.order_by("seen_at", "id"):
        latest[checkout.machine, checkout.path] = checkout.pk
    checkouts.exclude(pk__in=latest.values()).delete()
    for model in (BlacklistEntry, Proposal, Checkout, Modification, Canary, Decision, Notification):
        model._default_manager.filter(project=source).update(project=into)


def _take_place_of(source: Project, into: Project) -> None:
    into.last_event_at = max(filter(None, (into.last_event_at, source.last_event_at)), default=None)
    if into.settings_at is None:
        into.settings, into.settings_warnings = source.settings, source.settings_warnings
        into.settings_at = source.settings_at
    into.settings = with_settings(into.settings, no_to_details(source.settings))
    into.save()
    source.aliases.update(project=into)
    source.delete()
    ProjectAlias.objects.create(key=source.key, project=into)


def _reconcile_overrides(source: Project, into: Project, actor: str) -> list[str]:
    """Call it with both locked. Returns a sentence for each decision that had to give way."""
    said = _honour_reverts(source, into, actor) + _honour_reverts(into, source, actor)
    _fold_twins(source, into)
    said += _settle_blacklist(source, into, actor) + _settle_blacklist(into, source, actor)
    for override in Modification.objects.filter(project=source).live():
        if rival := overrides_of(into, override.group_id).live().first():
            verb = "exclude" if {override.kind, rival.kind} == {"exclude"} else "override"
            raise Refusal(
                f"Both projects {verb} {override.group_id}, with different entries. Revert one of the two, then merge."
            )
    return said


def _drop_twin_canaries(ours: Iterable[Canary], theirs: Iterable[Canary]) -> None:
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
            mark_reverted(project, override, actor, f"Its entry was reverted in {other}")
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
    _drop_twin_canaries(kept.canary_set.all(), twin.canary_set.all())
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
                mark_reverted(holder, override, actor, f"It is blacklisted in {project}")
                said.append(f"Reverted the {override.words.title}, which is blacklisted in {project}.")
    return said
