"""Cuts a session's runs into uses, and works out all else that follows from its log."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from evidence.agents import agent_key
from evidence.db.bulk import new_row
from evidence.models import Event, Evidence, Job, Run, Use
from evidence.session_ids import NO_SESSION
from evidence.totals.agent_days import DayChanges
from evidence.totals.findings import settle_review, standing_marks
from evidence.totals.reviews import group_reviews, store_reviews
from evidence.totals.runs import describe_run
from evidence.totals.session_log import SessionLog
from evidence.totals.tallies import Tallies, Tally

SILENCE = timedelta(hours=4)
RUN_EVENTS = frozenset({Event.DISPATCH.value, Event.VERDICT.value})


class Stretch(NamedTuple):
    """What one use holds, each in the order of time."""

    runs: list[Run]
    corrections: list[Evidence]

    @property
    def start(self) -> datetime:
        return self.runs[0].started_at if self.runs else self.corrections[0].ts


def rebuild_uses(log: SessionLog, days: DayChanges) -> list[datetime]:
    """Returns when each use that changed begins, and began before."""
    settle_session(log)
    stretches = [] if log.session.session_id in NO_SESSION else split_stretches(log)
    stored = {use.number: use for use in log.uses}
    starts = []
    for use in log.uses:
        days.subtract(use)
    for number, stretch in enumerate(stretches, 1):
        following = stretches[number].start if number < len(stretches) else None
        values = _describe(log, stretch, following)
        if use_now := stored.pop(number, None):
            starts += [use_now.started_at, values["started_at"]] if _is_news(use_now, values) else []
            log.set(use_now, **values)
        else:
            use_now = new_row(
                Use, project_id=log.session.project_id, session_id=log.session.session_id, number=number, **values
            )
            log.touch(use_now)
            starts.append(use_now.started_at)
        days.add(use_now)
    log.removed.extend(stored.values())
    return starts + [use.started_at for use in stored.values()]


def settle_session(log: SessionLog) -> None:
    """Bring its runs, reviews and findings up to date with its log."""
    for run in log.runs:
        describe_run(log, run)
    groups = [group for runs in _split_runs(log) for group in group_reviews(runs)]
    store_reviews(log, groups)
    marks = standing_marks(log)
    for group in groups:
        settle_review(log, group, marks)
    _address_corrections(log)
    log.set(log.session, is_stale=False)


def split_stretches(log: SessionLog) -> list[Stretch]:
    """A run after four hours without one begins a new use. A correction joins the use that it is about."""
    stretches = [Stretch(runs, []) for runs in _split_runs(log)]
    corrections = sorted((row for row in log.rows if row.event == Event.CORRECTION), key=lambda row: (row.ts, row.key))
    if not stretches:
        return [Stretch([], corrections)] if corrections else []
    if corrections:
        _place_corrections(log, stretches, corrections)
    return stretches


def tallies_before(log: SessionLog, number: int, cutoff: datetime) -> Tallies:
    """A use's tallies without the runs after `cutoff`, or the corrections that followed them."""
    runs, corrections = split_stretches(log)[number - 1]
    earlier = [run for run in runs if run.started_at <= cutoff]
    if later := runs[len(earlier) :]:
        kept = {finding.pk for run in earlier for finding in log.findings(run.verdict)}
        corrections = [row for row in corrections if row.ts < later[0].started_at or row.context.get("finding") in kept]
    return Tally(log, earlier, corrections).by_reviewer()


def _split_runs(log: SessionLog) -> list[list[Run]]:
    stretches: list[list[Run]] = []
    # Ties go by what the runs are and not by when we heard of them, so that the order of records changes nothing.
    for run in sorted(log.runs, key=lambda run: (run.started_at, run.job != Job.REVIEW, run.first_row.key)):
        if not stretches or run.started_at - stretches[-1][-1].started_at >= SILENCE:
            stretches.append([])
        stretches[-1].append(run)
    return stretches


def _address_corrections(log: SessionLog) -> None:
    """A correction follows its finding, or the one reviewer that now stands for the agent that it named."""
    corrections = [row for row in log.rows if row.event == Event.CORRECTION]
    if not corrections:
        return
    authors = {finding.pk: run.agent for run in log.runs for finding in log.findings(run.verdict) if finding.pk}
    successors = {}
    for source in {row.source for row in corrections}:
        reviewers = {run.agent for run in log.runs_of(source) if run.job == Job.REVIEW}
        successors[source] = reviewers.pop() if len(reviewers) == 1 else agent_key(log.naming.renamed(source))
    for row in corrections:
        log.set(row, agent=authors.get(row.context.get("finding"), successors[row.source]))


def _is_news(use: Use, values: dict[str, Any]) -> bool:
    """That a use which had ended has ended again is none."""
    changed = {name for name, value in values.items() if getattr(use, name) != value}
    is_over = max(use.settles_at, values["settles_at"]) <= timezone.now()
    return bool(changed - {"settles_at"} if is_over else changed)


def _place_corrections(log: SessionLog, stretches: list[Stretch], corrections: list[Evidence]) -> None:
    starts = [stretch.start for stretch in stretches]
    agents = [{run.agent for run in stretch.runs} for stretch in stretches]
    home_of = {}
    for index, stretch in enumerate(stretches):
        home_of.update({f.pk: index for run in stretch.runs for f in log.findings(run.verdict) if f.pk})
    for row in corrections:
        latest = max(bisect_right(starts, row.ts) - 1, 0)
        ran_in = next((index for index in range(latest, -1, -1) if row.agent in agents[index]), latest)
        stretches[home_of.get(row.context.get("finding"), ran_in)].corrections.append(row)


def _describe(log: SessionLog, stretch: Stretch, following: datetime | None) -> dict[str, Any]:
    runs, corrections = stretch
    last_run_at = runs[-1].started_at if runs else stretch.start
    ended = log.session.end_ts
    if ended and runs and ended < last_run_at:
        ended = None  # the session was resumed
    silent_at = max([last_run_at, *(row.ts for row in corrections)]) + SILENCE
    tally, reviews = Tally(log, runs, corrections), [run for run in runs if run.job == Job.REVIEW]
    versions: dict[str, list[list[str]]] = defaultdict(list)
    for run in reviews:
        if [run.model, run.prompt_version] not in versions[run.agent]:
            versions[run.agent].append([run.model, run.prompt_version])
    return {
        "source": log.session.source,
        "started_at": stretch.start,
        "last_run_at": last_run_at,
        "settles_at": min(at for at in (ended, following, silent_at) if at),
        "tallies": tally.by_reviewer(),
        "parts": tally.parts(),
        "agent_models": {run.agent: run.model for run in reviews if run.model},
        "versions": dict(versions),
        "excluded": _in_force_throughout(runs, "excluded"),
        "adjusted": _in_force_throughout(runs, "adjusted"),
    }


def _in_force_throughout(runs: Sequence[Run], name: str) -> list[str] | None:
    known = [set(run.dispatch.context[name]) for run in runs if run.dispatch and name in run.dispatch.context]
    return sorted(set.intersection(*known)) if known else None
