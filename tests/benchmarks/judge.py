"""The time that the judge takes for a case, and how it decides simulated cases."""

import json
import random
import statistics
import time
from collections import Counter

from canaries.judge.cases import answer, parse_case
from tests.canaries.judge.simulation import HARMFUL, SAFE

CASES = 200
ROUNDS = 2
TARGET_MS = 5


def main() -> bool:
    rng = random.Random(1)
    times = []
    print(f"{'simulated project':38}{'truth':9}{'alert':>7}{'passed':>8}{'ms':>7}")
    for name, project in (SAFE | HARMFUL).items():
        lines = [json.dumps(project.case(rng)) for _ in range(CASES)]
        milliseconds, outcomes = min((_judge(lines) for _ in range(ROUNDS)), key=lambda result: result[0])
        times.append(milliseconds)
        shares = f"{outcomes['alert'] / CASES:7.1%}{outcomes['passed'] / CASES:8.1%}"
        print(f"{name:38}{'safe' if name in SAFE else 'harmful':9}{shares}{milliseconds:7.2f}")
    mean = statistics.mean(times)
    print(f"a case, from its JSON line to its answer: {mean:.2f} ms of CPU time (target: under {TARGET_MS} ms)")
    return mean < TARGET_MS


def _judge(lines):
    start = time.process_time()
    outcomes = Counter(answer(parse_case(line), "statistical")["status"] for line in lines)
    return (time.process_time() - start) * 1000 / len(lines), outcomes
