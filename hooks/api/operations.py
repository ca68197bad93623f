"""All that a command or a worker can ask of a database, its own or the server's. Arguments and answers are JSON."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from canaries.deciding.proposals import refresh_proposals
from canaries.evaluation import evaluate_due, evaluate_each, evaluate_project
from canaries.ingest.storing import store_records
from canaries.ledger import DECISION, DatabaseLedger
from canaries.models import Canary
from canaries.notify.notices import project_notices, publish_notices
from canaries.refusals import NeedsConfirmation
from canaries.reporting.overrides import overrides_report
from canaries.reporting.quality import quality_report
from canaries.reporting.status import status_report
from canaries.upkeep.rebuilding import rebuild_project
from evidence.ingest.projects import project_for
from evidence.listing import MAX_PAGE, Wanted, list_findings, list_runs, of_last_review
from evidence.models import Fate, Project, Session, Source
from evidence.project_labels import refresh_labels
from evidence.quality_columns import SPLITS
from evidence.wire import fields as f
from evidence.wire.fields import Record
from signals.base.refusal import Refusal

MAX_RECORDS = 2000
REBUILD_STEP_SECONDS = 5
# How long due canaries wait for the next batch of a backlog or an import.
HOLD = timedelta(minutes=1)
NO_NOTICES: Record = {"alerts": [], "reverted": [], "closed_proposals": [], "pending": []}

_RECORDS = f.shaped(
    {
        "records": f.list_of(lambda record: record, MAX_RECORDS),
        "source": f.optional(f.one_of("hooks", "command", "import")),
        "more": f.flag,
    }
)
_FILTERS: f.Shape = {
    "agent": f.optional(f.agent),
    "days": f.optional(f.whole(1, 36500)),
    "source": f.optional(f.one_of(*Source.values)),
}
_QUALITY = f.shaped({**_FILTERS, "by": lambda value: f.list_of(f.one_of(*SPLITS), len(SPLITS))(value or [])})
_REBUILD = f.shaped({"after": f.optional(f.whole(0, 2**62))})
_LISTING = f.shaped(
    {
        "id": f.optional(f.whole(0, 2**62)),
        **_FILTERS,
        "session": f.optional(f.session_id),
        "review": f.optional(f.whole(0, 2**62)),
        "fate": f.optional(f.one_of(*Fate.values)),
        "limit": lambda value: MAX_PAGE if value is None else f.whole(1, MAX_PAGE)(value),
        "after": f.optional(f.whole(1, 2**62)),
    }
)
_LAST_REVIEW = f.shaped({"last_review": f.flag, "current_session": f.optional(f.session_id)})
_SESSIONS = f.shaped({"sessions": f.list_of(f.session_id, MAX_RECORDS)})


@dataclass(frozen=True)
class Caller:
    project_key: str  # empty asks for a report on all projects
    actor: str
    machine: str = ""  # empty for this one
    may_see: Callable[[Project], bool] = lambda project: True

    @property
    def project(self) -> Project | None:
        return Project.objects.known_as(self.project_key)

    @property
    def projects(self) -> list[Project]:
        found = [self.project] if self.project_key else Project.objects.all()
        return [project for project in found if project and self.may_see(project)]


def records(caller: Caller, arguments: Record) -> Record:
    asked, project = _RECORDS(arguments), project_for(caller.project_key)
    active = Canary.objects.filter(project=project).active()
    announce = asked["source"] != "import"
    # Between batches, the server's own rounds must not judge half a backlog, or announce what an import brought.
    holds = asked["more"] and asked["source"] in ("hooks", "import")
    with transaction.atomic() if holds else nullcontext():
        from_hooks = asked["source"] == "hooks"
        answer = store_records(project, asked["records"], machine=caller.machine, from_hooks=from_hooks)
        soon = active.filter(next_check_at__lte=timezone.now() + HOLD)
        if holds:
            soon.update(next_check_at=timezone.now() + HOLD)
    if asked["more"]:
        if announce:  # an import publishes them at its end
            answer["notices"] = publish_notices(project)
        return answer
    evaluate_each(soon, announce=announce)
    return answer | {"notices": evaluate_project(project, announce=announce)}


def decide(caller: Caller, arguments: Record) -> Record:
    decision = DECISION(arguments)
    try:
        return DatabaseLedger(project_for(caller.project_key), caller.actor).decide(**decision)
    except NeedsConfirmation as caution:
        # Only the command line asks this way, and one at an older release shows the message as it is.
        raise Refusal(f"{caution} Add --yes to {caution.deed} all the same.") from None


def notices(caller: Caller, _arguments: Record) -> Record:
    project = caller.project
    return {"notices": project_notices(project) if project else NO_NOTICES}


def status(caller: Caller, _arguments: Record) -> Record:
    projects = caller.projects
    for project in projects:
        evaluate_due(project)
    return status_report(projects)


def overrides(caller: Caller, _arguments: Record) -> Record:
    projects = caller.projects
    for project in projects:
        refresh_proposals(project)
    return overrides_report(projects)


def quality(caller: Caller, arguments: Record) -> Record:
    return quality_report(caller.projects, **_QUALITY(arguments))


def runs(caller: Caller, arguments: Record) -> Record:
    projects = caller.projects
    page = list_runs(projects, _wanted(projects, arguments))
    return {"runs": page.rows, "next": page.next}


def findings(caller: Caller, arguments: Record) -> Record:
    projects = caller.projects
    page = list_findings(projects, _wanted(projects, arguments))
    return {"findings": page.rows, "next": page.next}


def _wanted(projects: list[Project], arguments: Record) -> Wanted:
    wanted, last = Wanted(**_LISTING(arguments)), _LAST_REVIEW(arguments)
    return of_last_review(projects, wanted, last["current_session"]) if last["last_review"] else wanted


def rebuild(caller: Caller, arguments: Record) -> Record:
    """One step of it. The answer's `next` is the `after` of the following step, or null."""
    after, project = _REBUILD(arguments)["after"] or 0, caller.project
    if project is None:
        return {"sessions": 0, "next": None}
    refresh_labels()
    return rebuild_project(project, after=after, seconds=REBUILD_STEP_SECONDS)._asdict()


def projects(caller: Caller, _arguments: Record) -> Record:
    return {"projects": [{"key": p.key, "name": p.name, "label": str(p)} for p in caller.projects]}


def sessions(caller: Caller, arguments: Record) -> Record:
    """The project of each of these sessions that is already stored, and the receipt of its last import."""
    visible = {project.pk: project.key for project in caller.projects}
    stored = Session.objects.filter(session_id__in=_SESSIONS(arguments)["sessions"]).order_by("-id")
    keys, receipts = {}, {}
    for session, project_id, receipt in stored.values_list("session_id", "project_id", "receipt"):
        if project_id in visible:
            keys[session], receipts[session] = visible[project_id], receipt
    return {"projects": keys, "receipts": {session: receipt for session, receipt in receipts.items() if receipt}}


OPERATIONS: dict[str, Callable[[Caller, Record], Record]] = {
    operation.__name__: operation
    for operation in (records, decide, notices, status, overrides, quality, runs, findings, rebuild, projects, sessions)
}
NEEDING_A_PROJECT = ("records", "decide", "rebuild")
