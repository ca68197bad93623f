"""The time that the judge takes for a case, and how it decides simulated cases."""

import json
import random
import statistics
import time
from collections import Counter

from canaries.judge.cases import answer, parse_case
from tests.canaries.judge.simulation import HARMFUL, HARMFUL_CHANGES, SAFE, SAFE_CHANGES

CASES = 200


def main() -> bool:
    exclusions = _mean_time(SAFE, HARMFUL)
    print(f"an exclusion, from its line to its answer: {exclusions:.2f} ms of CPU time")
    changes = _mean_time(SAFE_CHANGES, HARMFUL_CHANGES)
    print(f"a change: {changes:.2f} ms")
    return True


def _mean_time(safe, harmful):
    rng = random.Random(1)
    times = []
    print(f"{'simulated project':44}{'truth':9}{'alert':>7}{'passed':>8}{'ms':>7}")
    for name, project in (safe | harmful).items():
        lines = [json.dumps(project.case(rng)) for _ in range(CASES)]
        milliseconds, outcomes = _judge(lines)
        times.append(milliseconds)
        shares = f"{outcomes['alert'] / CASES:7.1%}{outcomes['passed'] / CASES:8.1%}"
        print(f"{name:44}{'safe' if name in safe else 'harmful':9}{shares}{milliseconds:7.2f}")
    return statistics.mean(times)


def _judge(lines):
    start = time.process_time()
    outcomes = Counter(answer(parse_case(line), "statistical")["status"] for line in lines)
    return (time.process_time() - start) * 1000 / len(lines), outcomes
