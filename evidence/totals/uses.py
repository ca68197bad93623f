"""Cuts a session's evidence into uses."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from evidence.models import Event, Evidence, Use
from evidence.session_ids import NO_SESSION
from evidence.totals.agent_days import DayChanges
from evidence.totals.session_log import SessionLog
from evidence.totals.tallies import Tallies, settle_findings, tally

SILENCE = timedelta(hours=4)
RUN_EVENTS = frozenset({Event.DISPATCH.value, Event.VERDICT.value})


def rebuild_uses(log: SessionLog, days: DayChanges) -> list[datetime]:
    """Returns when each use that changed begins, and began before."""
    stretches = [] if log.session.session_id in NO_SESSION else split_uses(log)
    stored = {use.number: use for use in log.uses}
    starts = []
    for use in log.uses:
        days.subtract(use)
    for number, rows in enumerate(stretches, 1):
        settle_findings(log, rows)
        following = stretches[number][0].ts if number < len(stretches) else None
        values = _describe(log, rows, following)
        if use_now := stored.pop(number, None):
            starts += [use_now.started_at, values["started_at"]] if _is_news(use_now, values) else []
            log.set(use_now, **values)
        else:
            use_now = Use(project_id=log.session.project_id, session_id=rows[0].session_id, number=number, **values)
            log.changed[id(use_now)] = use_now
            starts.append(use_now.started_at)
        days.add(use_now)
        days.names.update((row.agent, row.source) for row in rows)
    log.removed.extend(stored.values())
    return starts + [use.started_at for use in stored.values()]


def split_uses(log: SessionLog) -> list[list[Evidence]]:
    """A run after four hours without one begins a new use. A correction joins the use that it is about."""
    ordered = sorted(log.rows, key=lambda row: (row.ts, row.seq))
    stretches: list[list[Evidence]] = []
    for row in ordered:
        if row.event in RUN_EVENTS:
            if not stretches or row.ts - stretches[-1][-1].ts >= SILENCE:
                stretches.append([])
            stretches[-1].append(row)
    corrections = [row for row in ordered if row.event == Event.CORRECTION]
    if not stretches:
        return [corrections] if corrections else []
    if corrections:
        _place_corrections(log, stretches, corrections)
    return stretches


def tallies_before(log: SessionLog, number: int, cutoff: datetime) -> Tallies:
    """A use's tallies without the runs after `cutoff`, or the corrections that followed them."""
    rows = split_uses(log)[number - 1]
    first_later = min((row.ts for row in rows if row.event in RUN_EVENTS and row.ts > cutoff), default=None)
    earlier = [row for row in rows if first_later is None or row.ts < first_later]
    kept = {finding.pk for row in earlier for finding in log.findings(row)}
    marks = [row for row in rows if first_later and row.ts >= first_later and row.context.get("finding") in kept]
    return tally(log, earlier + marks)


def _is_news(use: Use, values: dict[str, Any]) -> bool:
    """That a use which had ended has ended again is none."""
    changed = {name for name, value in values.items() if getattr(use, name) != value}
    is_over = max(use.settles_at, values["settles_at"]) <= timezone.now()
    return bool(changed - {"settles_at"} if is_over else changed)


def _place_corrections(log: SessionLog, stretches: list[list[Evidence]], corrections: list[Evidence]) -> None:
    starts = [rows[0].ts for rows in stretches]
    agents = [{row.agent for row in rows} for rows in stretches]
    home_of = {f.pk: index for index, rows in enumerate(stretches) for row in rows for f in log.findings(row) if f.pk}
    for row in corrections:
        latest = max(bisect_right(starts, row.ts) - 1, 0)
        ran_in = next((index for index in range(latest, -1, -1) if row.agent in agents[index]), latest)
        finding = row.context.get("finding")
        stretches[home_of.get(finding, ran_in) if isinstance(finding, int) else ran_in].append(row)


def _describe(log: SessionLog, rows: Sequence[Evidence], following: datetime | None) -> dict[str, Any]:
    runs = [row for row in rows if row.event in RUN_EVENTS] or rows[:1]
    ended = log.session.end_ts
    if ended is None or (ended < runs[-1].ts and runs[-1].event in RUN_EVENTS):
        ended = None
    exclusions = [set(row.context["excluded"]) for row in runs if isinstance(row.context.get("excluded"), list)]
    return {
        "started_at": runs[0].ts,
        "last_run_at": runs[-1].ts,
        "settles_at": min(at for at in (ended, following, max(row.ts for row in rows) + SILENCE) if at),
        "tallies": tally(log, rows),
        "agent_models": {row.agent: row.context["model"] for row in runs if row.context.get("model")},
        "excluded": sorted(set.intersection(*exclusions)) if exclusions else None,
    }
