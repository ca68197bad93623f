"""Joins the two accounts of a run: the agent's own transcript, and the call that the main thread made."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from evidence.transcripts.runs import Run
from evidence.transcripts.usage import summed

# A call is written before the agent's first line, but by another writer.
CLOCK_SLACK_SECONDS = 2


def joined(own: Run, call: Run) -> Run:
    """The agent's own account holds, and the call fills its gaps. A hook may have rewritten the call."""
    run = replace(
        own,
        tool_use_id=own.tool_use_id or call.tool_use_id,
        agent_type=own.agent_type or call.agent_type,
        description=own.description or call.description,
        prompt=own.prompt or call.prompt,
        model=own.model or call.model,
        usage=own.usage or call.usage,
        skill=own.skill or call.skill,
        nickname=call.nickname or own.nickname,
        is_teammate=own.is_teammate or call.is_teammate,
        messages=own.messages or call.messages,
        ended=own.ended or call.ended,
        has_returned=call.has_returned,
    )
    if call.unfinished:
        # Some versions of the client fail a run after its final message. Text beside a tool call is no such message.
        has_only_an_aside = own.endings[-1:] == [own.aside]
        run.unfinished = own.unfinished or has_only_an_aside
    elif call.endings:
        run.unfinished = False
        if not own.endings and not _is_repeated(call.endings[-1][1], own):
            run.endings = call.endings
    elif run.is_teammate and run.messages:
        run.unfinished = False
    return run


def _is_repeated(text: str, run: Run) -> bool:
    """Whether the run's own transcript has this text already."""
    said = [*run.endings, run.aside] if run.aside else run.endings
    return any(text.strip() in known for _, known in said)


class Pairing:
    """Gives each of a session's calls to at most one run: by its agent's id, else by its own, else by its prompt."""

    def __init__(self, started: list[Run], asked: list[Run]) -> None:
        self._started = started
        self._free = {*started, *asked}
        self._by_id: dict[str, list[Run]] = defaultdict(list)
        self._by_agent: dict[str, list[Run]] = defaultdict(list)
        self._by_prompt: dict[str, list[Run]] = defaultdict(list)
        for call in sorted(dict.fromkeys(started + asked), key=lambda call: call.started or 0):
            self._by_id[call.tool_use_id].append(call)
            if call.run_id:
                self._by_agent[call.run_id].append(call)
            else:
                self._by_prompt[call.prompt].append(call)

    def runs_of_agent(self, turns: list[Run]) -> Iterator[Run]:
        """Each turn of one agent, joined with the call that began it, where that is found."""
        first, *later = turns
        if call := self._first_call(first):
            first = joined(first, call)
        yield first
        for number, turn in enumerate(later, 2):
            turn = replace(turn, agent_type=first.agent_type, description=first.description)
            if call := self._resuming_call(turn):
                turn = joined(turn, call)
            if not (first.tool_use_id and turn.tool_use_id):
                turn.run_id = f"{turn.run_id}#{number}"  # or its id would pass for the first run's
            yield turn

    def calls_left(self) -> Iterator[Run]:
        """Runs whose own transcript is gone."""
        for call in self._started:
            if call in self._free:
                yield replace(call, unfinished=call.unfinished or not call.has_reported)

    def _first_call(self, run: Run) -> Run | None:
        calls = [call for call in self._by_agent[run.run_id] if not call.is_resumed]
        if not calls and run.tool_use_id:
            same_id = self._by_id[run.tool_use_id]
            calls = [call for call in same_id if not call.run_id or len(same_id) == 1]
        return self._take_nearest(calls if calls or run.tool_use_id else self._by_prompt[run.prompt], run)

    def _resuming_call(self, run: Run) -> Run | None:
        return self._take_nearest([call for call in self._by_agent[run.run_id] if call.is_resumed], run)

    def _take_nearest(self, calls: list[Run], run: Run) -> Run | None:
        """The last call made before the run began, else the first."""
        free = [call for call in calls if call in self._free]
        if not free:
            return None
        before = [call for call in free if (call.started or 0) <= (run.started or 0) + CLOCK_SLACK_SECONDS]
        call = before[-1] if before else free[0]
        self._free.remove(call)
        return call


def explained_runs(runs: list[Run]) -> list[Run]:
    """Leaves out the runs that no call or meta file explains, such as a compaction's.

    Older clients begin such a file whenever a teammate wakes. If it sends a message, it is added to the sender's run.
    """
    explained = [run for run in runs if run.agent_type]
    teammates: dict[str, Run] = {}
    for run in sorted(runs, key=lambda run: run.started or 0):
        if run.agent_type and run.is_teammate:
            teammates[run.nickname] = run
        elif not run.agent_type and run.nickname and (teammate := teammates.get(run.nickname)):
            teammate.usage = summed([teammate.usage, run.usage])
            teammate.ended = run.ended or teammate.ended
            teammate.messages = [*teammate.messages, *run.messages]
            teammate.unfinished = teammate.unfinished and not teammate.messages
    return explained
