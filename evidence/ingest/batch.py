"""Loads the sessions that a batch of records touches, and saves what changed with all that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import F, Model, QuerySet

from evidence.agents import BUILT_IN_AGENTS, built_in_type, known_spelling
from evidence.chunks import chunks
from evidence.models import AgentMonth, Evidence, Finding, Project, Review, Run, Session, Use
from evidence.totals.days import recompute_days
from evidence.totals.reviews import link_caught_later
from evidence.totals.sessions import LoadedSession
from evidence.totals.tallies import Tallies, Tally
from evidence.totals.uses import settle_session, split_stretches, tally_session

# Each after those that it refers to.
SESSION_TABLES = (Session, Evidence, Review, Run, Finding, Use)
Row = TypeVar("Row", bound=Model)
# Memory and locks stay small. Take them in the order of time, so that each transaction recomputes few days.
SESSIONS_PER_TRANSACTION = 200


class Batch:
    """Use it inside a transaction that holds the project's lock."""

    def __init__(self, project: Project, machine: str = "", *, from_hooks: bool = False) -> None:
        self.project = project
        self.machine, self.from_hooks = machine, from_hooks
        self.sessions: dict[str, LoadedSession] = {}
        self.added: Counter[str] = Counter()
        self.reported: list[Run] = []  # the runs that were offered a result
        self.runs_by_key: dict[str, list[Run]] = defaultdict(list)  # of any session, and only to be read

    def session(self, session_id: str, at: datetime) -> LoadedSession:
        """One that was not seen before starts at `at`."""
        if session_id not in self.sessions:
            self.load({session_id: at})
        return self.sessions[session_id]

    def load(self, first_seen: Mapping[str, datetime]) -> None:
        for ids in chunks([session_id for session_id in first_seen if session_id not in self.sessions]):
            stored = {row.session_id: row for row in rows_of(Session, self.project, ids)}
            for name in ids:
                row = stored.get(name) or Session(project=self.project, session_id=name, start_ts=first_seen[name])
                self.sessions[name] = LoadedSession(row)
            self._load_rows(ids, list(stored))
            for name in stored:
                self.sessions[name].remember_as_stored()

    def load_stored(self, session_ids: Sequence[str]) -> list[LoadedSession]:
        self.load(dict(rows_of(Session, self.project, session_ids).values_list("session_id", "start_ts")))
        return list(self.sessions.values())

    @cached_property
    def agents(self) -> set[str]:
        """The names under which the project's runs are counted."""
        return set(AgentMonth.objects.filter(project=self.project).values_list("name", flat=True).distinct())

    @cached_property
    def roles(self) -> dict[str, str]:
        """Settings are stored before anything asks. To check them anew for each record would be slow."""
        return self.project.roles

    def spelled(self, agent: str) -> str:
        """The client takes `Cart Reviewer` for `cart-reviewer`, so a loose spelling joins the agent that we know."""
        if " " not in agent and "_" not in agent and agent.islower() and agent not in BUILT_IN_AGENTS:
            return agent
        return built_in_type(agent) or known_spelling(agent, self.agents)

    def look_up_runs(self, keys: Iterable[str]) -> None:
        for some in chunks(sorted(set(keys))):
            for run in Run.objects.filter(dispatch__key__in=some).select_related("dispatch"):
                if run.project_id == self.project.pk and run.dispatch:
                    self.runs_by_key[run.dispatch.key].append(run)

    def save(self) -> datetime | None:
        """Returns when the earliest use that changed began."""
        if not self.sessions:
            return None
        uses, keeps_details = [], self.project.confidence.store_finding_details
        changed: dict[type[Model], list[Any]] = defaultdict(list)
        gone: dict[type[Model], list[int]] = defaultdict(list)
        for session in self.sessions.values():
            if not session.row.is_stale and not any(map(session.has_changed, (session.row, *session.runs))):
                continue
            settle_session(session, self.roles, keeps_details=keeps_details)
            uses += tally_session(session)
            for row in session.rows():
                if session.has_changed(row):
                    changed[type(row)].append(row)
                session.stored.pop((type(row), row.pk), None)
            for table, pk in session.stored:
                gone[table].append(pk)
        self.sessions.clear()
        self.added.update(
            getattr(row, "event", "session") for row in changed[Session] + changed[Evidence] if not row.pk
        )
        for finding in changed[Finding]:
            finding.missed_by = None  # that review may be going; they are linked again below
        _write(changed, gone)
        recompute_days(self.project, _days_of(uses))
        link_caught_later(self.project, [*changed[Run], *(finding.run for finding in changed[Finding])])
        return min((use.started_at for use in uses), default=None)

    def _load_rows(self, ids: Sequence[str], stored: Sequence[str]) -> None:
        log = {}
        for row in Evidence.objects.filter(session_id__in=ids).order_by("session_id", "seq"):
            self.sessions[row.session_id].last_seq = row.seq
            if row.project_id == self.project.pk:
                self.sessions[row.session_id].log.append(row)
                log[row.pk] = row
        if not stored:
            return
        reviews = rows_of(Review, self.project, stored).in_bulk()
        for review in reviews.values():
            self.sessions[review.session_id].reviews.append(review)
        for use in rows_of(Use, self.project, stored):
            self.sessions[use.session_id].uses.append(use)
        runs = rows_of(Run, self.project, stored).order_by("pk").in_bulk()
        for run in runs.values():
            run.dispatch, run.verdict = log.get(run.dispatch_id or 0), log.get(run.verdict_id or 0)
            run.review, run.listed_findings = reviews.get(run.review_id or 0), []
            self.sessions[run.session_id].hold(run)
        for finding in Finding.objects.filter(run__in=rows_of(Run, self.project, stored)).order_by("position", "id"):
            finding.run = runs[finding.run_id]
            finding.run.listed_findings.append(finding)


def rows_of(table: type[Row], project: Project, session_ids: Sequence[str]) -> QuerySet[Row]:
    # Given the project's plain column, SQLite may walk its index instead of the session's.
    rows = table._default_manager.alias(owner=F("project_id") + 0)
    return rows.filter(owner=project.pk, session_id__in=session_ids)


def delete_sessions(project: Project, session_ids: Sequence[str]) -> None:
    """With all that they hold, and their part of the totals."""
    days = _days_of(rows_of(Use, project, session_ids))
    for table in (Use, Run, Review, Evidence, Session):
        rows_of(table, project, session_ids).only("pk").delete()
    recompute_days(project, days)


def rebuild_sessions(project: Project, session_ids: Sequence[str]) -> None:
    for some in chunks(session_ids, SESSIONS_PER_TRANSACTION):
        with project.locked() as locked:
            batch = Batch(locked)
            for session in batch.load_stored(some):
                session.row.is_stale = True
            batch.save()


def tallies_before(use: Use, cutoff: datetime) -> Tallies:
    """A use's tallies without the runs after `cutoff`, or the corrections that followed them."""
    runs, corrections = split_stretches(Batch(use.project).session(use.session_id, cutoff))[use.number - 1]
    earlier = [run for run in runs if run.started_at <= cutoff]
    if later := runs[len(earlier) :]:
        kept = {finding.pk for run in earlier for finding in run.listed_findings}
        corrections = [row for row in corrections if row.ts < later[0].started_at or row.context.get("finding") in kept]
    return Tally(earlier, corrections).by_reviewer()


def _days_of(uses: Iterable[Use]) -> set[date]:
    return {date.fromisoformat(day) for use in uses for day, *_ in use.parts.get("days", ())}


def _write(changed: Mapping[Any, list[Any]], gone: Mapping[Any, list[int]]) -> None:
    for table in reversed(SESSION_TABLES):
        for some in chunks(gone.get(table, ())):
            table._default_manager.filter(pk__in=some).only("pk").delete()
    for table in SESSION_TABLES:
        columns = [field.name for field in table._meta.fields if not field.primary_key]
        table._default_manager.bulk_create(
            changed.get(table, ()), 200, update_conflicts=True, unique_fields=["id"], update_fields=columns
        )
