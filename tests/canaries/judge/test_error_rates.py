import json
import random
import re
import subprocess
import sys
from collections import Counter

import pytest

from canaries.judge import Rules, judge_change, judge_statistical
from tests.canaries.judge.simulation import HARMFUL, HARMFUL_CHANGES, SAFE, SAFE_CHANGES
from tests.support.paths import shared


def shares(projects, each=40, judge=judge_statistical):
    rng = random.Random(1)
    cases = [project.case(rng) for project in projects.values() for _ in range(each)]
    outcomes = Counter(judge(c["agent"], c["baseline"], c["canary"], Rules()).status for c in cases)
    return outcomes["alert"] / len(cases), outcomes["passed"] / len(cases)


def test_safe_exclusions_pass_and_seldom_alert():
    alerted, passed = shares(SAFE)
    assert alerted <= 0.05
    assert passed >= 0.75


def test_harmful_exclusions_alert_and_seldom_pass():
    alerted, passed = shares(HARMFUL)
    assert alerted >= 0.9
    assert passed <= 0.03


def test_safe_changes_pass_and_seldom_alert():
    alerted, passed = shares(SAFE_CHANGES, 12, judge_change)
    assert alerted <= 0.05
    assert passed >= 0.6


def test_harmful_changes_alert_and_seldom_pass():
    alerted, passed = shares(HARMFUL_CHANGES, 12, judge_change)
    assert alerted >= 0.7
    assert passed <= 0.07


@pytest.mark.slow
def test_the_command_meets_the_targets_for_changes(sandbox):
    arena = [sys.executable, "-B", shared("arena", "changes.py"), "--cases", "150", "--", *sandbox.command("judge")]
    summary = subprocess.run(arena, env=sandbox.env, capture_output=True, check=True, text=True).stdout.splitlines()[-1]
    false_alerts, worst, safe_passed, caught, harm_passed = map(float, re.findall(r"([\d.]+)%", summary))
    assert false_alerts <= 2.5 and worst <= 5
    assert caught >= 89 and harm_passed <= 3.5 and safe_passed >= 80


@pytest.mark.slow
def test_the_command_meets_the_arenas_targets(sandbox):
    arena = [sys.executable, shared("arena", "arena.py"), "--cases", "60", "--json", "--", *sandbox.command("judge")]
    score = json.loads(subprocess.run(arena, env=sandbox.env, capture_output=True, check=True).stdout)
    assert score["false_alerts"] <= 0.025
    assert score["caught"] >= 0.92
    assert score["uses_to_alert"] <= 15
    assert score["harm_passed"] <= 0.03
    assert score["safe_passed"] >= 0.8
