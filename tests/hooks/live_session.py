"""A session whose transcripts a test writes and whose events go straight to `on_event`."""

import json
from datetime import UTC, datetime
from itertools import count

from hooks.fast.handler import on_event
from signals.live.interband import read
from tests.support.paths import payload

LIMIT = 367_000  # where the payloads' model compacts


def reply_line(message_id, at=0, content=(), **usage):
    message = {"id": message_id, "role": "assistant", "content": list(content), "usage": usage}
    stamp = {"timestamp": datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")} if at else {}
    return json.dumps({"message": message, "type": "assistant", **stamp}) + "\n"


def append(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


class LiveSession:
    def __init__(self, folder, now, session_id="s1"):
        self.id, self.now, self.folder = session_id, now, folder
        self.transcript = folder / "main.jsonl"
        self.numbers = count()

    def payload(self, name, **changes):
        own = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        return payload(name, **own | changes)

    def send(self, name="post_tool_use_bash", **changes):
        self.now += 1
        return on_event(self.payload(name, **changes), self.now)

    def reply(self, tokens):
        self.now += 1
        append(self.transcript, reply_line(f"msg_{next(self.numbers)}", self.now, cache_read_input_tokens=tokens))

    def subagent(self, name="a1"):
        return self.folder / "main" / "subagents" / f"agent-{name}.jsonl"

    def spend(self, tokens, name="a1"):
        append(self.subagent(name), reply_line(f"msg_{next(self.numbers)}", output_tokens=tokens))

    def signal(self, channel):
        found = read(channel, self.id, self.now)
        return found and found.payload
