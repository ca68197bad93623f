"""`canaries.pages.runs`: runs as dispatches joined to verdicts. The pages read the Run model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from evidence.models import Event, Evidence, Project
from evidence.totals.runs import run_tokens
from evidence.totals.session_log import run_name
from evidence.wire.fields import Record
from interverse_site.console.bars import Segment, severity_bar


@dataclass(frozen=True)
class Run:
    row: Evidence  # the dispatch, if there is one
    verdict: Record

    @property
    def tokens(self) -> int | None:
        return run_tokens(self.row)

    @property
    def mix(self) -> list[Segment]:
        ranked = {f"p{rank}": self.verdict.get(f"p{rank}_count") or 0 for rank in range(4)}
        return severity_bar(
            ranked | {"unranked": max((self.verdict.get("finding_count") or 0) - sum(ranked.values()), 0)}
        )


def runs_among(rows: Iterable[Evidence]) -> list[Run]:
    """Newest first."""
    dispatches, verdicts = {}, {}
    for row in rows:
        if row.event == Event.DISPATCH:
            dispatches[row.session_id, row.agent, run_name(row)] = row
        elif row.event == Event.VERDICT:
            verdicts[row.session_id, row.agent, run_name(row)] = row
    runs = [Run(row, verdicts[key].context if key in verdicts else {}) for key, row in (verdicts | dispatches).items()]
    return sorted(runs, key=lambda run: (run.row.ts, run.row.pk), reverse=True)


def latest_runs(project: Project, agent: str, count: int) -> list[Run]:
    """One query an event, since only so does the index give the order."""
    own = Evidence.objects.filter(project=project, agent=agent).order_by("-ts", "-id")
    return runs_among(row for event in (Event.DISPATCH, Event.VERDICT) for row in own.filter(event=event)[:count])[
        :count
    ]
