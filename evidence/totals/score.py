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


# What a useful finding earns, by severity. None is an unranked finding.
GAINS = {0: 3.0, 1: 2.0, 2: 1.0, 3: 0.5, None: 1.0}
# A run that finds nothing misleads nobody, so it ranks above one that makes only noise.
QUIET_GAIN = 0.1
# The score starts as if this many runs had earned nothing, so that few runs rank low.
UNPROVEN_RUNS = 4
UNIT = 1000


class ScoredFault(NamedTuple):
    """One fault, as one run reported it."""

    severity: int | None
    fate: str  # fixed, dismissed, left or open, with people's marks already taken into it
    reviewers: int = 1  # how many of the review's reviewers made it, this one included
    is_useful: bool = False  # a person marked it so


class ScoreSums(NamedTuple):
    """What runs add to a score. Every field can be summed; gains and noise are in thousandths of a finding."""

    gain: int = 0
    noise: int = 0
    open_gain: int = 0
    open_noise: int = 0
    open_runs: int = 0  # runs with findings, all of them open


def chance_useful(reviewers: int, panel: int) -> float:
    """The chance that an open fault is useful, when so many of a panel of reviewers made it."""
    if panel <= 1:
        return 0.3
    return 0.15 + 0.67 * min((reviewers - 1) / max(panel - 1, 2), 1.0)


def run_sums(faults: Sequence[ScoredFault], panel: int) -> ScoreSums:
    """For one readable run. `panel` is the number of reviewers in its review whose findings are known."""
    gain = noise = open_gain = open_noise = 0.0
    for fault in faults:
        if fault.is_useful or fault.fate == "fixed":
            gain += GAINS[fault.severity]
        elif fault.fate in ("dismissed", "left"):
            noise += 1
        else:
            chance = chance_useful(fault.reviewers, panel)
            open_gain += chance
            open_noise += 1 - chance
    is_open = bool(faults) and not gain and not noise
    return ScoreSums(
        round(UNIT * gain), round(UNIT * noise), round(UNIT * open_gain), round(UNIT * open_noise), int(is_open)
    )


def score_of(sums: ScoreSums, runs: int) -> Score | None:
    """From the sums of so many readable runs. Open findings count only where they raise the score."""
    if runs <= 0:
        return None
    settled = _share(sums.gain, sums.noise, runs - sums.open_runs)
    expected = _share(sums.gain + sums.open_gain, sums.noise + sums.open_noise, runs)
    return score(max(settled, expected) * runs, runs)


def _share(gain: int, noise: int, runs: int) -> float:
    if runs <= 0:
        return 0.0
    share = (gain / UNIT + QUIET_GAIN * runs) / ((gain + noise) / UNIT + runs)
    return share * runs / (runs + UNPROVEN_RUNS)
