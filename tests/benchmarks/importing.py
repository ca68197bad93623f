"""`import_transcripts` on 1 GB of simulated transcripts, from the page cache into a new embedded database.

Every tool call is an assistant line captured from the client, and a result of 0.2 to 40 kB of source code, which
the client writes twice. Half of the bytes are subagents' transcripts, and one session is 200 MB.
"""

import json
import random
import tempfile
import uuid

from tests.support.measuring import with_memory
from tests.support.paths import FIXTURES, ROOT
from tests.support.sandbox import Sandbox
from tests.support.sessions import Session, report

TOTAL_BYTES, LARGEST_BYTES = 10**9, 200 * 10**6
MIN_MEGABYTES_A_SECOND, MAX_MEGABYTES = 100, 150
AGENTS = ("fd-safety", "fd-quality", "fd-performance", "fd-style")
RESULT_SIZES = (200, 200, 500, 500, 1000, 1000, 2000, 4000, 8000, 40_000)
RUN_BYTES = 250_000


class Corpus:
    def __init__(self, sandbox):
        self.sandbox, self.chance, self.size, self.runs = sandbox, random.Random(1), 0, 0
        captured = next(FIXTURES.glob("transcripts/*/*/subagents/agent-a06c*.jsonl")).read_text().splitlines()
        self.call = next(line for line in captured if '"type":"tool_use"' in line and '"type":"assistant"' in line)
        self.reply_id = json.loads(self.call)["message"]["id"]
        code = "".join(path.read_text() for path in sorted((ROOT / "evidence").glob("*.py")))
        self.results = [self._result(code[:size]) for size in RESULT_SIZES]

    def add_session(self, own_bytes):
        session = Session(self.sandbox, hooked=False)
        session.start()
        self._fill(session.transcript, own_bytes)
        for agent in AGENTS:
            run = session.launch(agent)
            self._fill(session.run_transcript(run), RUN_BYTES)
            session.finish(run, report(*self.chance.choices(range(4), k=self.chance.randrange(6))))
            self.runs += 1
        session.end()

    def _fill(self, path, size):
        with path.open("a") as file:
            while file.tell() < size:
                file.write(
                    f"{self.call.replace(self.reply_id, uuid.uuid4().hex)}\n{self.chance.choice(self.results)}\n"
                )
            self.size += file.tell()

    @staticmethod
    def _result(text):
        block = {"tool_use_id": "toolu_0", "type": "tool_result", "content": text}
        return json.dumps({"type": "user", "message": {"content": [block]}, "toolUseResult": {"stdout": text}})


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        corpus = Corpus(sandbox)
        corpus.add_session(LARGEST_BYTES)
        while corpus.size < TOTAL_BYTES:
            corpus.add_session(600_000)
        command = sandbox.command("import_transcripts", "--json")
        seconds, output, peak = with_memory(command, env=sandbox.env, cwd=sandbox.project)
    added, rate = json.loads(output)["added"], corpus.size / 10**6 / seconds
    assert added["dispatches"] == added["verdicts"] == corpus.runs, added
    print(f"{corpus.size / 10**6:,.0f} MB, {added['sessions']} sessions, {corpus.runs} runs in {seconds:.1f} s")
    print(f"  {rate:.0f} MB/s (at least {MIN_MEGABYTES_A_SECOND}), peak memory {peak:.0f} MB (under {MAX_MEGABYTES})")
    return rate >= MIN_MEGABYTES_A_SECOND and peak < MAX_MEGABYTES
