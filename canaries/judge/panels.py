"""A session as the judge of a change reads it: each reviewer's events of every kind, over its runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from canaries.judge import fates
from canaries.judge.metric import MIN_SESSIONS
from canaries.judge.tally import Point
from canaries.judge.team import KEYS, read_session
from canaries.judge.values import UseCounts

READ_KEYS = (*KEYS, *fates.KEYS)


class Part(NamedTuple):
    """One reviewer's part in a session. Each count is over the runs that can show it."""

    useful: Point
    useful_serious: Point
    noise: Point
    serious: Point
    findings: Point
    corrections: Point
    unread: Point

    @property
    def runs(self) -> float:
        return self.unread[1]


Panel = Mapping[str, Part]


def read_panel(use: UseCounts, known_share: float) -> Panel:
    weight = fates.weight(use, known_share) if known_share else 0.0
    return dict(_read_part(name, weight, *map(counts.get, READ_KEYS)) for name, counts in use.items())


def regulars(agent: str, baseline: Sequence[Panel]) -> set[str]:
    """The reviewer, and those that ran beside it often enough for their habits to be known."""
    together: Counter[str] = Counter()
    for panel in baseline:
        if agent in panel:
            together.update(panel.keys())
    return {agent} | {name for name, sessions in together.items() if sessions >= MIN_SESSIONS}


# Names and small counts repeat from session to session, so each is read once.
@lru_cache(maxsize=4096)
def _read_part(name: str, fates_weight: float, *values: float | None) -> tuple[str, Part]:
    counts = dict(zip(READ_KEYS, values, strict=True))
    [(key, own)] = read_session({name: counts})
    known = own.readable * fates_weight
    useful, useful_serious, settled = 0.0, 0.0, 0.0
    if known:
        useful, useful_serious, settled = fates.useful(counts), fates.useful_serious(counts), fates.settled(counts)
    return key, Part(
        useful=(useful, known),
        useful_serious=(useful_serious, known),
        noise=(max(settled - useful, 0), known),
        serious=(own.serious, own.readable),
        findings=(own.findings, own.readable),
        corrections=(own.corrections, own.runs),
        unread=(own.runs - own.readable, own.runs),
    )
