"""Writes what a session does after a review, a line at a time."""

import json
from datetime import UTC, datetime

from evidence.fates import session_fates
from evidence.wire.records import VerdictRecord

START = 1_790_000_000
FINDINGS = [
    {"severity": 0, "title": "SQL injection in `find_item`", "file": "src/cart.py", "line": 12, "label": "S1"},
    {"severity": 1, "title": "Payment errors are swallowed", "file": "src/cart.py", "line": 40, "label": "S2"},
    {"severity": 3, "title": "The README omits the retry limit", "detail": "Operators need to know about backoff."},
]


class Story:
    def __init__(self, folder):
        self.path, self.now, self.records = folder / "s1.jsonl", START, []
        self.ask("Please review my change")

    def review(self, findings=FINDINGS, agent="fd-safety"):
        number = len(self.records)
        self.now += 1
        times = {"at": self.now - 0.5, "written_at": self.now}
        ids = {"session": "s1", "run_id": f"a{number}", "tool_use_id": f"call{number}"}
        self.records.append(VerdictRecord(agent=agent, basis="final message", findings=findings, **times, **ids))
        return self

    def ask(self, text):
        return self.write("user", text)

    def say(self, text):
        return self.write("assistant", [{"type": "text", "text": text}])

    def use(self, tool, given, result=None, *, by=None, is_error=False):
        call = f"tool{self.now}"
        self.write("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}], by=by)
        answer = {"type": "tool_result", "tool_use_id": call, "content": "ok", "is_error": is_error}
        return self.write("user", [answer], by=by, toolUseResult=result)

    def edit(self, line, old="a = 1", new="a = 2", path="/shop/src/cart.py", **more):
        lines = [" before", *(f"-{text}" for text in old.splitlines()), *(f"+{text}" for text in new.splitlines())]
        result = {"filePath": path, "structuredPatch": [{"oldStart": line - 1, "lines": lines}]}
        return self.use("Edit", {"file_path": path, "old_string": old, "new_string": new}, result, **more)

    def write(self, kind, content, by=None, **more):
        self.now += 1
        path = self.path.with_suffix("") / "subagents" / f"agent-{by}.jsonl" if by else self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp = datetime.fromtimestamp(self.now, UTC).isoformat()
        with path.open("a") as file:
            file.write(json.dumps({"type": kind, "message": {"content": content}, "timestamp": stamp} | more) + "\n")
        return self

    def seen(self, checks=()):
        records = session_fates("s1", str(self.path), self.records, checks)
        return [seen for record in records for seen in record.findings]

    def fates(self, checks=()):
        return [f"{seen.fate} {seen.basis}".strip() for seen in self.seen(checks)]
