"""`evidence.score`: the score of claimed severities, which the product has replaced with one of useful findings."""

import math
from collections.abc import Sequence

from evidence.totals.score import Z_95, Score, with_interval

__all__ = ["AGREEMENT_BONUS", "LESSER_CEILING", "WEIGHTS", "Z_95", "Score", "run_worth", "score"]

WEIGHTS = {0: 0.8, 1: 0.6, 2: 0.6, 3: 0.2, None: 0.6}
LESSER_CEILING = 0.35
AGREEMENT_BONUS = 1.2


def run_worth(findings: Sequence[tuple[int | None, int]], wrong: int = 0) -> float:
    """0 to 1, from the severity and convergence of the findings that stand, and how many others were wrong."""
    if not findings:
        return 0.0
    serious = _combined([finding for finding in findings if finding[0] in (0, 1)])
    lesser = LESSER_CEILING * _combined([finding for finding in findings if finding[0] not in (0, 1)])
    return (1 - (1 - serious) * (1 - lesser)) * len(findings) / (len(findings) + wrong)


def score(worth: float, runs: int) -> Score | None:
    return with_interval(min(max(worth / runs, 0.0), 1.0), runs) if runs > 0 else None


def _combined(findings: Sequence[tuple[int | None, int]]) -> float:
    return 1 - math.prod(1 - WEIGHTS[rank] * (AGREEMENT_BONUS if agents > 1 else 1) for rank, agents in findings)
