"""Loads the sessions that a batch touches, and writes back what changed, in a fixed number of queries."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from django.db.models import Model

from evidence.agents import BUILT_IN_AGENTS, built_in_type, known_spelling
from evidence.db.bulk import chunks, delete_all, save_all
from evidence.models import AgentMonth, Evidence, Finding, Project, Review, Run, Session, Use
from evidence.totals.agent_days import DayChanges
from evidence.totals.reviewers import Naming
from evidence.totals.session_log import SessionLog
from evidence.totals.uses import rebuild_uses

# Each after those that it refers to.
SESSION_TABLES = (Session, Evidence, Review, Run, Finding, Use)
Row = TypeVar("Row", Session, Review, Run, Use)


class Journal:
    """Use it inside a transaction that holds the project's lock."""

    def __init__(self, project: Project, machine: str = "") -> None:
        self.project = project
        self.machine = machine
        self.logs: dict[str, SessionLog] = {}
        self.needing_attention: dict[int, Run] = {}
        self.added: Counter[str] = Counter()
        self.by_key: dict[str, list[Evidence]] = defaultdict(list)  # of any session, and only to be read

    def log(self, session_id: str, at: datetime) -> SessionLog:
        """The session's log. A session not seen before starts at `at`."""
        if session_id not in self.logs:
            self.load({session_id: at})
        return self.logs[session_id]

    def load(self, first_seen: dict[str, datetime]) -> None:
        for ids in chunks([session_id for session_id in first_seen if session_id not in self.logs]):
            naming = Naming.of(self.project)
            stored = {session.session_id: session for session in self._ours(Session, ids)}
            for session_id in ids:
                session = stored.get(session_id)
                session = session or Session(
                    project=self.project, session_id=session_id, start_ts=first_seen[session_id]
                )
                self.logs[session_id] = SessionLog(session, naming)
                if not session.pk:
                    self.logs[session_id].touch(session)
            rows = self._load_evidence(ids)
            if stored:
                self._load_derived(list(stored), rows)

    @cached_property
    def agents(self) -> set[str]:
        """The names under which the project's runs are counted."""
        return set(AgentMonth.objects.filter(project=self.project).values_list("name", flat=True).distinct())

    def spelled(self, agent: str) -> str:
        """The client takes `Cart Reviewer` for `cart-reviewer`, so a loose spelling joins the agent that we know."""
        if " " not in agent and "_" not in agent and agent.islower() and agent not in BUILT_IN_AGENTS:
            return agent
        return built_in_type(agent) or known_spelling(agent, self.agents)

    def look_up(self, keys: Sequence[str]) -> None:
        for some in chunks([key for key in dict.fromkeys(keys) if key not in self.by_key]):
            for row in Evidence.objects.filter(key__in=some):
                if row.project_id == self.project.pk:
                    self.by_key[row.key].append(row)

    def save(self) -> datetime | None:
        """Write what changed, and what follows from it. Returns when the earliest use that changed began."""
        days = DayChanges()
        dirty = [log for log in self.logs.values() if log.is_dirty]
        starts = [start for log in dirty for start in rebuild_uses(log, days)]
        changed = _by_table(instance for log in dirty for instance in log.changed.values())
        removed = _by_table(instance for log in dirty for instance in log.removed)
        restored = {key: finding for log in dirty for key, finding in log.restored.items()}
        self.added.update(_kind(row) for row in changed[Session] + changed[Evidence] if row.pk is None)
        for model in SESSION_TABLES:
            delete_all(model, [instance.pk for instance in removed[model]])
            save_all(model, [instance for instance in changed[model] if id(instance) not in restored])
        Finding.objects.bulk_create(restored.values(), 200)
        days.save(self.project)
        for log in self.logs.values():
            for run in log.runs:
                run._state.fields_cache.clear()  # it and its rows refer to each other, which would delay their freeing
        self.logs.clear()
        return min(starts, default=None)

    def _ours(self, model: type[Row], ids: Sequence[str]) -> list[Row]:
        # Not left to the query: given both columns, SQLite may walk the project's index instead of the session's.
        rows = model.objects.filter(session_id__in=ids)
        return sorted((row for row in rows if row.project_id == self.project.pk), key=lambda row: row.pk)

    def _load_evidence(self, ids: Sequence[str]) -> dict[int, Evidence]:
        """A session's rows are numbered across projects, so those of the others are read too."""
        ours = {}
        for row in Evidence.objects.filter(session_id__in=ids).order_by("session_id", "seq"):
            self.logs[row.session_id].last_seq = row.seq
            if row.project_id == self.project.pk:
                self.logs[row.session_id].hold(row)
                ours[row.pk] = row
        return ours

    def _load_derived(self, ids: Sequence[str], rows: dict[int, Evidence]) -> None:
        reviews = {review.pk: review for review in self._ours(Review, ids)}
        runs = {run.pk: run for run in self._ours(Run, ids)}
        for review in reviews.values():
            self.logs[review.session_id].reviews.append(review)
        for run in runs.values():
            run.dispatch, run.verdict = rows.get(run.dispatch_id or 0), rows.get(run.verdict_id or 0)
            run.review = reviews.get(run.review_id or 0)
            self.logs[run.session_id].hold_run(run)
        for some in chunks([run.pk for run in runs.values() if run.verdict]):
            for finding in Finding.objects.filter(run_id__in=some).order_by("id"):
                finding.run = runs[finding.run_id]
                self.logs[finding.run.session_id].findings(finding.run.verdict).append(finding)
        for use in self._ours(Use, ids):
            self.logs[use.session_id].uses.append(use)


def delete_sessions(project: Project, session_ids: Sequence[str]) -> None:
    """With all that they hold. The daily totals are left to the caller."""
    for model in (Session, Evidence, Review, Run, Use):
        rows = model._default_manager.filter(session_id__in=session_ids).values_list("pk", "project_id")
        ids = [pk for pk, project_id in rows if project_id == project.pk]
        if model is Run:
            for some in chunks(ids):
                Finding.objects.filter(run_id__in=some).delete()
        delete_all(model, ids)


def _by_table(instances: Iterable[Model]) -> dict[type[Model], list[Model]]:
    tables = defaultdict(list)
    for instance in instances:
        tables[type(instance)].append(instance)
    return tables


def _kind(row: Model) -> str:
    return row.event if isinstance(row, Evidence) else "session"
