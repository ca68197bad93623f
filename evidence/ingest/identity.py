"""Finds the stored run that a record tells of. Hooks, transcripts, files and the bash plugin may each tell of one."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from evidence.agents import agent_key
from evidence.ingest.accounts import absorb
from evidence.ingest.batch import Batch
from evidence.models import Event, Run
from evidence.totals.runs import BASH_PLUGIN, CALL, call_key, standing_result
from evidence.totals.sessions import LoadedSession
from evidence.totals.uses import SILENCE
from evidence.wire.fields import BadRecord, as_datetime
from evidence.wire.records import FatesRecord, RunIds, RunRecord, VerdictRecord

SAME_START = timedelta(seconds=5)
Ids = tuple[str, str]  # the call's and the subagent's


def ids_of(record: RunIds) -> Ids:
    """0.2 gives the call's key where it does not know the subagent."""
    ids = record.tool_use_id, record.run_id
    if record.run_id.startswith(CALL):
        ids = record.tool_use_id or record.run_id.removeprefix(CALL), ""
    if not any(ids):
        raise BadRecord("a run needs a tool_use_id or a run_id")
    return ids


def session_of_run(batch: Batch, record: RunRecord | VerdictRecord | FatesRecord) -> LoadedSession:
    """A forked session's transcript repeats the runs of the session that it came from, which keeps them."""
    session, ids = batch.session(record.session, as_datetime(record.at)), ids_of(record)
    originals = batch.runs_by_key[call_key(*ids)]
    if any(run.session_id == record.session for run in originals):
        return session
    original = next((run for run in originals if _is_copied_from(run, record)), None)
    return batch.session(original.session_id, original.started_at) if original else session


def known_run(session: LoadedSession, ids: Ids, at: datetime) -> Run | None:
    """For fates and readings, which tell too little to add one."""
    if run := _by_call(session, ids):
        return run
    if turns := _turns_without_call(session, ids[1]):
        return _nearest([run for run in turns if run.started_at <= at] or turns, at)
    return None if ids[0] else _turn_at(session, ids[1], at)


def run_for_request(session: LoadedSession, ids: Ids, told: Run) -> Run:
    """The run that an account of a request tells of, which is added if it is new."""
    run = _requested_run(session, ids, told) or _unclaimed_run(session, ids[1], told)
    run = run or session.add_run(told.started_at, *ids)
    session.identify(run, *ids)
    return run


def run_for_result(session: LoadedSession, ids: Ids, agent: str, at: datetime) -> Run:
    """Likewise for a result."""
    tool_use_id, run_id = ids
    if tool_use_id:
        turns = _turns_without_call(session, run_id)
        turns = [run for run in turns if len(turns) == 1 or not _is_other_turn(run, at, None)]
        run = _by_call(session, ids) or _nearest(turns, at)
    else:
        run = _turn_at(session, run_id, at) or _run_without_id(session, agent)
    if run and _is_second_report(run, agent):
        run_id, tool_use_id = run_id or run.run_id, ""
        run = next((other for other in session.turns[run_id] if other.goes_by(agent) and not other.request), None)
    run = run or session.add_run(at, tool_use_id, run_id)
    session.identify(run, tool_use_id, run_id)
    take_imported_result(session, run, agent)
    return run


def run_for_imported(session: LoadedSession, event: str, key: str, told: Run) -> Run:
    """The bash plugin's rows name no run. Each is one of ours, else the missing half of a run, else a new run."""
    ours, incomplete = [], []
    for run in session.runs:
        if run.imported.get(event, {}).get("key") == key:
            return run
        if event in run.imported or not run.goes_by(told.given_name):
            continue
        if run.request if event == Event.DISPATCH else run.results:
            ours.append(run)
        elif abs(run.started_at - told.started_at) < SILENCE:
            incomplete.append(run)
    return _nearest(ours or incomplete, told.started_at, told.description) or session.add_run(told.started_at)


def run_for_stored(session: LoadedSession, theirs: Run) -> Run:
    """For a run of another project, which may hold an account of one of ours."""
    ids = theirs.tool_use_id, theirs.run_id
    if any(ids) and theirs.request:
        return run_for_request(session, ids, theirs)
    if any(ids):
        return run_for_result(session, ids, theirs.given_name, theirs.started_at)
    if theirs.imported:
        event = min(theirs.imported)
        return run_for_imported(session, event, theirs.imported[event]["key"], theirs)
    folders = set(theirs.report_files.values())
    read = (run for run in session.runs_of(theirs.given_name) if folders.intersection(run.report_files.values()))
    return next(read, None) or session.add_run(theirs.started_at)


def take_imported_result(session: LoadedSession, run: Run, agent: str) -> None:
    """A result that the bash plugin has no request for may be this run's."""
    if not run.results:
        nameless = [other for other in session.turns[""] if not other.tool_use_id and not other.request]
        holders = [other for other in nameless if list(other.results) == [BASH_PLUGIN] and other.goes_by(agent)]
        if holder := _nearest(holders, run.started_at):
            _join(session, run, holder)


def _by_call(session: LoadedSession, ids: Ids) -> Run | None:
    """A gateway may repeat a call's id, so it joins nothing whose subagents differ."""
    tool_use_id, run_id = ids
    calls = session.calls[tool_use_id] if tool_use_id else []
    return next((run for run in calls if not run_id or run.run_id in ("", run_id)), None)


def _requested_run(session: LoadedSession, ids: Ids, told: Run) -> Run | None:
    """The subagent's id joins two accounts of a run, where one of them lacks the id of the call that started it."""
    at, ended = told.started_at, told.ended_at
    if not ids[0]:
        turn = _turn_at(session, ids[1], at)
        return None if turn is None or _is_other_turn(turn, at, ended) else turn
    by_call = _by_call(session, ids)
    if by_call and by_call.request and by_call.run_id:
        return by_call
    turns = [run for run in _turns_without_call(session, ids[1]) if not _is_other_turn(run, at, ended)]
    turn = _nearest([run for run in turns if run.request] or turns, at)
    if by_call and turn:
        _join(session, by_call, turn)
    return by_call or turn


def _unclaimed_run(session: LoadedSession, run_id: str, told: Run) -> Run | None:
    """One that is known only from the bash plugin or from its report, and so has no id in common with the account."""
    candidates = []
    for run in session.turns[""] if run_id else session.calls[""]:
        is_imported = not run.request["rank"] if run.request else list(run.results) == [BASH_PLUGIN]
        is_reported = not run.request and -SAME_START <= run.started_at - told.started_at < SILENCE
        names = told.given_name, told.subagent_type or told.given_name
        if not run.tool_use_id and (is_imported or is_reported) and any(map(run.goes_by, names)):
            candidates.append(run)
    return _nearest(candidates, told.started_at, told.description)


def _run_without_id(session: LoadedSession, agent: str) -> Run | None:
    """A call's result may lack the subagent's id. Its run then takes a result that has no run."""
    nameless = [run for run in session.turns[""] if run.tool_use_id and run.goes_by(agent)]
    return next((run for run in nameless if not run.results), nameless[-1] if nameless else None)


def _join(session: LoadedSession, kept: Run, other: Run) -> None:
    session.remove_run(other)
    session.identify(kept, other.tool_use_id, other.run_id)
    kept.dispatch, kept.verdict = kept.dispatch or other.dispatch, kept.verdict or other.verdict
    spare = [row for row in (other.dispatch, other.verdict) if row not in (kept.dispatch, kept.verdict)]
    session.log = [row for row in session.log if row not in spare]
    absorb(session, kept, other)


def _turns_without_call(session: LoadedSession, run_id: str) -> list[Run]:
    return [run for run in session.turns[run_id] if not run.tool_use_id] if run_id else []


def _turn_at(session: LoadedSession, run_id: str, at: datetime) -> Run | None:
    """The subagent's turn that began nearest to that time, or had begun by then."""
    turns = sorted(session.turns[run_id] if run_id else (), key=lambda run: run.started_at)
    turns = [run for run in turns if run.request] or turns
    begun = [run for run in turns if run.started_at <= at]
    if not begun:
        return turns[0] if turns else None
    starting = [run for run in turns if abs(run.started_at - at) < SAME_START and _is_over(begun[-1], at)]
    return _nearest(starting, at) or begun[-1]


def _is_other_turn(run: Run, started: datetime, ended: datetime | None) -> bool:
    """Two turns of one subagent cannot overlap."""
    return _is_over(run, started - SAME_START) or (ended is not None and ended + SAME_START < run.started_at)


def _is_over(run: Run, at: datetime) -> bool:
    if not run.request and (result := standing_result(run)):
        return as_datetime(result["written_at"]) < at
    return run.ended_at is not None and run.ended_at < at


def _nearest(runs: Iterable[Run], at: datetime, description: str = "") -> Run | None:
    """The one most likely to be meant: one with the same description, then the closest in time."""

    def distance(run: Run) -> tuple[bool, timedelta]:
        return bool(description) and run.description != description, abs(run.started_at - at)

    return min(runs, key=distance, default=None)


def _is_second_report(run: Run, agent: str) -> bool:
    """One generic subagent may stand in for two agents, and write a report for each."""
    result = standing_result(run)
    names = {agent_key(result["agent"] if result else agent), agent_key(agent)}
    return len(names) == 2 and all(name.startswith("fd-") for name in names)


def _is_copied_from(run: Run, record: RunRecord | VerdictRecord | FatesRecord) -> bool:
    run_id = ids_of(record)[1]
    if run.run_id and run_id and run.run_id != run_id:
        return False
    if isinstance(record, FatesRecord):
        return True
    # Only a run's own transcript gives its start. The call may come long before, if it waits for permission.
    has_tokens = isinstance(record, RunRecord) and (record.usage or record.tokens)
    leeway = SAME_START if has_tokens and run.usage else SILENCE
    names = record.agent, getattr(record, "subagent_type", "") or record.agent
    is_same_agent = any(map(run.goes_by, names)) or bool(run_id and run_id == run.run_id)
    return is_same_agent and abs(run.started_at - as_datetime(record.at)) < leeway
