import json
import random
import subprocess
import sys
from collections import Counter

from canaries.judge import Rules, judge_statistical
from tests.canaries.judge.simulation import HARMFUL, SAFE
from tests.support.paths import shared


def shares(projects, each=40):
    rng = random.Random(1)
    cases = [project.case(rng) for project in projects.values() for _ in range(each)]
    outcomes = Counter(judge_statistical(c["agent"], c["baseline"], c["canary"], Rules()).status for c in cases)
    return outcomes["alert"] / len(cases), outcomes["passed"] / len(cases)


def test_safe_exclusions_pass_and_seldom_alert():
    alerted, passed = shares(SAFE)
    assert alerted <= 0.05
    assert passed >= 0.75


def test_harmful_exclusions_alert_and_seldom_pass():
    alerted, passed = shares(HARMFUL)
    assert alerted >= 0.9
    assert passed <= 0.03


def test_the_command_meets_the_arenas_targets(sandbox):
    arena = [sys.executable, shared("arena", "arena.py"), "--cases", "60", "--json", "--", *sandbox.command("judge")]
    score = json.loads(subprocess.run(arena, env=sandbox.env, capture_output=True, check=True).stdout)
    assert score["false_alerts"] <= 0.025
    assert score["caught"] >= 0.92
    assert score["uses_to_alert"] <= 15
    assert score["harm_passed"] <= 0.03
    assert score["safe_passed"] >= 0.8
