"""Imports made-up pull requests from a GitHub on loopback, through the real `gh`."""

import json
import tempfile
import time

from tests.support.github import ORIGIN, GitHub, person, post, pull, serving, thread
from tests.support.measuring import with_memory
from tests.support.sandbox import Sandbox

FEW, MANY = 200, 2000
MAX_MEGABYTES = 200
MAX_RATIO = 1.3  # of the time per pull request


def made_up(number, at):
    threads = [
        thread(
            post(login, f"### Step {step} of change {number} drops its error\n\n" + "It goes on regardless. " * 40),
            person("Fixed in the next commit."),
            line=20 * step,
            isResolved=True,
            isOutdated=step % 2 == 0,
        )
        for login in ("cursor", "coderabbitai")
        for step in range(1, 4)
    ]
    return pull(number, at, *threads)


def measure(count):
    github, now = GitHub(), time.time()
    github.add(*(made_up(number, now - 3600 * (number + 1)) for number in range(count)))
    with tempfile.TemporaryDirectory() as folder, serving(github) as env:
        machine = Sandbox(folder, ORIGIN)
        machine.run("status")
        command = machine.command("import_pull_requests", "--json")
        seconds, output, megabytes = with_memory(command, cwd=machine.project, env=machine.env | env)
    assert json.loads(output)["pull_requests"] == count
    print(f"{count:,} pull requests: {seconds:.1f} s, {megabytes:.0f} MB, {len(github.queries)} requests")
    return seconds / count, megabytes


def main():
    (few, _), (many, megabytes) = measure(FEW), measure(MANY)
    print(f"Time per pull request: {many / few:.2f} times (at most {MAX_RATIO}); memory at most {MAX_MEGABYTES} MB")
    return many / few <= MAX_RATIO and megabytes <= MAX_MEGABYTES
