"""What the main thread saw of its subagents: the calls that started or resumed them, and what came back."""

import re
from collections.abc import Collection
from dataclasses import replace

from evidence.agents import AGENT_TOOLS, DEFAULT_AGENT
from evidence.transcripts import frames
from evidence.transcripts.lines import Line, blocks_of, mark_of_call, time_of
from evidence.transcripts.runs import Run
from evidence.transcripts.tail import context_tokens, text_of
from evidence.transcripts.turns import KEPT_MESSAGES
from evidence.transcripts.usage import Spending
from evidence.wire.records import digest
from signals.base.fastjson import as_dict, as_text

# How a result begins when the subagent had started and then failed. Denials and unknown types read otherwise.
FAILED_AFTER_START = "Agent terminated early"
OUTPUT_TOOLS = ("TaskOutput", "AgentOutputTool")
LAUNCHED = ("async_launched", "remote_launched", "teammate_spawned")
STANDS_FOR = "standsFor"  # in a call that we laid out from an event: the id of its subagent
STOP_LINE = "subagent-stop"  # our own kind of line, which stands for a SubagentStop event
CALLED_TOOLS = (*AGENT_TOOLS, *OUTPUT_TOOLS, "Skill", "SendMessage")

_CALL = re.compile(mark_of_call(*CALLED_TOOLS))
_TOLD_BY_AN_AGENT = re.compile(f"{frames.NOTIFICATION}|{frames.TEAMMATE_MESSAGE}".encode())
_ANSWERED_CALL = re.compile(rb'"tool_use_id": ?"([^"]*)"')
_PROGRESS_OF = re.compile(rb'"agentId": ?"([^"]*)"')
_AGENT_ID = re.compile(r"^agentId: (\S+)", re.MULTILINE)


class CallReader:
    """Ids do not tell calls apart by themselves: some gateways number them anew in each reply."""

    def __init__(self, with_files: Collection[str]) -> None:
        """`with_files` are the agents whose own transcripts are there."""
        self.asked: list[Run] = []  # every Agent call
        self.started: list[Run] = []  # the calls of any tool that are known to have started a run
        self._with_files = with_files
        self._seen: set[str] = set()  # a digest of each call
        self._awaited: dict[str, list[tuple[Line, Run]]] = {}  # by its id, a call's block and its run
        self._by_id: dict[str, Run] = {}  # the latest Agent call or started run with that id
        self._latest: dict[str, Run] = {}  # each agent's latest run, by its id and by its nickname
        self._progress: dict[Run, Spending] = {}

    def awaits(self, raw: bytes) -> bool:
        """Of a tool's result. Most are of other tools, and are never parsed."""
        if not self._awaited:
            return False
        return any(call_id.decode(errors="replace") in self._awaited for call_id in _ANSWERED_CALL.findall(raw))

    def wants(self, raw: bytes, may_call: bool) -> bool:
        """Of any other line."""
        if self._by_id and b'"agent_progress"' in raw:
            agent = _PROGRESS_OF.search(raw)
            return not agent or agent[1].decode(errors="replace") not in self._with_files
        if may_call and _CALL.search(raw):
            return True
        return self.awaits(raw) or bool(self._latest and _TOLD_BY_AN_AGENT.search(raw))

    def take(self, line: Line) -> None:
        kind, at = line.get("type"), time_of(line)
        if at is None:
            return
        if kind == STOP_LINE:
            self._take_stop(line, at)
        elif kind == "progress":
            self._take_progress(line)
        elif kind == "queue-operation":
            self._take_text(as_text(line.get("content")), at)
        elif kind == "attachment":
            self._take_text(text_of(as_dict(line.get("attachment")).get("prompt")), at)
        for block in blocks_of(line):
            if kind == "assistant" and block.get("type") == "tool_use":
                self._take_call(block, line)
            elif kind == "user" and block.get("type") == "text":
                self._take_text(as_text(block.get("text")), at)
            elif kind == "user" and (call_id := as_text(block.get("tool_use_id"))) in self._awaited:
                asked, call = self._awaited[call_id].pop(0)
                if not self._awaited[call_id]:
                    del self._awaited[call_id]
                self._take_result(asked, call, block, as_dict(line.get("toolUseResult")), at)

    def _take_call(self, block: Line, line: Line) -> None:
        name, call_id, given = block.get("name"), as_text(block.get("id")), as_dict(block.get("input"))
        if not call_id or name not in CALLED_TOOLS or self._is_known(call_id, line, given):
            return
        call = Run(tool_use_id=call_id, skill=as_text(line.get("attributionSkill")))
        call.begin_at(line)
        if name in AGENT_TOOLS:
            call.agent_type = as_text(given.get("subagent_type")).strip() or DEFAULT_AGENT
            call.description, call.prompt = as_text(given.get("description")), as_text(given.get("prompt")).strip()
            call.nickname = as_text(given.get("name"))
            if agent_id := as_text(given.get("resume")):
                call.resume(self._latest.get(agent_id) or replace(call, run_id=agent_id), follow_up=call.prompt)
            self.asked.append(call)
            self._by_id[call_id] = call
        self._awaited.setdefault(call_id, []).append((block, call))

    def _is_known(self, call_id: str, line: Line, given: Line) -> bool:
        """The client may write a line again, and a hook's line may stand in for one that is there after all."""
        if STANDS_FOR in line and (known := self._by_id.get(call_id)):
            return line[STANDS_FOR] in self._latest or not (known.run_id and line[STANDS_FOR])
        mark = digest(call_id, line.get("uuid") or line["timestamp"], given)
        is_known = mark in self._seen
        self._seen.add(mark)
        return is_known

    def _take_progress(self, line: Line) -> None:
        """Older clients copy a subagent's tool calls into the main transcript, each with its usage."""
        call = self._by_id.get(as_text(line.get("parentToolUseID")))
        reply = as_dict(as_dict(line.get("data")).get("message"))
        if call and reply.get("type") == "assistant":
            spending = self._progress.setdefault(call, Spending())
            spending.replies.note_result()
            spending.count(reply)

    def _take_result(self, asked: Line, call: Run, block: Line, result: Line, at: float) -> None:
        name, given = asked["name"], as_dict(asked.get("input"))
        if name in AGENT_TOOLS:
            self._take_agent_result(call, block, result, at)
        elif block.get("is_error"):
            return
        elif name in OUTPUT_TOOLS:
            self._take_output(as_text(given.get("task_id")), text_of(block.get("content")), result, at)
        elif name == "Skill" and result.get("status") == "forked":
            call.agent_type, call.run_id = DEFAULT_AGENT, as_text(result.get("agentId"))
            call.skill = as_text(result.get("commandName")) or as_text(given.get("skill"))
            self._start(call)
            if not result.get("background"):
                _end(call, as_text(result.get("result")), at, is_cut_short=False)
        elif name == "SendMessage" and (earlier := self._resumed_by(given, result)):
            call.resume(earlier, follow_up=as_text(given.get("message")))
            self._start(call)

    def _take_agent_result(self, call: Run, block: Line, result: Line, at: float) -> None:
        text = text_of(block.get("content"))
        if block.get("is_error"):
            if FAILED_AFTER_START in text[:200] or text.startswith(frames.INTERRUPTION):
                self._start(call)
                _end(call, "", at, is_cut_short=True)
            return
        call.run_id = as_text(result.get("agentId")) or call.run_id
        if not result and not call.run_id and (named := _AGENT_ID.findall(text)):
            call.run_id = named[-1]
        call.agent_type = as_text(result.get("agentType")) or call.agent_type
        call.model = as_text(result.get("resolvedModel"))
        call.is_teammate = result.get("status") == "teammate_spawned"
        call.nickname = as_text(result.get("name")) or call.nickname
        self._start(call)
        if result.get("status") not in LAUNCHED and not text.startswith("Async agent launched"):
            report = frames.report_in(result.get("content") or block.get("content"))
            _end(call, report, at, is_cut_short="turnLimit" in result or frames.tells_of_turn_limit(text))
            self._take_spend(call, result)

    def _take_spend(self, call: Run, result: Line) -> None:
        """A result has the usage of the last request alone, so it takes progress lines to know of any others."""
        spending = self._progress.pop(call, None)
        if spending is None and result.get("totalToolUseCount") != 0:
            return
        spending = spending or Spending()
        last = spending.replies.last
        call.model = call.model or spending.model
        is_copied = last.get("context") == context_tokens(result.get("usage"))
        reply = {"id": last["id"] if is_copied else call.tool_use_id, "model": call.model, "usage": result.get("usage")}
        spending.count({"message": reply})
        call.usage = spending.usage()

    def _resumed_by(self, given: Line, result: Line) -> Run | None:
        """A message to an agent that is still at work only steers it."""
        if agent_id := as_text(result.get("resumedAgentId")):
            earlier = self._latest.get(agent_id, Run(run_id=agent_id))
        elif "resumed" in as_text(result.get("message")) and as_text(given.get("to")) in self._latest:
            earlier = self._latest[given["to"]]
        else:
            return None
        return None if earlier.is_teammate else earlier

    def _take_output(self, task_id: str, text: str, result: Line, at: float) -> None:
        task = as_dict(result.get("task"))
        status = as_text(task.get("status")) or frames.tagged(text, "status")
        if task_id in self._latest and status in ("completed", "failed", "killed"):
            report = as_text(task.get("result")) or as_text(task.get("output")) or frames.tagged(text, "output")
            is_cut_short = status != "completed" or frames.tells_of_turn_limit(report)
            _end(self._latest[task_id], frames.report_in(report), at, is_cut_short=is_cut_short)

    def _take_stop(self, line: Line, at: float) -> None:
        """With no call, nothing says when the run began."""
        run_id = as_text(line.get("agentId"))
        if run_id not in self._latest and (agent_type := as_text(line.get("agentType"))):
            self._start(Run(run_id=run_id, agent_type=agent_type, folder=as_text(line.get("cwd"))))
        if run_id in self._latest and not self._latest[run_id].unfinished:
            _end(self._latest[run_id], as_text(line.get("report")), at, is_cut_short=False)

    def _take_text(self, text: str, at: float) -> None:
        for run_id, call_id, report, is_cut_short in frames.notifications(text):
            call = self._by_id.get(call_id)
            if call is None or (run_id in self._latest and call.run_id != run_id):
                call = self._latest.get(run_id)
            if call:
                _end(call, report, at, is_cut_short=is_cut_short)
        for sender, message in frames.teammate_messages(text):
            call = self._latest.get(sender)
            is_protocol = message.startswith('{"type"')
            if call and not is_protocol and len(call.messages) < KEPT_MESSAGES:
                call.messages.append((at, message))
                call.ended = at

    def _start(self, call: Run) -> None:
        self.started.append(call)
        if call.tool_use_id:
            self._by_id[call.tool_use_id] = call
        for name in filter(None, (call.run_id, call.nickname)):
            self._latest[name] = call


def _end(call: Run, report: str, at: float, *, is_cut_short: bool) -> None:
    """The client tells of one end up to three times."""
    if any(text == report for _, text in call.endings):
        return
    call.ended, call.has_returned = call.ended or at, True
    if report and not is_cut_short:
        call.endings = [*call.endings, (at, report)]
    call.unfinished = is_cut_short and not call.endings
