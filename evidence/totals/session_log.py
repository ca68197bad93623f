"""All that is stored of one session, in memory, while a batch of records changes it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Model

from evidence.agents import agent_key
from evidence.db.bulk import new_row
from evidence.models import Event, Evidence, Finding, Review, Run, Session, Use
from evidence.totals.reviewers import Naming


class SessionLog:
    def __init__(self, session: Session, naming: Naming | None = None) -> None:
        self.session = session
        self.naming = naming or Naming()
        self.rows: list[Evidence] = []
        self.by_key: dict[str, Evidence] = {}
        self.runs: list[Run] = []
        self.by_call: dict[str, Run] = {}
        self.turns: dict[str, list[Run]] = defaultdict(list)  # by the subagent's id
        self.reviews: list[Review] = []
        self.uses: list[Use] = []
        self.last_seq = 0
        self.changed: dict[int, Model] = {}
        self.removed: list[Model] = []
        self.restored: dict[int, Finding] = {}  # not stored now, and to be stored under the ids that they had
        self._findings: dict[int, list[Finding]] = defaultdict(list)

    @property
    def is_dirty(self) -> bool:
        return bool(self.changed or self.removed or self.session.is_stale)

    def hold(self, row: Evidence, findings: Iterable[Finding] = ()) -> None:
        """Take in a row as it is stored."""
        self.rows.append(row)
        self.by_key[row.key] = row
        if imported_as := row.context.get("imported_as"):
            self.by_key[imported_as] = row
        self._findings[id(row)].extend(findings)

    def hold_run(self, run: Run) -> None:
        self.runs.append(run)
        if run.tool_use_id:
            self.by_call[run.tool_use_id] = run
        if run.run_id:
            self.turns[run.run_id].append(run)

    def add(self, event: str, source: str, ts: datetime, key: str, **fields: Any) -> Evidence:
        self.last_seq += 1
        row = new_row(
            Evidence,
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
        self.touch(row)
        self.saw(ts)
        return row

    def add_run(self, started: datetime) -> Run:
        """The caller gives it its dispatch or its verdict."""
        run = new_row(Run, project_id=self.session.project_id, session_id=self.session.session_id, started_at=started)
        self.hold_run(run)
        self.touch(run)
        return run

    def identify(self, run: Run, tool_use_id: str, run_id: str) -> None:
        """Give a run the ids that it lacks."""
        if tool_use_id and not run.tool_use_id:
            self.set(run, tool_use_id=tool_use_id)
            self.by_call[tool_use_id] = run
        if run_id and not run.run_id:
            self.set(run, run_id=run_id)
            self.turns[run_id].append(run)

    def add_finding(self, verdict: Evidence, **fields: Any) -> Finding:
        finding = new_row(Finding, project_id=verdict.project_id, agent=verdict.agent, ts=verdict.ts, **fields)
        finding.verdict = verdict
        self._findings[id(verdict)].append(finding)
        self.touch(finding)
        if finding.pk:
            self.restored[id(finding)] = finding
        return finding

    def remove_finding(self, verdict: Evidence, finding: Finding) -> None:
        self._findings[id(verdict)] = [other for other in self.findings(verdict) if other is not finding]
        self.restored.pop(id(finding), None)
        self.remove(finding)

    def remove_row(self, row: Evidence) -> None:
        for finding in self.findings(row):
            self.remove_finding(row, finding)
        self.rows.remove(row)
        self.by_key = {key: other for key, other in self.by_key.items() if other is not row}
        self.remove(row)

    def remove_run(self, run: Run) -> None:
        self.runs.remove(run)
        self.by_call.pop(run.tool_use_id, None)
        if run.run_id:
            self.turns[run.run_id].remove(run)
        self.remove(run)

    def remove(self, instance: Model) -> None:
        self.changed.pop(id(instance), None)
        if instance.pk:
            self.removed.append(instance)

    def touch(self, instance: Model) -> None:
        self.changed[id(instance)] = instance

    def set(self, instance: Model, **values: Any) -> None:
        """Change fields, and remember to write the row only if one of them differs."""
        columns = instance.__dict__
        for name, value in values.items():
            if name in columns:
                if columns[name] != value:
                    columns[name] = value
                    self.changed[id(instance)] = instance
            elif getattr(instance, name, None) != value:  # a related row
                setattr(instance, name, value)
                self.changed[id(instance)] = instance

    def set_context(self, row: Evidence, **values: Any) -> None:
        self.set(row, context=row.context | values)

    def rekey(self, row: Evidence, key: str) -> None:
        self.set(row, key=key)
        self.by_key[key] = row

    def free_key(self, key: str) -> str:
        """The turns of one subagent may have nothing but their order to tell their rows apart."""
        candidate, number = key, 1
        while candidate in self.by_key:
            number += 1
            candidate = f"{key}#{number}"
        return candidate

    def saw(self, ts: datetime) -> None:
        if ts < self.session.start_ts:
            self.set(self.session, start_ts=ts)

    def dispatches(self, agent: str) -> list[Evidence]:
        return self.of(Event.DISPATCH, agent)

    def verdicts(self, agent: str) -> list[Evidence]:
        return self.of(Event.VERDICT, agent)

    def of(self, event: str, agent: str) -> list[Evidence]:
        key = agent_key(agent)
        return [row for row in self.rows if row.agent == key and row.event == event]

    def runs_of(self, agent: str) -> list[Run]:
        return [run for run in self.runs if goes_by(run, agent)]

    def findings(self, verdict: Evidence | None) -> list[Finding]:
        return self._findings[id(verdict)] if verdict else []


def goes_by(run: Run, agent: str) -> bool:
    """Whether that is the run's reviewer, its type, or a name that it was reported under."""
    names = [run.name, *(row.source for row in run.log_rows)]
    if run.dispatch:
        names.append(run.dispatch.context.get("subagent_type") or "")
    return agent_key(agent) in map(agent_key, names)


def run_name(dispatch: Evidence) -> str:
    """What the log's verdict calls this run."""
    return dispatch.run_id or dispatch.key
