"""The quality score: how much of a reviewer's work turns out useful, from 0 to 1. docs/score.md gives the method."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# What a useful finding earns, by severity. None is an unranked finding.
GAINS = {0: 3.0, 1: 2.0, 2: 1.0, 3: 0.5, None: 1.0}
# A run costs as much as this many findings that came to nothing, so finding little scores low too.
RUN_COST = 0.5
# The worth of a run that finds nothing. It misleads nobody, so it ranks above one that makes only noise.
QUIET_WORTH = 0.1
# A reviewer with fewer runs is taken to have found nothing in the rest, so that one lucky run does not lead.
FEWEST_RUNS = 4
UNIT = 1000
Z_95 = 1.96


class Score(NamedTuple):
    """A share, with its interval."""

    value: float
    low: float
    high: float


class ScoredFault(NamedTuple):
    """One fault, as one run reported it."""

    severity: int | None
    fate: str  # fixed, dismissed, left or open, with people's marks already taken into it
    reviewers: int = 1  # how many of the review's reviewers made it, this one included
    is_useful: bool = False  # a person marked it so


class ScoreSums(NamedTuple):
    """What runs add to a score. Every field can be summed. A run adds UNIT in all: its worth, and the rest as noise."""

    gain: int = 0
    noise: int = 0
    open_gain: int = 0  # the same two, for runs that are not rated or whose findings are all still open
    open_noise: int = 0
    open_runs: int = 0


def chance_useful(reviewers: int, panel: int) -> float:
    """The chance that an open fault is useful, when so many of a panel of reviewers made it.

    The line was fitted to reviews of known bugs. It stays at or above QUIET_WORTH, so that an open finding never
    scores below silence.
    """
    chance = (reviewers - 0.4) / (0.7 * max(panel, reviewers) + 1.3)
    return min(max(chance, QUIET_WORTH), 0.85)


def run_sums(faults: Sequence[ScoredFault], panel: int, is_rated: bool = True) -> ScoreSums:
    """For one readable run. `panel` is the number of reviewers in its review whose findings are known."""
    gain = noise = 0.0
    chances = []
    for fault in faults:
        if fault.is_useful or fault.fate == "fixed":
            gain += GAINS[fault.severity]
        elif fault.fate in ("dismissed", "left"):
            noise += 1
        else:
            chances.append(chance_useful(fault.reviewers, panel))  # its severity is only a claim, and earns nothing
    expected = _worth(gain + sum(chances), noise + len(chances) - sum(chances))
    if faults and (len(chances) == len(faults) or not is_rated):
        return ScoreSums(open_gain=expected, open_noise=UNIT - expected, open_runs=1)
    worth = max(_worth(gain, noise), expected)
    return ScoreSums(gain=worth, noise=UNIT - worth)


def score_of(sums: ScoreSums, runs: int) -> Score | None:
    """The mean worth of so many readable runs. Those whose fates are not known count only where they raise it."""
    if runs <= 0:
        return None
    overall = _mean(sums.gain + sums.open_gain, sums.noise + sums.open_noise)
    if runs > sums.open_runs and (settled := _mean(sums.gain, sums.noise)) > overall:
        return with_interval(settled, runs - sums.open_runs)
    return with_interval(overall, runs)


def with_interval(value: float, runs: float) -> Score:
    """Wilson's 95% interval. It is made for results of 0 or 1, so for those in between it errs on the wide side."""
    spread = Z_95**2 / runs
    centre = (value + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * (value * (1 - value) + spread / 4)) / (1 + spread)
    return Score(round(value, 3), round(max(centre - margin, 0.0), 3), round(min(centre + margin, 1.0), 3))


def _mean(gain: int, noise: int) -> float:
    missing = max(UNIT * FEWEST_RUNS - gain - noise, 0)
    return (gain + QUIET_WORTH * missing) / (gain + noise + missing)


def _worth(gain: float, noise: float) -> int:
    """Of one run, from 0 to UNIT."""
    return round(UNIT * (gain + QUIET_WORTH * RUN_COST) / (gain + noise + RUN_COST))
