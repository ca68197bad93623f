"""Groups a session's runs into reviews: the runs that looked at one change together."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta

from evidence.db.bulk import new_row
from evidence.models import Job, Review, Run
from evidence.totals.session_log import SessionLog

REVIEW_PAUSE = timedelta(minutes=30)
# Calls made in one reply start within this time of each other, and a quick one may be over before the next begins.
ONE_REPLY = timedelta(seconds=5)
UNKNOWN_END = timedelta(minutes=1)  # how long a run is taken to last at least


def group_reviews(runs: Sequence[Run]) -> list[list[Run]]:
    """`runs` are in the order of their starts. Checks join the review before them, and other runs are in none.

    The next review begins after a pause, on another branch or folder, or when a reviewer that has finished runs again.
    """
    groups: list[_Group] = []
    for run in runs:
        if run.job == Job.OTHER:
            continue
        if groups and groups[-1].takes(run):
            groups[-1].add(run)
        elif run.job == Job.REVIEW:
            groups.append(_Group(run))
    return [group.runs for group in groups]


def store_reviews(log: SessionLog, groups: Sequence[Sequence[Run]]) -> None:
    """A review keeps its id through the earliest of its runs that had one."""
    free = {id(review): review for review in log.reviews}
    log.reviews, review_of = [], {}
    for runs in groups:
        review = next((free.pop(id(run.review)) for run in runs if id(run.review) in free), None)
        review = review or new_row(Review, project_id=log.session.project_id, session_id=log.session.session_id)
        log.set(
            review,
            started_at=runs[0].started_at,
            ended_at=max(map(_end, runs)),
            source=log.session.source,
            description=next((run.description for run in runs if run.description), ""),
            branch=next(filter(None, (_told(run, "branch") for run in runs)), ""),
            folder=next(filter(None, (_told(run, "folder") for run in runs)), ""),
        )
        log.reviews.append(review)
        review_of.update({id(run): review for run in runs})
    for run in log.runs:
        log.set(run, review=review_of.get(id(run)))
    for review in free.values():
        log.remove(review)


class _Group:
    def __init__(self, first: Run) -> None:
        self.runs: list[Run] = []
        self.last_active = first.started_at
        self._latest: dict[str, Run] = {}
        self._busy_until: dict[str, datetime] = {}
        self.add(first)

    def add(self, run: Run) -> None:
        self.runs.append(run)
        self.last_active = max(self.last_active, _end(run))
        if run.job == Job.REVIEW:
            self._latest[run.agent] = run
            self._busy_until[run.agent] = max(_end(run), self._busy_until.get(run.agent, run.started_at))

    def takes(self, run: Run) -> bool:
        if run.started_at - self.last_active > REVIEW_PAUSE:
            return False
        if run.job == Job.CHECK:
            return True
        if run.started_at >= self.last_active and self._is_elsewhere(run):
            return False  # runs side by side may each have a worktree of their own
        before = self._latest.get(run.agent)
        if before is None or run.started_at < self._busy_until[run.agent]:
            return True
        together = ONE_REPLY if before.ended_at else UNKNOWN_END
        return run.started_at - before.started_at < together and run.description != before.description

    def _is_elsewhere(self, run: Run) -> bool:
        places = [(_told(self.runs[0], name), _told(run, name)) for name in ("branch", "folder")]
        is_apart = run.started_at - self.runs[-1].started_at >= ONE_REPLY
        return is_apart and any(ours and theirs and ours != theirs for ours, theirs in places)


def _end(run: Run) -> datetime:
    return max(run.ended_at or run.started_at, run.started_at)


def _told(run: Run, name: str) -> str:
    return str(run.dispatch.context.get(name, "")) if run.dispatch else ""
