"""Merges one project into another: a repository that moved, or a worktree whose repository was not found."""

from __future__ import annotations

from django.db import transaction

from canaries.decisions import deciding, log_decision
from canaries.evaluation import evaluate_project
from canaries.models import BlacklistEntry, Canary, Checkout, Decision, Modification, Notification, Proposal
from canaries.storing import save_journal
from evidence.journal import Journal, chunks
from evidence.models import AgentDay, Evidence, Finding, Project, ProjectAlias, Session, Use
from signals.refusal import Refusal


def merge_projects(source: Project, into: Project, actor: str) -> None:
    """All that `source` has moves to `into`, which from then on also receives its events."""
    if source.pk == into.pk:
        raise Refusal("A project cannot be merged into itself.")
    with transaction.atomic():
        for project in sorted((source, into), key=lambda project: project.pk):
            Project.objects.lock(project)
        with deciding(into) as into:
            _check_overrides(source, into)
            _move_evidence(source, into)
            _move_decisions(source, into)
            key = source.key
            into.last_event_at = max(filter(None, (into.last_event_at, source.last_event_at)), default=None)
            into.save(update_fields=["last_event_at"])
            source.delete()
            ProjectAlias.objects.create(key=key, project=into)
            log_decision(into, "", "merged", actor, f"Took in {key}")
    evaluate_project(into)


def _check_overrides(source: Project, into: Project) -> None:
    agents = Modification.objects.filter(project=into).live().values("agent")
    if both := Modification.objects.filter(project=source, agent__in=agents).live().first():
        raise Refusal(f"Both projects exclude {both.group_id}. Revert one of the two overrides, then merge.")


def _move_evidence(source: Project, into: Project) -> None:
    sessions = dict(Session.objects.filter(project=source).values_list("session_id", "start_ts"))
    for session_id in Session.objects.filter(
        project=into, session_id__in=source.session_set.values("session_id")
    ).values_list("session_id", flat=True):
        keys = [row.key for row in Evidence.objects.filter(session_id=session_id) if row.project_id == into.pk]
        Evidence.objects.filter(project=source, session_id=session_id, key__in=keys).delete()
        Session.objects.filter(project=source, session_id=session_id).delete()
    Use.objects.filter(project=source).delete()
    AgentDay.objects.filter(project=source).delete()
    for model in (Session, Evidence, Finding, ProjectAlias):
        model._default_manager.filter(project=source).update(project=into)
    for ids in chunks(list(sessions)):
        journal = Journal(into)
        journal.load({session_id: sessions[session_id] for session_id in ids})
        for log in journal.logs.values():
            log.changed[id(log.session)] = log.session
        save_journal(journal)


def _move_decisions(source: Project, into: Project) -> None:
    blocked = BlacklistEntry.objects.filter(project=into).values("pattern_key")
    BlacklistEntry.objects.filter(project=source, pattern_key__in=blocked).delete()
    proposed = Proposal.objects.filter(project=into, status=Proposal.Status.OPEN).values("agent")
    Proposal.objects.filter(project=source, status=Proposal.Status.OPEN, agent__in=proposed).delete()
    for machine, path in Checkout.objects.filter(project=into).values_list("machine", "path"):
        Checkout.objects.filter(project=source, machine=machine, path=path).delete()
    for model in (BlacklistEntry, Proposal, Checkout, Modification, Canary, Decision, Notification):
        model._default_manager.filter(project=source).update(project=into)
