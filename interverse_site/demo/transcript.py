"""Writes a simulated session as Claude Code would have: its own transcript, and one for each subagent."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from evidence.wire.fields import Record


@dataclass(frozen=True)
class Task:
    """What a subagent was asked, and what it answered. One that was cut short has no answer."""

    subagent_type: str
    description: str
    prompt: str
    model: str
    usage: dict[str, int]
    answer: str | None
    definition: str = ""


@dataclass
class Transcript:
    rng: Random
    path: Path
    root: Path
    branch: str
    at: float  # the clock, which each step moves on
    lines: list[Record] = field(default_factory=list)

    def ask(self, text: str) -> None:
        self.at += self.rng.uniform(20, 90)
        self.lines.append(self._line("user", self.at, {"role": "user", "content": text}))

    def say(self, text: str) -> None:
        self.at += self.rng.uniform(5, 15)
        self.lines.append(self._reply(self.at, [{"type": "text", "text": text}], stop_reason="end_turn"))

    def edit(self, file: str, line: int, old: str, new: str) -> None:
        self.at += self.rng.uniform(5, 20)
        call, path = f"toolu_{self._name()}", str(self.root / file)
        given = {"file_path": path, "old_string": old, "new_string": new}
        patch = {"oldStart": line, "oldLines": 1, "newStart": line, "newLines": 1, "lines": [f"-{old}", f"+{new}"]}
        self.lines.append(self._reply(self.at, [{"type": "tool_use", "id": call, "name": "Edit", "input": given}]))
        result = {"filePath": path, "oldString": old, "newString": new, "structuredPatch": [patch]}
        self.lines.append(self._result(self.at + 1, call, "The file was updated.", result))

    def dispatch(self, tasks: list[Task]) -> None:
        """They run side by side."""
        start, results = self.at + self.rng.uniform(5, 15), []
        for place, task in enumerate(tasks):
            name, end = self._name(), start + self.rng.uniform(60, 300)
            given = {"subagent_type": task.subagent_type, "description": task.description, "prompt": task.prompt}
            call = {"type": "tool_use", "id": f"toolu_{name}", "name": "Agent", "input": given}
            self.lines.append(self._reply(start + place, [call]))
            self._write_run(name, task, start + place, end)
            content = [{"type": "text", "text": task.answer}] if task.answer else []
            outcome = {"status": "completed", "agentId": f"a{name}", "content": content}
            results.append(self._result(end + 1, f"toolu_{name}", content, outcome))
            self.at = max(self.at, end + 1)
        self.lines += sorted(results, key=lambda line: line["timestamp"])

    def close(self) -> None:
        _write_lines(self.path, [*self.lines, {"type": "cost-state", "sessionId": self.path.stem}])

    def _write_run(self, name: str, task: Task, start: float, end: float) -> None:
        content: list[Record] = [{"type": "text", "text": task.answer}]
        if task.answer is None:
            content = [{"type": "tool_use", "id": f"toolu_{self._name()}", "name": "Read", "input": {}}]
        stop_reason = "tool_use" if task.answer is None else "end_turn"
        snapshot = {"type": "prompt_snapshot", "systemPrompt": [task.definition]}
        lines = [
            self._line("user", start, {"role": "user", "content": task.prompt}),
            self._line("attachment", start, {}) | {"attachment": snapshot},
            self._reply(end, content, model=task.model, usage=task.usage, stop_reason=stop_reason),
        ]
        path = self.path.with_suffix("") / "subagents" / f"agent-a{name}.jsonl"
        _write_lines(path, [line | {"agentId": f"a{name}", "isSidechain": True} for line in lines])
        meta = {"agentType": task.subagent_type, "description": task.description, "toolUseId": f"toolu_{name}"}
        path.with_suffix(".meta.json").write_text(json.dumps(meta))

    def _reply(self, at: float, content: list[Record], **more: object) -> Record:
        message = {"id": f"msg_{self._name()}", "role": "assistant", "content": content}
        return self._line("assistant", at, message | more)

    def _result(self, at: float, call: str, content: object, outcome: Record) -> Record:
        block = {"type": "tool_result", "tool_use_id": call, "content": content}
        return self._line("user", at, {"role": "user", "content": [block]}) | {"toolUseResult": outcome}

    def _line(self, kind: str, at: float, message: Record) -> Record:
        stamp = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        place = {"sessionId": self.path.stem, "cwd": str(self.root), "gitBranch": self.branch}
        return {"type": kind, "message": message, "timestamp": stamp, **place}

    def _name(self) -> str:
        return f"{self.rng.getrandbits(64):016x}"


def _write_lines(path: Path, lines: list[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
