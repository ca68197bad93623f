"""How often the fall that a forecast names is caught by the day that it names.

It resamples the reviewers of the labelled sessions in INTERVERSE_BENCH_SESSIONS, or else makes some up.
"""

import json
import math
import os
import random
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean

from canaries.judge import Rules
from canaries.judge.change import Change
from canaries.judge.exclusion import Exclusion
from canaries.judge.statistical import outlook_of
from tests.canaries.judge.simulation import poisson, ran

TARGET = 0.7
CASES = 12
LEAST_SESSIONS = 6
HISTORIES, SESSIONS_PER_WEEK = (15, 40), (1, 4, 20)
PACE_DAYS, LONGEST_DAYS = 28, 183


def main() -> bool:
    rng, folder = random.Random(1), os.environ.get("INTERVERSE_BENCH_SESSIONS")
    reviewers = _labelled(Path(folder)) if folder else _made_up(rng)
    is_met = bool(reviewers)
    for judge in (Change, Exclusion) if reviewers else ():
        print(f"\n{judge.__name__ + ', simulated':60}{'named a fall':>13}{'of':>6}{'caught':>8}")
        every = []
        for name, sessions in reviewers.items():
            teams = product(HISTORIES, SESSIONS_PER_WEEK, range(CASES))
            cases = [_case(rng, judge, sessions, history, per_week / 7) for history, per_week, _ in teams]
            _show(name, cases)
            every += cases
        is_met &= _show(f"all (target: {TARGET:.0%})", every) >= TARGET
    return is_met


def _show(name, cases):
    named = [case for case in cases if case]
    fall, caught = map(fmean, zip(*named, strict=True)) if named else (0, 0)
    print(f"{name[-59:]:60}{len(named) / len(cases):13.0%}{fall:6.0%}{caught:8.1%}")
    return caught


def _case(rng, judge, sessions, history, per_day):
    """The fall that was named and whether it was caught. Sessions arrive at random, so the pace too is an estimate."""
    agent = "reviewer" if judge is Change else "gone"
    baseline = [_counts(rng, rng.choice(sessions), 1) for _ in range(history)]
    pace = poisson(rng, per_day * PACE_DAYS) / PACE_DAYS
    outlook = outlook_of(judge, agent, baseline, Rules(), math.ceil(pace * LONGEST_DAYS))
    if not (pace and outlook.fall):
        return None
    arrived = poisson(rng, per_day * min(math.ceil(outlook.uses / pace), LONGEST_DAYS))
    trial = judge(agent, baseline, Rules())
    samples = (_counts(rng, rng.choice(sessions), 1 - outlook.fall) for _ in range(arrived))
    return outlook.fall, trial.follow(map(trial.reader.read, samples)) == "alert"


def _counts(rng, runs, kept):
    """Each fixed finding is still made with the chance `kept`."""
    made = [each for run in runs for each in run if each["fate"] != "fixed" or rng.random() < kept]
    fixed = [each["fate"] == "fixed" for each in made]
    serious = [is_fixed for each, is_fixed in zip(made, fixed, strict=True) if each["severity"] in ("P0", "P1")]
    counts = ran(0, 0, len(made), len(serious), dispatches=len(runs), useful=sum(fixed), useful_serious=sum(serious))
    return {"reviewer": counts}


def _labelled(folder):
    """Each reviewer's sessions, as the findings of each run in which every fate is known."""
    reviewers = defaultdict(lambda: defaultdict(list))
    for session in json.loads((folder / "labels.json").read_text(encoding="utf-8"))["sessions"]:
        types = _agent_types(folder / session["file"])
        for run in session["runs"]:
            if run["findings"] is not None and all(each["fate"] not in (None, "open") for each in run["findings"]):
                name = f"{session['repo']} {types.get(run['tool_use_id'])}"
                reviewers[name][session["file"]].append(run["findings"])
    return {name: list(own.values()) for name, own in reviewers.items() if len(own) >= LEAST_SESSIONS}


def _agent_types(path):
    with path.open(encoding="utf-8") as lines:
        messages = [json.loads(line).get("message", {}) for line in lines if '"subagent_type"' in line]
    blocks = [block for message in messages for block in message.get("content", ()) if isinstance(block, dict)]
    return {block["id"]: block["input"].get("subagent_type") for block in blocks if block["type"] == "tool_use"}


def _made_up(rng):
    def run(mean):
        findings = range(poisson(rng, mean))
        return [{"severity": rng.choice(("P1", "P2", "P3")), "fate": rng.choice(("fixed", "left"))} for _ in findings]

    def session(mean, most_runs):
        size = rng.gammavariate(2, 0.5)
        return [run(mean * size) for _ in range(rng.randint(1, most_runs))]

    kinds = product((2, 6), (1, 5))
    return {
        f"{mean} findings per run, 1 to {runs} runs": [session(mean, runs) for _ in range(50)] for mean, runs in kinds
    }
