"""One session's rows in memory, while a batch of records changes them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Model
from django.utils import timezone

from evidence.agents import agent_key
from evidence.models import MARK_EVENTS, SEPARATED, UNDONE, Evidence, Review, Run, Session, Use


class LoadedSession:
    """Change its rows and lists freely, but give a JSON column a new value: changes within one go unnoticed."""

    def __init__(self, row: Session) -> None:
        self.row = row
        self.runs: list[Run] = []
        self.log: list[Evidence] = []
        self.reviews: list[Review] = []
        self.uses: list[Use] = []
        self.last_seq = 0  # of the log, which is numbered across projects
        self.calls: dict[str, list[Run]] = defaultdict(list)  # by `tool_use_id`, and under "" those without one
        self.turns: dict[str, list[Run]] = defaultdict(list)  # likewise by `run_id`
        self.stored: dict[tuple[type[Model], int], list[object]] = {}  # each row's columns, as they were loaded

    @property
    def place(self) -> dict[str, Any]:
        """The columns that put a new row in it."""
        return {"project_id": self.row.project_id, "session_id": self.row.session_id}

    def rows(self) -> Iterator[Model]:
        yield from (self.row, *self.log, *self.reviews, *self.runs, *self.uses)
        for run in self.runs:
            yield from run.listed_findings

    def remember_as_stored(self) -> None:
        self.stored = {(type(row), row.pk): _columns(row) for row in self.rows() if row.pk}

    def has_changed(self, row: Model) -> bool:
        joins_new_review = isinstance(row, Run) and row.review_id is None and row.review is not None
        return not row.pk or joins_new_review or self.stored.get((type(row), row.pk)) != _columns(row)

    def hold(self, run: Run) -> Run:
        self.runs.append(run)
        self.calls[run.tool_use_id].append(run)
        self.turns[run.run_id].append(run)
        return run

    def add_run(self, started: datetime, tool_use_id: str = "", run_id: str = "") -> Run:
        self.saw(started)
        return self.hold(Run(**self.place, started_at=started, tool_use_id=tool_use_id, run_id=run_id))

    def remove_run(self, run: Run) -> None:
        for holder in (self.runs, self.calls[run.tool_use_id], self.turns[run.run_id]):
            holder.remove(run)

    def identify(self, run: Run, tool_use_id: str, run_id: str) -> None:
        """Gives a run the ids that it lacks."""
        ids = run.tool_use_id or tool_use_id, run.run_id or run_id
        if ids != (run.tool_use_id, run.run_id):
            self.remove_run(run)
            run.tool_use_id, run.run_id = ids
            self.hold(run)

    def add_event(self, event: str, source: str, ts: datetime, key: str, **columns: Any) -> Evidence:
        self.last_seq += 1
        self.saw(ts)
        named = {"event": event, "source": source, "agent": agent_key(source), "key": key}
        self.log.append(Evidence(**self.place, seq=self.last_seq, ts=ts, **named, **columns))
        return self.log[-1]

    def saw(self, ts: datetime) -> None:
        self.row.start_ts = min(self.row.start_ts, ts)

    def runs_of(self, agent: str) -> list[Run]:
        return [run for run in self.runs if run.goes_by(agent)]

    def marks_of(self, finding_id: int, events: Sequence[str] = MARK_EVENTS) -> list[Evidence]:
        return [row for row in self.log if row.event in events and row.context.get("finding") == finding_id]

    def undo(self, rows: Sequence[Evidence], actor: str) -> None:
        """The rows stay, under an event that counts nowhere, to show who did what."""
        for row in rows:
            if row.event in (*MARK_EVENTS, SEPARATED):
                row.context = row.context | {"undone_by": actor, "undone_at": timezone.now().isoformat()}
                row.event, self.row.is_stale = UNDONE, True


def _columns(row: Model) -> list[object]:
    values = vars(row)
    return [values[field.attname] for field in row._meta.fields]
