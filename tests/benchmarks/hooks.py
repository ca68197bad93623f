"""Time and memory of every hook event and of the status line, against a Python that does nothing.

Each run follows a run of `python -c pass`, and the figure is the median of their ratios. A hook that starts the
worker pays for starting it, and the next run waits until the worker is done. The project has a role excluded and an
agent guided, so that every dispatch is looked at in full.
"""

import json
import shutil
import sys
import tempfile

from tests.support.measuring import compare, timed, with_memory
from tests.support.paths import FIXTURES, ROOT, payload
from tests.support.sandbox import Sandbox

MAX_RATIO = 2.25
MAX_AS_INSTALLED = 1.9
MAX_ON_EVERY_TOOL_CALL = 1.4
EVERY_TOOL_CALL = ("PostToolUse", "PostToolUse, budget set", "PostToolUse in a subagent", "PostToolUseFailure")
MAX_MEGABYTES = 20
MAX_GROWTH = 1.1  # "no longer", give or take the noise
LARGE_BYTES = 200 * 10**6
RUNS = 41
WORKER_RUNS = 21
SESSION = "985e2cf1-59d9-4996-8447-dbca908aa02f"
NOTHING = [sys.executable, "-c", "pass"]
STARTS = {"plain": [sys.executable, ROOT / "manage.py"], "installed": [sys.executable, "-E", "-S", ROOT / "manage.py"]}
ADJUSTED = "code-reviewer"
REVIEW = {"description": "Security review", "prompt": "Review the diff for security problems. " * 50}
BUDGET = {"INTERSTAT_TOKEN_BUDGET": "12000"}

# Payloads that are captured ones with some fields changed.
CHANGED = {
    "guided": ("pre_tool_use_agent_background_plugin", {"tool_input": REVIEW | {"subagent_type": ADJUSTED}}),
    "unwritten": ("post_tool_use_agent_background_plugin", {"tool_input": REVIEW, "transcript_path": "/gone.jsonl"}),
    "asking": ("user_prompt_submit", {"prompt": "Review my change"}),
}
# Label -> payload, environment, runs.
CASES = {
    "PostToolUse": ("post_tool_use_bash", {}, RUNS),
    "PostToolUse, budget set": ("post_tool_use_read", BUDGET, RUNS),
    "PostToolUse in a subagent": ("post_tool_use_read_inside_subagent", {}, RUNS),
    "Stop": ("stop", {}, RUNS),  # before any review has reported
    "PostToolUse of Agent": ("post_tool_use_agent_foreground", BUDGET, RUNS),
    "PostToolUseFailure": ("post_tool_use_failure_bash", {}, RUNS),
    "PreToolUse of Agent": ("pre_tool_use_agent_foreground", {}, RUNS),
    "PreToolUse, rewritten": ("guided", {}, RUNS),
    "SubagentStart": ("subagent_start_foreground", {}, RUNS),
    "UserPromptSubmit": ("user_prompt_submit", {}, RUNS),
    "UserPromptSubmit, a review": ("asking", {}, RUNS),
    "PostToolUse, no transcript": ("unwritten", {}, RUNS),
    "SessionStart": ("session_start_startup_interactive", BUDGET, WORKER_RUNS),
    "SubagentStop": ("subagent_stop_foreground", BUDGET, WORKER_RUNS),
    "Stop, following findings": ("stop", {}, WORKER_RUNS),
    "SessionEnd": ("session_end_other_print", {}, WORKER_RUNS),
    "Status line": ("statusline_mid_session", {}, RUNS),
}


class Bench:
    def __init__(self, folder):
        self.sandbox = Sandbox(folder)
        captured = shutil.copytree(FIXTURES / "transcripts" / "-home-dev-shop", self.sandbox.root / "transcripts")
        self.small = captured / f"{SESSION}.jsonl"
        self.env = self.sandbox.env | {"CLAUDE_PROJECT_DIR": str(self.sandbox.project)}
        self.sandbox.run("override", "apply", "role:reuse", "--yes")
        self.sandbox.run("override", "guide", ADJUSTED, "--text", "Leave formatting to the linter.", "--yes")
        assert "updatedInput" in self.run(*self.job("installed", *CASES["PreToolUse, rewritten"][:2]))[1]

    def job(self, start, name, env, transcript=None):
        """The command, stdin and environment of one run."""
        project = str(self.sandbox.project)
        name, changes = CHANGED.get(name, (name, {}))
        event = payload(name, session_id=SESSION, transcript_path=str(transcript or self.small), cwd=project) | changes
        if "workspace" in event:
            event["workspace"] |= {"project_dir": project, "current_dir": project}
        if "agent_transcript_path" in event:
            event["agent_transcript_path"] = f"{self.small.with_suffix('')}/subagents/agent-{event['agent_id']}.jsonl"
        return [*STARTS[start], "hook" if "hook_event_name" in event else "statusline"], json.dumps(event), env

    def run(self, command, stdin, env, measure=timed):
        measured = measure(command, stdin, env=self.env | env, cwd=self.sandbox.project)
        self.sandbox.wait_for_worker()
        return measured

    def against(self, base, job, runs):
        """The first round only warms the caches."""
        return compare([(self.run(*base)[0], self.run(*job)[0]) for _ in range(runs + 1)][1:])

    def megabytes(self, command, stdin, env):
        return self.run(command, stdin, env, with_memory)[2]

    def large_transcript(self):
        lines, path = self.small.read_bytes(), self.small.with_name("large.jsonl")
        with path.open("wb") as file:
            while file.tell() < LARGE_BYTES:
                file.write(lines)
        return path


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        print(f"Times `python -c pass`, at most {MAX_RATIO}; peak memory under {MAX_MEGABYTES} MB")
        print(f"As installed, at most {MAX_AS_INSTALLED}, and {MAX_ON_EVERY_TOOL_CALL} on every tool call")
        print(f"{'':28}{'plain':>18}{'installed':>18}{'memory':>10}")
        met = [against_nothing(bench, label, *case) for label, case in CASES.items()]
        print(f"With a {LARGE_BYTES // 10**6} MB transcript: times a small one, at most {MAX_GROWTH}")
        large = bench.large_transcript()
        met += [against_small(bench, label, large) for label in ("PostToolUse", "Status line")]
        failures = [line for line in bench.sandbox.log().splitlines() if " ERROR " in line]
    if failures:
        print(f"These figures do not count, because a hook failed: {failures[0]}")
    return all(met) and not failures


def against_nothing(bench, label, name, env, runs):
    nothing, (plain, installed) = (NOTHING, "", {}), (bench.job(start, name, env) for start in STARTS)
    pairs = [bench.against(nothing, job, runs) for job in (plain, installed)]
    peak = max(bench.megabytes(*job) for job in (plain, installed))
    limit = MAX_ON_EVERY_TOOL_CALL if label in EVERY_TOOL_CALL else MAX_AS_INSTALLED
    met = pairs[0][1] <= MAX_RATIO and pairs[1][1] <= limit and peak < MAX_MEGABYTES
    return report(label, "".join(f"{ours:8.1f} ms {ratio:5.2f}x" for ours, ratio in pairs), peak, met)


def against_small(bench, label, large):
    name, env, runs = CASES[label]
    jobs = [bench.job("installed", name, env), bench.job("installed", name, env, large)]
    (long, ratio), peak = bench.against(*jobs, runs * 3), bench.megabytes(*jobs[1])
    met = ratio <= MAX_GROWTH and peak < MAX_MEGABYTES
    return report(label, f"{'':18}{long:8.1f} ms {ratio:5.2f}x", peak, met)


def report(label, times, megabytes, met):
    print(f"  {label:26}{times}{megabytes:7.1f} MB{'' if met else '  missed'}")
    return met
