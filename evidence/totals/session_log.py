"""One session's evidence in memory, while a batch of records changes it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Model

from evidence.agents import agent_key
from evidence.models import Event, Evidence, Finding, Session, Use


class SessionLog:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.rows: list[Evidence] = []
        self.by_key: dict[str, Evidence] = {}
        self.uses: list[Use] = []
        self.last_seq = 0
        self.changed: dict[int, Model] = {}
        self.removed: list[Model] = []
        self._by_agent: dict[tuple[str, str], list[Evidence]] = defaultdict(list)
        self._findings: dict[int, list[Finding]] = defaultdict(list)

    @property
    def is_dirty(self) -> bool:
        return bool(self.changed or self.removed)

    def hold(self, row: Evidence, findings: Iterable[Finding] = ()) -> None:
        """Take in a row as it is stored."""
        self.rows.append(row)
        self.by_key[row.key] = row
        if imported_as := row.context.get("imported_as"):
            self.by_key[imported_as] = row
        self._by_agent[row.event, row.agent].append(row)
        self._findings[id(row)].extend(findings)

    def add(self, event: str, source: str, ts: datetime, key: str, **fields: Any) -> Evidence:
        self.last_seq += 1
        row = Evidence(
            project_id=self.session.project_id,
            session_id=self.session.session_id,
            seq=self.last_seq,
            event=event,
            source=source,
            agent=agent_key(source),
            ts=ts,
            key=key,
            **fields,
        )
        self.hold(row)
        self.changed[id(row)] = row
        self.saw(ts)
        return row

    def add_finding(self, verdict: Evidence, **fields: Any) -> Finding:
        finding = Finding(verdict=verdict, project_id=verdict.project_id, agent=verdict.agent, ts=verdict.ts, **fields)
        self._findings[id(verdict)].append(finding)
        self.changed[id(finding)] = finding
        return finding

    def remove_finding(self, verdict: Evidence, finding: Finding) -> None:
        self._findings[id(verdict)] = [other for other in self.findings(verdict) if other is not finding]
        self.changed.pop(id(finding), None)
        if finding.pk:
            self.removed.append(finding)

    def set(self, instance: Model, **values: Any) -> None:
        """Change fields, and remember to write the row only if one of them differs."""
        for name, value in values.items():
            if getattr(instance, name) != value:
                setattr(instance, name, value)
                self.changed[id(instance)] = instance

    def set_context(self, row: Evidence, **values: Any) -> None:
        self.set(row, context=row.context | values)

    def rekey(self, row: Evidence, key: str) -> None:
        self.set(row, key=key)
        self.by_key[key] = row

    def saw(self, ts: datetime) -> None:
        if ts < self.session.start_ts:
            self.set(self.session, start_ts=ts)

    def dispatches(self, agent: str) -> list[Evidence]:
        return self.of(Event.DISPATCH, agent)

    def verdicts(self, agent: str) -> list[Evidence]:
        return self.of(Event.VERDICT, agent)

    def of(self, event: str, agent: str) -> list[Evidence]:
        return self._by_agent[str(event), agent_key(agent)]

    def findings(self, verdict: Evidence) -> list[Finding]:
        return self._findings[id(verdict)]


def run_name(dispatch: Evidence) -> str:
    """What a verdict calls this run."""
    return dispatch.run_id or dispatch.key
