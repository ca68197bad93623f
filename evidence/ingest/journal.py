"""Loads the sessions that a batch touches, and writes back what changed, in a fixed number of queries."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db.models import Model

from evidence.db.bulk import chunks, save_all
from evidence.models import Event, Evidence, Finding, Project, Session, Use
from evidence.totals.agent_days import DayChanges
from evidence.totals.session_log import SessionLog
from evidence.totals.uses import rebuild_uses


class Journal:
    """Use it inside a transaction that holds the project's lock."""

    def __init__(self, project: Project, machine: str = "") -> None:
        self.project = project
        self.machine = machine
        self.logs: dict[str, SessionLog] = {}
        self.needing_attention: dict[int, Evidence] = {}
        self.added: Counter[str] = Counter()
        self.by_key: dict[str, list[Evidence]] = defaultdict(list)  # of any session, and only to be read

    def log(self, session_id: str, at: datetime) -> SessionLog:
        """The session's log. A session not seen before starts at `at`."""
        self.load({session_id: at})
        return self.logs[session_id]

    def load(self, first_seen: dict[str, datetime]) -> None:
        for ids in chunks([session_id for session_id in first_seen if session_id not in self.logs]):
            stored = {s.session_id: s for s in Session.objects.filter(session_id__in=ids) if self._is_ours(s)}
            for session_id in ids:
                self.logs[session_id] = self._open(stored.get(session_id), session_id, first_seen[session_id])
            self._load_evidence(ids)
            for use in Use.objects.filter(session_id__in=list(stored)):
                if self._is_ours(use):
                    self.logs[use.session_id].uses.append(use)

    def look_up(self, keys: Sequence[str]) -> None:
        for some in chunks([key for key in dict.fromkeys(keys) if key not in self.by_key]):
            for row in filter(self._is_ours, Evidence.objects.filter(key__in=some)):
                self.by_key[row.key].append(row)

    def save(self) -> datetime | None:
        """Write what changed, and what follows from it. Returns when the earliest use that changed began."""
        days = DayChanges()
        dirty = [log for log in self.logs.values() if log.is_dirty]
        starts = [start for log in dirty for start in rebuild_uses(log, days)]
        changed = [instance for log in dirty for instance in log.changed.values()]
        removed = [instance for log in dirty for instance in log.removed]
        self.added.update(_kind(new) for new in changed if new.pk is None and isinstance(new, Session | Evidence))
        for model in (Session, Evidence, Finding, Use):
            _delete(model, [instance for instance in removed if type(instance) is model])
            save_all(model, [_with_verdict_id(instance) for instance in changed if type(instance) is model])
        days.save(self.project)
        self.logs.clear()
        return min(starts, default=None)

    def _is_ours(self, row: Session | Evidence | Use) -> bool:
        # Not left to the query: given both columns, SQLite may walk the project's index instead of the session's.
        return row.project_id == self.project.pk

    def _open(self, stored: Session | None, session_id: str, at: datetime) -> SessionLog:
        log = SessionLog(stored or Session(project=self.project, session_id=session_id, start_ts=at))
        if stored is None:
            log.changed[id(log.session)] = log.session
        return log

    def _load_evidence(self, ids: Sequence[str]) -> None:
        rows = list(Evidence.objects.filter(session_id__in=ids).order_by("session_id", "seq"))
        findings = defaultdict(list)
        if any(row.event == Event.VERDICT for row in rows):
            for finding in Finding.objects.filter(verdict__session_id__in=ids).order_by("id"):
                findings[finding.verdict_id].append(finding)
        for row in rows:
            self.logs[row.session_id].last_seq = row.seq
            if self._is_ours(row):
                self.logs[row.session_id].hold(row, findings.get(row.pk, ()))


def _with_verdict_id(instance: Model) -> Model:
    """A new finding's verdict may have had no id until now."""
    if isinstance(instance, Finding) and instance.pk is None:
        instance.verdict_id = instance.verdict.pk
    return instance


def _kind(row: Session | Evidence) -> str:
    return row.event if isinstance(row, Evidence) else "session"


def _delete(model: type[Model], instances: Iterable[Model]) -> None:
    for ids in chunks([instance.pk for instance in instances]):
        model._default_manager.filter(pk__in=ids).delete()
