"""Groups a session's runs into reviews, and finds the local review that came before a later one's findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db.models import Case, OuterRef, Subquery, When

from evidence.agents import agent_key
from evidence.models import Fate, Finding, Job, Project, Review, Run, Source, Use
from evidence.totals.sessions import LoadedSession

REVIEW_PAUSE = timedelta(minutes=30)
# Calls made in one reply start within this time of each other, and a quick one may be over before the next begins.
ONE_REPLY = timedelta(seconds=5)
UNKNOWN_END = timedelta(minutes=1)  # how long a run is taken to last at least
SAME_WORK = timedelta(days=30)  # after that, a branch's name may stand for other work
_NO_BRANCH = ("", "HEAD")
_LATER = (Source.CI, Source.PR)


def group_reviews(runs: Sequence[Run]) -> list[list[Run]]:
    """`runs` are in the order of their starts. Checks join the review before them, and other runs are in none.

    The next review begins after a pause, on another branch or folder, or when a reviewer that has finished runs again.
    """
    groups: list[_Group] = []
    for run in runs:
        if run.job == Job.OTHER:
            continue
        if groups and (run.source == Source.PR or groups[-1].takes(run)):
            groups[-1].add(run)
        elif run.job == Job.REVIEW:
            groups.append(_Group(run))
    return [group.runs for group in groups]


def store_reviews(session: LoadedSession, groups: Sequence[Sequence[Run]]) -> None:
    """A review keeps its id through the earliest of its runs that had one."""
    free = {review.pk: review for review in session.reviews}
    session.reviews, review_of = [], {}
    for runs in groups:
        review = next((free.pop(run.review_id) for run in runs if run.review_id in free), None)
        review = review or Review(**session.place)
        review.started_at, review.ended_at = runs[0].started_at, max(run.last_seen for run in runs)
        review.source = session.row.source
        for name in ("description", "branch", "folder"):
            setattr(review, name, next(filter(None, (getattr(run, name) for run in runs)), ""))
        session.reviews.append(review)
        review_of.update({id(run): review for run in runs})
    for run in session.runs:
        run.review = review_of.get(id(run))


def link_caught_later(project: Project, changed: Iterable[Run]) -> None:
    """Gives a bot's or CI's fixed findings the last local review of their branch, whichever was stored first."""
    if not Use.objects.filter(project=project, source__in=_LATER).exists():
        return
    starts = defaultdict(list)
    for run in changed:
        if run.branch not in _NO_BRANCH:
            starts[run.branch].append(run.started_at)
    for branch, times in starts.items():
        runs = Run.objects.filter(project=project, branch=branch)
        later = runs.filter(source__in=_LATER, started_at__range=(min(times), max(times) + SAME_WORK))
        if not later.exists():
            continue
        local = runs.filter(source=Source.LOCAL, job=Job.REVIEW, unfinished=False).order_by("-started_at")
        before = local.filter(started_at__lt=OuterRef("ts"), started_at__gte=OuterRef("ts") - SAME_WORK)
        missed_by = Case(When(fate=Fate.FIXED, then=Subquery(before.values("review")[:1])))
        Finding.objects.filter(run__in=later).update(missed_by=missed_by)


class _Group:
    def __init__(self, first: Run) -> None:
        self.runs: list[Run] = []
        self.last_active = first.started_at
        self._latest: dict[str, Run] = {}
        self._busy_until: dict[str, datetime] = {}
        self.add(first)

    def add(self, run: Run) -> None:
        self.runs.append(run)
        self.last_active = max(self.last_active, run.last_seen)
        if run.job == Job.REVIEW:
            reviewer = agent_key(run.reviewer_before_renames)
            self._latest[reviewer] = run
            self._busy_until[reviewer] = max(run.last_seen, self._busy_until.get(reviewer, run.started_at))

    def takes(self, run: Run) -> bool:
        if run.started_at - self.last_active > REVIEW_PAUSE:
            return False
        if run.job == Job.CHECK:
            return True
        if run.started_at >= self.last_active and self._is_elsewhere(run):
            return False  # runs side by side may each have a worktree of their own
        reviewer = agent_key(run.reviewer_before_renames)
        before = self._latest.get(reviewer)
        if before is None or run.started_at < self._busy_until[reviewer]:
            return True
        together = ONE_REPLY if before.ended_at else UNKNOWN_END
        return run.started_at - before.started_at < together and run.description != before.description

    def _is_elsewhere(self, run: Run) -> bool:
        places = [(self.runs[0].branch, run.branch), (self.runs[0].folder, run.folder)]
        is_apart = run.started_at - self.runs[-1].started_at >= ONE_REPLY
        return is_apart and any(ours and theirs and ours != theirs for ours, theirs in places)
