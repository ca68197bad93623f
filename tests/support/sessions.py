"""Plays a session as the client would: it writes the transcripts, and sends the hook events in their real order.

The machine is a `Sandbox`, whose hooks are real processes, or the `laptop` fixture, whose clock can be moved.
"""

import json
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

from tests.support.paths import payload

NO_FINDINGS = "No findings."


def report(*severities):
    """A reviewer's final message, with one finding of each severity, such as 0 for P0."""
    lines = [
        f'- P{rank} | F{number} | "Code" | Fault {uuid.uuid4().hex} in file_{uuid.uuid4().hex[:8]}.py:{number}'
        for number, rank in enumerate(severities, 1)
    ]
    return "\n".join(["### Findings Index", *lines]) if lines else NO_FINDINGS


@dataclass
class Run:
    agent: str
    run_id: str
    tool_use_id: str
    model: str


class Session:
    """With `hooked` off it only writes the transcripts, as a session before `install` did."""

    def __init__(self, machine, session_id=None, *, env=None, folder=None, hooked=True, branch="main"):
        self.machine, self.id, self.hooked, self.branch = machine, session_id or str(uuid.uuid4()), hooked, branch
        self.folder = folder or machine.project
        self.env = {"CLAUDE_PROJECT_DIR": str(self.folder)} | (env or {})
        self.transcript = (
            machine.user_home / ".claude/projects" / str(self.folder).replace("/", "-") / f"{self.id}.jsonl"
        )

    def send(self, name, **changes):
        """One captured payload, made this session's. Returns the hook's answer."""
        own = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        return self.machine.hook(payload(name, **own | changes), self.env) if self.hooked else None

    def start(self):
        answer = self.send("session_start_startup_print")
        self._write(self.transcript, "user", {"role": "user", "content": "Review my change."})
        return answer

    def prompt(self):
        return self.send("user_prompt_submit")

    def is_denied(self, agent):
        answer = self.send("pre_tool_use_agent_background_plugin", tool_input={"subagent_type": agent})
        return bool(answer) and answer["hookSpecificOutput"]["permissionDecision"] == "deny"

    def launch(self, agent, prompt="Review the change.", model="claude-sonnet-5-6", description="Review"):
        run = Run(agent, "a" + uuid.uuid4().hex[:16], "toolu_" + uuid.uuid4().hex[:24], model)
        asked = {"subagent_type": agent, "description": description, "prompt": prompt}
        response = {"status": "async_launched", "agentId": run.run_id, "resolvedModel": model}
        call = {"type": "tool_use", "id": run.tool_use_id, "name": "Agent", "input": asked}
        result = {"type": "tool_result", "tool_use_id": run.tool_use_id, "content": "Launched."}
        self._write(self.transcript, "assistant", {"id": uuid.uuid4().hex, "content": [call]})
        self._write(self.transcript, "user", {"content": [result]}, toolUseResult=response)
        self._write(self.run_transcript(run), "user", {"content": prompt})
        meta = {"agentType": agent, "description": description, "toolUseId": run.tool_use_id, "model": model}
        self.run_transcript(run).with_suffix(".meta.json").write_text(json.dumps(meta))
        event = {"tool_input": asked, "tool_response": response, "tool_use_id": run.tool_use_id}
        self.send("post_tool_use_agent_background_plugin", **event)
        return run

    def finish(self, run, message=NO_FINDINGS, tokens=1000):
        reply = {"id": uuid.uuid4().hex, "model": run.model, "usage": {"output_tokens": tokens}}
        self._write(self.run_transcript(run), "assistant", reply | {"content": [{"type": "text", "text": message}]})
        self.stop(run, message)

    def stop(self, run, message):
        """The SubagentStop event alone, which the client may repeat."""
        event = {"agent_id": run.run_id, "agent_type": run.agent, "last_assistant_message": message}
        self.send("subagent_stop_background_plugin", agent_transcript_path=str(self.run_transcript(run)), **event)

    def review(self, messages):
        """The agents run side by side, and each ends with its message."""
        for run in [self.launch(agent) for agent in messages]:
            self.finish(run, messages[run.agent])

    def end(self):
        self._write(self.transcript, "cost-state")
        self.send("session_end_other_print")

    def play(self, messages):
        """A whole session with one review."""
        self.start()
        self.review(messages)
        self.end()
        return self

    def run_transcript(self, run):
        return self.transcript.with_suffix("") / "subagents" / f"agent-{run.run_id}.jsonl"

    def _write(self, path, kind, message=None, **more):
        stamp = datetime.fromtimestamp(time.time(), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        line = {"type": kind, "message": message, "timestamp": stamp, "cwd": str(self.folder), "gitBranch": self.branch}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(json.dumps(line | {"sessionId": self.id} | more) + "\n")
