"""Works out all that follows from what was told of a session, down to the tallies of each stretch of it."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from evidence.agents import agent_key
from evidence.models import Event, Evidence, Job, Run, Source, Use
from evidence.roles import renamed
from evidence.session_ids import NO_SESSION
from evidence.totals.fates import Marks, settle_review
from evidence.totals.reviews import group_reviews, store_reviews
from evidence.totals.runs import Roles, count_findings, describe_run, write_log
from evidence.totals.sessions import LoadedSession
from evidence.totals.tallies import Tally
from evidence.wire.records import without_details

SILENCE = timedelta(hours=4)


class Stretch(NamedTuple):
    """What one use holds, each in the order of time."""

    runs: list[Run]
    corrections: list[Evidence]

    @property
    def start(self) -> datetime:
        return self.runs[0].started_at if self.runs else self.corrections[0].ts


def settle_session(session: LoadedSession, roles: Roles, *, keeps_details: bool) -> None:
    """Only the reviews that have changed, unless the session is stale."""
    if not keeps_details:
        _erase_details(session)
    sizes = Counter(run.review_id for run in session.runs)
    for run in session.runs:
        describe_run(run, session.row.source, roles)
    groups = [group for runs in _split_runs(session) for group in group_reviews(runs)]
    store_reviews(session, groups)
    marks, settled = Marks(session.log), []
    for runs in (*groups, *([run] for run in session.runs if run.review is None)):
        has_lost_runs = runs[0].review_id is not None and sizes[runs[0].review_id] != len(runs)
        if session.row.is_stale or has_lost_runs or any(map(session.has_changed, runs)):
            settle_review(session, runs, marks, keeps_details=keeps_details)
            settled += runs
    for run in settled:
        count_findings(run)
    write_log(session, settled)
    _address_corrections(session, roles)
    session.row.is_stale = False


def tally_session(session: LoadedSession) -> list[Use]:
    """Returns the uses that changed, as they were and as they are."""
    stretches = [] if session.row.session_id in NO_SESSION else split_stretches(session)
    stored = {use.number: use for use in session.uses}
    session.uses, changed = [], []
    for number, stretch in enumerate(stretches, 1):
        values = _describe(session, stretch, stretches[number].start if number < len(stretches) else None)
        use = stored.get(number)
        if use and not _is_news(use, values):
            stored.pop(number).settles_at = values["settles_at"]
        else:
            use = Use(pk=use.pk if use else None, **session.place, number=number, **values)
            changed.append(use)
        session.uses.append(use)
    return [*stored.values(), *changed]


def split_stretches(session: LoadedSession) -> list[Stretch]:
    """A run after four hours without one begins a new use. A correction joins the use that it is about."""
    stretches = [Stretch(runs, []) for runs in _split_runs(session)]
    corrections = sorted(_corrections(session), key=lambda row: (row.ts, row.key))
    if not stretches:
        return [Stretch([], corrections)] if corrections else []
    if corrections:
        _place_corrections(stretches, corrections)
    return stretches


def _erase_details(session: LoadedSession) -> None:
    session.row.early_records = list(map(without_details, session.row.early_records))
    for run in session.runs:
        run.results = {basis: without_details(result) for basis, result in run.results.items()}
        run.reading = run.reading and without_details(run.reading)
        run.seen_fates = list(map(without_details, run.seen_fates))


def _split_runs(session: LoadedSession) -> list[list[Run]]:
    stretches: list[list[Run]] = []
    # Ties go by what the runs are and not by when we heard of them, so that the order of records changes nothing.
    for run in sorted(session.runs, key=lambda r: (r.started_at, r.job != Job.REVIEW, r.tool_use_id, r.run_id, r.name)):
        is_after_silence = not stretches or run.started_at - stretches[-1][-1].started_at >= SILENCE
        if not stretches or (is_after_silence and run.source != Source.PR):
            stretches.append([])
        stretches[-1].append(run)
    return stretches


def _corrections(session: LoadedSession) -> list[Evidence]:
    return [row for row in session.log if row.event == Event.CORRECTION]


def _address_corrections(session: LoadedSession, roles: Roles) -> None:
    """A correction follows its finding, or the one reviewer that now stands for the agent that it named."""
    if not (corrections := _corrections(session)):
        return
    authors = {finding.pk: run.agent for run in session.runs for finding in run.listed_findings if finding.pk}
    successors = {}
    for source in {row.source for row in corrections}:
        reviewers = {run.agent for run in session.runs_of(source) if run.job == Job.REVIEW}
        successors[source] = reviewers.pop() if len(reviewers) == 1 else agent_key(renamed(source, roles))
    for row in corrections:
        row.agent = authors.get(row.context.get("finding"), successors[row.source])


def _is_news(use: Use, values: dict[str, Any]) -> bool:
    """That a use which had ended has ended again is none."""
    changed = {name for name, value in values.items() if getattr(use, name) != value}
    is_over = max(use.settles_at, values["settles_at"]) <= timezone.now()
    return bool(changed - {"settles_at"} if is_over else changed)


def _place_corrections(stretches: list[Stretch], corrections: list[Evidence]) -> None:
    starts = [stretch.start for stretch in stretches]
    agents = [{run.agent for run in stretch.runs} for stretch in stretches]
    home_of = {}
    for index, stretch in enumerate(stretches):
        home_of.update({finding.pk: index for run in stretch.runs for finding in run.listed_findings if finding.pk})
    for row in corrections:
        latest = max(bisect_right(starts, row.ts) - 1, 0)
        ran_in = next((index for index in range(latest, -1, -1) if row.agent in agents[index]), latest)
        stretches[home_of.get(row.context.get("finding"), ran_in)].corrections.append(row)


def _describe(session: LoadedSession, stretch: Stretch, following: datetime | None) -> dict[str, Any]:
    runs, corrections = stretch
    last_run_at = runs[-1].started_at if runs else stretch.start
    ended = session.row.end_ts
    if ended and runs and ended < last_run_at:
        ended = None  # the session was resumed
    silent_at = max([last_run_at, *(row.ts for row in corrections)]) + SILENCE
    tally, reviews = Tally(runs, corrections), [run for run in runs if run.job == Job.REVIEW]
    versions: dict[str, list[list[str]]] = defaultdict(list)
    for run in reviews:
        if [run.model, run.prompt_version] not in versions[run.agent]:
            versions[run.agent].append([run.model, run.prompt_version])
    return {
        "source": session.row.source,
        "started_at": stretch.start,
        "last_run_at": last_run_at,
        "settles_at": min(at for at in (ended, following, silent_at) if at),
        "tallies": tally.by_reviewer(),
        "parts": tally.parts(),
        "agent_models": {run.agent: run.model for run in reviews if run.model},
        "versions": dict(versions),
        "excluded": _in_force_throughout([run.excluded for run in runs]),
        "adjusted": _in_force_throughout([run.adjusted for run in runs]),
    }


def _in_force_throughout(lists: Sequence[list[str] | None]) -> list[str] | None:
    known = [set(agents) for agents in lists if agents is not None]
    return sorted(set.intersection(*known)) if known else None
