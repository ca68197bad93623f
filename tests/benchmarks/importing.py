"""`import_transcripts` against 0.2.0's, on the same transcripts, from the page cache into a new embedded database.

The corpus repeats real sessions, with their reviews, fixes and prose, under new ids. Their tool results had been
removed, so each gets 0.2 to 40 kB of source code back, which the client writes twice. Without the optional folder of
outside data, the project's own small sessions stand in, which hold far less prose.

Those sessions were chosen for their reviews. In one history, one session in ten is such a one, and the others have no
subagents. In the other, the worst case, every session is.

Each figure is the median of five rounds, after one that measures memory and warms the caches.

The release is taken from git's history. INTERVERSE_BENCH_MEGABYTES sets the size.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from operator import truediv
from pathlib import Path
from statistics import median

from tests.support.measuring import timed
from tests.support.paths import FIXTURES, ROOT, SHARED
from tests.support.sandbox import Sandbox, make_repository

MEGABYTES = int(os.environ.get("INTERVERSE_BENCH_MEGABYTES", "1000"))
RELEASE = "f3c22e2"
MAX_RATIO, MAX_MEMORY, MAX_INSTALL_SECONDS = 1, 300, 60
ROUNDS = 5
RESULT_SIZES = (200, 200, 500, 500, 1000, 1000, 2000, 4000, 8000, 40_000)
KEPT_RESULTS = ("Agent", "Task", "TaskOutput", "SendMessage", "Skill", "Edit", "MultiEdit", "Write")
DISPATCHES = re.compile(rb'"name":"(?:Agent|Task)"')
IDS = re.compile(rb"((?:toolu|msg|req)_)")


class Corpus:
    def __init__(self, sandbox):
        self.folder, self.root = sandbox.user_home / ".claude" / "projects", sandbox.root
        self.chance, self.size, self.sessions = random.Random(1), 0, 0
        self.code = "".join(path.read_text() for path in sorted((ROOT / "evidence").rglob("*.py")))
        real = SHARED / "data" / "sessions"
        self.source = real if real.is_dir() else FIXTURES / "misread"

    def fill(self, size, one_in=1):
        originals = [self._restored(path) for path in sorted(self.source.glob("*/*.jsonl"))]
        while self.size < size:
            project, old_id, files = originals[self.sessions // one_in % len(originals)]
            if self.sessions % one_in:
                files = {".jsonl": DISPATCHES.sub(b'"name":"Other"', files[".jsonl"])}
            self._add(project, old_id, files)

    def _restored(self, path):
        """Its project, its id, and its files by their path after the id."""
        project = self.root / "projects" / path.parent.name
        if not project.exists():
            make_repository(project)
        files = [path, *path.with_suffix("").rglob("*.jsonl")]
        after_id = len(str(path.with_suffix("")))
        return project, path.stem, {str(file)[after_id:]: self._with_results(file, project) for file in files}

    def _with_results(self, path, project):
        lines, tools = [], {}
        for line in map(json.loads, path.read_text().splitlines()):
            content = line.get("message", {}).get("content")
            for block in content if isinstance(content, list) else ():
                if block["type"] == "tool_use":
                    tools[block["id"]] = block["name"]
                elif block["type"] == "tool_result" and tools.get(block["tool_use_id"]) not in KEPT_RESULTS:
                    block["content"] = self.code[: self.chance.choice(RESULT_SIZES)]
                    line["toolUseResult"] = {"stdout": block["content"]}
            if "cwd" in line:
                line["cwd"] = str(project)
            lines.append(json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n")
        return "".join(lines).encode(errors="replace")

    def _add(self, project, old_id, files):
        new_id = str(uuid.UUID(int=self.chance.getrandbits(128)))
        for name, text in files.items():
            path = self.folder / project.name / f"{new_id}{name}"
            path.parent.mkdir(parents=True, exist_ok=True)
            text = IDS.sub(rb"\g<1>%05d" % self.sessions, text.replace(old_id.encode(), new_id.encode()))
            self.size += path.write_bytes(text)
        self.sessions += 1


def with_memory_of_all(command, **options):
    """Its output, and the peak of the resident megabytes of it and its children together."""
    peak = 0
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, **options)
        while process.poll() is None:
            peak = max(peak, _resident(process.pid))
            time.sleep(0.02)
        assert process.returncode == 0
        output.seek(0)
        return output.read(), peak / 10**6


def _resident(pid):
    """Pages that forked processes share count for each of them. It needs Linux."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return own + sum(map(_resident, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    except OSError:
        return 0


def released_code(folder):
    """Its manage.py, or None in a checkout without that commit."""
    archive = subprocess.run(["git", "-c", "safe.directory=*", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return None
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True, capture_output=True)
    return folder / "manage.py"


def first_and_repeat(sandbox, manage):
    """The seconds of each."""
    shutil.rmtree(sandbox.home)
    command = [sys.executable, manage, "import_transcripts", "--json"]
    first, output = timed(command, env=sandbox.env, cwd=sandbox.project)
    repeat, again = timed(command, env=sandbox.env, cwd=sandbox.project)
    assert json.loads(output)["added"] == json.loads(again)["already_there"]
    return first, repeat


def measure(title, megabytes, one_in):
    """Whether it meets the targets."""
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        corpus, options = Corpus(sandbox), {"env": sandbox.env, "cwd": sandbox.project}
        corpus.fill(megabytes * 10**6, one_in)
        os.sync()  # or the database's first commit would wait for the corpus to be written
        output, peak = with_memory_of_all(sandbox.command("import_transcripts", "--json"), **options)
        added = json.loads(output)["added"]
        assert added["sessions"] == corpus.sessions, added
        [(findings, decided)] = sandbox.rows("SELECT count(*), sum(fate <> 'open') FROM findings")
        released, ours, theirs = released_code(sandbox.root / "released"), [], []
        for _ in range(ROUNDS):
            ours.append(first_and_repeat(sandbox, ROOT / "manage.py"))
            theirs += [first_and_repeat(sandbox, released)] if released else []
        firsts, repeats = zip(*ours, strict=True)
        shutil.rmtree(sandbox.home)
        install, _ = timed(sandbox.command("install", "--import"), **options)

    print(f"{title}: {corpus.size / 10**6:,.0f} MB from {corpus.source.name}: {added['sessions']:,} sessions, ", end="")
    print(f"{added['dispatches']:,} runs, {findings:,} findings, {decided:,} with a fate")
    print(f"  first import {median(firsts):.1f} s, repeat {median(repeats):.1f} s")
    print(f"  {peak:.0f} MB in all processes (under {MAX_MEMORY})")
    print(f"  install --import {install:.1f} s (at most {MAX_INSTALL_SECONDS})")
    is_met = peak < MAX_MEMORY and install <= MAX_INSTALL_SECONDS
    if not theirs:
        print(f"  against 0.2.0: skipped, since this checkout's history lacks {RELEASE}")
        return is_met
    their_firsts, their_repeats = zip(*theirs, strict=True)
    first, repeat = median(map(truediv, firsts, their_firsts)), median(map(truediv, repeats, their_repeats))
    print(f"  0.2.0 {median(their_firsts):.1f} s: first {first:.2f}x (at most {MAX_RATIO}), repeat {repeat:.2f}x")
    return is_met and first <= MAX_RATIO


def main() -> bool:
    mixed = measure("Reviews in one session of ten", MEGABYTES, 10)
    return measure("Reviews throughout", MEGABYTES // 2, 1) and mixed
