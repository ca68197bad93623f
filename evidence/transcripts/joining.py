"""Joins the two accounts of a run: the agent's own transcript, and the call that the main thread made."""

from collections import defaultdict

from evidence.transcripts.runs import Run
from evidence.transcripts.usage import summed

# A call is written before the agent's first line, but by another writer.
CLOCK_SLACK_SECONDS = 2
# What a call tells of its run, where the run's own transcript does not.
_ASKED = ("tool_use_id", "agent_type", "description", "prompt", "skill", "is_teammate")
_ANSWERED = ("model", "usage", "messages", "ended")


def joined_runs(agents: list[list[Run]], started: list[Run], asked: list[Run]) -> list[Run]:
    """Each turn of each agent with the call that began it, and then the runs whose own transcripts are gone."""
    calls, runs = _Calls([*started, *asked]), []
    for first, *later in sorted(filter(None, agents), key=lambda turns: _start_of(turns[0])):
        calls.join(first, calls.that_may_begin(first))
        for number, turn in enumerate(later, 2):
            turn.agent_type, turn.description = first.agent_type, first.description
            calls.join(turn, [call for call in calls.by_agent[turn.run_id] if call.is_resumed])
            if not (first.tool_use_id and turn.tool_use_id):
                turn.run_id = f"{turn.run_id}#{number}"  # or its id would pass for the first run's
        runs += [first, *later]
    left = [call for call in started if call not in calls.taken]
    for call in left:
        call.unfinished = call.unfinished or not call.has_reported
    return _explained(runs) + left


class _Calls:
    """Each goes to at most one run: by its agent's id, else by its own, else by its prompt."""

    def __init__(self, calls: list[Run]) -> None:
        self.taken: set[Run] = set()
        self.by_agent: dict[str, list[Run]] = defaultdict(list)
        self._by_id: dict[str, list[Run]] = defaultdict(list)
        self._by_prompt: dict[str, list[Run]] = defaultdict(list)
        for call in sorted(dict.fromkeys(calls), key=_start_of):
            self._by_id[call.tool_use_id].append(call)
            if call.run_id:
                self.by_agent[call.run_id].append(call)
            else:
                self._by_prompt[call.prompt].append(call)

    def that_may_begin(self, run: Run) -> list[Run]:
        if calls := [call for call in self.by_agent[run.run_id] if not call.is_resumed]:
            return calls
        if not run.tool_use_id:
            return self._by_prompt[run.prompt]
        same_id = self._by_id[run.tool_use_id]
        return [call for call in same_id if not call.run_id or len(same_id) == 1]

    def join(self, run: Run, calls: list[Run]) -> None:
        """With the last of these that was made before the run began, else with the first."""
        if free := [call for call in calls if call not in self.taken]:
            before = [call for call in free if _start_of(call) <= _start_of(run) + CLOCK_SLACK_SECONDS]
            call = before[-1] if before else free[0]
            self.taken.add(call)
            _fill_gaps(run, call)


def _fill_gaps(run: Run, call: Run) -> None:
    """The agent's own account holds, since a hook may have rewritten the call."""
    for name in _ASKED + _ANSWERED:
        setattr(run, name, getattr(run, name) or getattr(call, name))
    run.nickname, run.has_returned = call.nickname or run.nickname, call.has_returned
    if call.unfinished:
        # Some versions of the client fail a run after its final message. Text beside a tool call is no such message.
        run.unfinished |= run.endings[-1:] == [run.aside]
    elif call.endings:
        is_repeated = run.aside and call.endings[-1][1].strip() in run.aside[1]
        run.unfinished = False
        if not run.endings and not is_repeated:
            run.endings = call.endings
    elif run.is_teammate and run.messages:
        run.unfinished = False


def _start_of(run: Run) -> float:
    return run.started or 0


def _explained(runs: list[Run]) -> list[Run]:
    """Leaves out the runs that no call or meta file explains, such as a compaction's.

    Older clients begin such a file whenever a teammate wakes. If it sends a message, it is added to the sender's run.
    """
    explained = [run for run in runs if run.agent_type]
    teammates: dict[str, Run] = {}
    for run in sorted(runs, key=_start_of):
        if run.agent_type and run.is_teammate:
            teammates[run.nickname] = run
        elif not run.agent_type and run.nickname and (teammate := teammates.get(run.nickname)):
            teammate.usage = summed([teammate.usage, run.usage])
            teammate.ended = run.ended or teammate.ended
            teammate.messages = [*teammate.messages, *run.messages]
            teammate.unfinished = teammate.unfinished and not teammate.messages
    return explained
