"""All that a command or a worker can ask of a database, its own or the server's. Arguments and answers are JSON."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from canaries.deciding import requests
from canaries.deciding.proposals import refresh_proposals
from canaries.deciding.safeguards import NeedsConfirmation, cautions
from canaries.evaluation import evaluate_due, evaluate_each, evaluate_project
from canaries.ingest.storing import store_records
from canaries.models import Canary
from canaries.notify.notices import project_notices, publish_notices
from canaries.notify.notifications import send_notifications
from canaries.reporting.quality import quality_report, summary_report
from canaries.reporting.status import overrides_report, status_report
from canaries.upkeep.deleting import notices_without_project, turn_away
from canaries.upkeep.rebuilding import rebuild_project
from evidence.db.database import database_errors
from evidence.ingest.projects import project_for
from evidence.listing import Period, RowId, Wanted, list_findings, list_runs
from evidence.models import DeletedProject, Project, ReadBy, Run, Session
from evidence.quality import SPLITS
from evidence.wire.fields import Agent, Checked, Flag, Record, SessionId, checked
from hooks.api.backend import Backend, Unavailable
from signals.base.refusal import Refusal

MAX_RECORDS = 2000
REBUILD_STEP_SECONDS = 5
# How long due canaries wait for the next batch of a backlog or an import.
HOLD = timedelta(minutes=1)


class Records(Checked):
    records: list[Any]  # each is checked as it is stored
    source: Literal["hooks", "command", "import"] = "command"
    more: Flag = False


class Decision(requests.Request):
    dry_run: Flag = False
    survey: Annotated[list[Any], Field(max_length=2)] = []  # for a dry run: the asker's settings and routing file


class Quality(Period):
    agent: Agent | None = None
    by: Annotated[list[Literal[SPLITS]], Field(max_length=len(SPLITS))] = []  # type: ignore[valid-type]
    pool: Flag = False


class Page(Checked):
    after: RowId | None = None


class Sessions(Checked):
    sessions: Annotated[list[SessionId], Field(max_length=MAX_RECORDS)]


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

    @property
    def visible(self) -> list[Project]:
        return list(filter(self.may_see, Project.objects.all()))


class LocalBackend(Backend):
    """This machine's database."""

    def call(self, operation: str, **arguments: Any) -> Record:
        with database_errors(Unavailable):
            return OPERATIONS[operation](Caller(self.project, self.actor), arguments)

    def decide(self, request: requests.Request) -> Record:
        with database_errors(Unavailable):
            return _carry_out(Caller(self.project, self.actor), request)

    def catch_up(self) -> None:
        with database_errors():
            try:
                evaluate_due()
            finally:
                send_notifications()


def records(caller: Caller, arguments: Record) -> Record:
    """Any number at once: storing a part of a long session costs nearly as much as storing all of it."""
    asked = checked(Records, arguments)
    if deleted := DeletedProject.objects.known_as(caller.project_key):
        return turn_away(deleted, asked.records)
    project = project_for(caller.project_key)
    active = Canary.objects.filter(project=project).active()
    announce = asked.source != "import"
    # Between batches, the server's own rounds must not judge half a backlog, or announce what an import brought.
    holds = asked.more and asked.source in ("hooks", "import")
    with transaction.atomic() if holds else nullcontext():
        from_hooks = asked.source == "hooks"
        answer = store_records(project, asked.records, machine=caller.machine, from_hooks=from_hooks)
        soon = active.filter(next_check_at__lte=timezone.now() + HOLD)
        if holds:
            soon.update(next_check_at=timezone.now() + HOLD)
    if asked.more:
        if announce:  # an import publishes them at its end
            answer["notices"] = publish_notices(project)
        return answer
    evaluate_each(soon, announce=announce)
    return answer | {"notices": evaluate_project(project, announce=announce)}


def decide(caller: Caller, arguments: Record) -> Record:
    asked = checked(Decision, arguments)
    return _rehearsed(caller, asked) if asked.dry_run else _carry_out(caller, asked)


def _carry_out(caller: Caller, request: requests.Request) -> Record:
    try:
        return requests.decide(project_for(caller.project_key), caller.actor, request)
    except NeedsConfirmation as caution:
        raise Refusal(f"{caution} Add --yes to {caution.deed} all the same.") from None


def _rehearsed(caller: Caller, asked: Decision) -> Record:
    """An override's cautions are part of the answer, and hold nothing up."""
    with transaction.atomic():
        project, kind = project_for(caller.project_key), requests.KIND_OF_ACTION.get(asked.action)
        store_records(project, asked.survey, machine=caller.machine)
        found = cautions(project, asked.agent, kind.name) if kind and not asked.confirmed else []
        answer = _carry_out(caller, asked.model_copy(update={"confirmed": asked.confirmed or bool(kind)}))
        transaction.set_rollback(True)
    answer.pop("override_id", None)
    return answer | {"cautions": [f"{caution} Going on needs --yes." for caution in found]}


def notices(caller: Caller, _arguments: Record) -> Record:
    project = caller.project
    return {"notices": project_notices(project) if project else notices_without_project(caller.project_key)}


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
    return quality_report(
        caller.projects, **checked(Quality, arguments).model_dump(mode="json"), visible=caller.visible
    )


def report(caller: Caller, arguments: Record) -> Record:
    return summary_report(caller.projects, **checked(Period, arguments).model_dump(mode="json"), visible=caller.visible)


def runs(caller: Caller, arguments: Record) -> Record:
    return list_runs(caller.projects, checked(Wanted, arguments))


def findings(caller: Caller, arguments: Record) -> Record:
    return list_findings(caller.projects, checked(Wanted, arguments))


def rebuild(caller: Caller, arguments: Record) -> Record:
    """One step of it. The answer's `next` is the `after` of the following step, or null."""
    after, project = checked(Page, arguments).after or 0, caller.project
    if project is None:
        return {"sessions": 0, "next": None}
    Project.objects.refresh_labels()
    return rebuild_project(project, after=after, seconds=REBUILD_STEP_SECONDS)._asdict()


def projects(caller: Caller, _arguments: Record) -> Record:
    return {"projects": [{"key": p.key, "name": p.name, "label": str(p)} for p in caller.projects]}


def sessions(caller: Caller, arguments: Record) -> Record:
    """Of each of these sessions that is stored: its project, its last import's receipt and the runs a model read."""
    visible = {project.pk: project.key for project in caller.projects}
    stored = Session.objects.filter(session_id__in=checked(Sessions, arguments).sessions).order_by("-id")
    keys, receipts = {}, {}
    for session, project_id, receipt in stored.values_list("session_id", "project_id", "receipt"):
        if project_id in visible:
            keys[session], receipts[session] = visible[project_id], receipt
    read: dict[str, list[str]] = {}
    read_runs = Run.objects.filter(project_id__in=visible, session_id__in=keys, read_by=ReadBy.MODEL)
    for session, call, run_id in read_runs.values_list("session_id", "tool_use_id", "run_id"):
        read.setdefault(session, []).append(call or run_id)
    receipts = {session: receipt for session, receipt in receipts.items() if receipt}
    return {"projects": keys, "receipts": receipts, "read": read}


_CHANGES = (records, decide, rebuild)
_QUESTIONS = (notices, projects, sessions, status, overrides, quality, report, runs, findings)
OPERATIONS: dict[str, Callable[[Caller, Record], Record]] = {each.__name__: each for each in (*_CHANGES, *_QUESTIONS)}
NEEDING_A_PROJECT = [each.__name__ for each in _CHANGES]
