"""A scripted reader for INTERVERSE_READER_COMMAND. It notes each prompt, and gives the answers that it was handed."""

import json
import shlex
import sys
import time
from pathlib import Path


class ScriptedReader:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.command = shlex.join([sys.executable, "-IS", __file__, str(self.folder)])
        self.env = {"INTERVERSE_READER_COMMAND": self.command}
        self.answers({})

    def answers(self, answer, *, status=0, waits=False):
        """`answer` is JSON or plain text. One that `waits` answers once `release` is called."""
        text = answer if isinstance(answer, str) else json.dumps(answer)
        (self.folder / "script").write_text(json.dumps({"text": text, "status": status, "waits": waits}))
        return self

    def release(self):
        (self.folder / "released").touch()

    @property
    def prompts(self):
        return [path.read_text() for path in sorted(self.folder.glob("*.prompt"))]


def reader_here(folder, monkeypatch, answer):
    """The reader of the test's own process."""
    reader = ScriptedReader(folder / "reader").answers(answer)
    monkeypatch.setenv("INTERVERSE_READER_COMMAND", reader.command)
    return reader


def reading(*runs):
    """An answer about one review. Each run is a list of `finding`s, None if they are unknown, or another job."""
    answers = [{"job": run, "findings": None} if isinstance(run, str) else {"findings": run} for run in runs]
    return {"runs": [{"run": number, "job": "review"} | answer for number, answer in enumerate(answers, 1)]}


def finding(line, title, severity="P1", fate="open", quote="", **more):
    return {"line": line, "title": title, "severity": severity, "fate": fate, "quote": quote} | more


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


if __name__ == "__main__":
    here = Path(sys.argv[1])
    script = json.loads((here / "script").read_text())
    (here / f"{time.time_ns()}.prompt").write_bytes(sys.stdin.buffer.read())
    if script["waits"]:
        wait_until((here / "released").exists)
    print(script["text"], file=sys.stderr if script["status"] else sys.stdout)
    sys.exit(script["status"])
