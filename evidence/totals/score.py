"""The quality score: the mean worth of an agent's readable runs, with an interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

# How much of the way to a perfect run one finding goes. None is an unranked finding.
WEIGHTS = {0: 0.8, 1: 0.6, 2: 0.6, 3: 0.2, None: 0.6}
# However many lesser findings a run makes, they are worth less than one P1.
LESSER_CEILING = 0.35
AGREEMENT_BONUS = 1.2
Z_95 = 1.96


class Score(NamedTuple):
    value: float
    low: float
    high: float


def run_worth(findings: Sequence[tuple[int | None, int]], wrong: int = 0) -> float:
    """0 to 1, from the severity and convergence of the findings that stand, and how many others were wrong."""
    if not findings:
        return 0.0
    serious = _combined([finding for finding in findings if finding[0] in (0, 1)])
    lesser = LESSER_CEILING * _combined([finding for finding in findings if finding[0] not in (0, 1)])
    return (1 - (1 - serious) * (1 - lesser)) * len(findings) / (len(findings) + wrong)


def score(worth: float, runs: int) -> Score | None:
    """Wilson's 95% interval. It is made for results of 0 or 1, so for worths in between it errs on the wide side."""
    if runs <= 0:
        return None
    mean, spread = min(max(worth / runs, 0.0), 1.0), Z_95**2 / runs
    centre = (mean + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * (mean * (1 - mean) + spread / 4)) / (1 + spread)
    return Score(round(mean, 3), round(max(centre - margin, 0.0), 3), round(min(centre + margin, 1.0), 3))


def _combined(findings: Sequence[tuple[int | None, int]]) -> float:
    return 1 - math.prod(1 - WEIGHTS[rank] * (AGREEMENT_BONUS if agents > 1 else 1) for rank, agents in findings)
