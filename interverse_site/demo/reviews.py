"""Invents the faults in a change, and writes the reports that reviewers would give on them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

CATALOGUE = json.loads(Path(__file__).with_name("faults.json").read_text())
CHANCES_OF_A_FAULT = 6  # of each kind, in one change
NOTICED_BY_ITS_EXPERT, NOTICED_BY_A_NEIGHBOUR = 0.9, 0.2
TIERS = ("Critical", "Important", "Medium", "Minor")


class Fault(NamedTuple):
    severity: int
    title: str
    place: str
    topic: str


@dataclass(frozen=True)
class Reviewer:
    """`serious` and `minor` are the faults of its topic in an average change."""

    name: str
    topic: str
    serious: float
    minor: float
    tokens: int
    model: str = "claude-sonnet-4-5"
    neighbours: tuple[str, ...] = ()  # topics in which it notices a few faults too
    attendance: float = 1.0
    wrong_share: float = 0.04


REVIEWERS = (
    Reviewer("fd-correctness", "correctness", 2.4, 0.7, 210_000, "claude-opus-4-5", ("safety", "speed")),
    Reviewer("fd-safety", "safety", 0.5, 0.6, 95_000, neighbours=("correctness",)),
    Reviewer("fd-architecture", "design", 0.2, 1.3, 120_000, neighbours=("speed",), attendance=0.85),
    Reviewer("fd-performance", "speed", 0.2, 0.8, 80_000, neighbours=("design",), attendance=0.7),
    Reviewer("fd-user-product", "wording", 0.08, 0.9, 70_000, attendance=0.6, wrong_share=0.1),
    Reviewer("fd-game-design", "play", 0.1, 1.2, 85_000, attendance=0.8, wrong_share=0.6),
    Reviewer("pr-review-toolkit:comment-analyzer", "comments", 0, 0.8, 60_000, attendance=0.75),
)


def faults_of_a_change(rng: Random) -> list[Fault]:
    files, size = rng.sample(sorted(CATALOGUE["places"]), 3), rng.uniform(0.7, 1.3)
    faults = []
    for reviewer in REVIEWERS:
        for kind, mean, ranks in (("serious", reviewer.serious, (0, 1, 1, 1)), ("minor", reviewer.minor, (2, 2, 3))):
            titles = CATALOGUE["topics"][reviewer.topic][kind]
            count = sum(rng.random() < size * mean / CHANCES_OF_A_FAULT for _ in range(CHANCES_OF_A_FAULT))
            for title in rng.sample(titles, min(count, len(titles))):
                file = rng.choice(files)
                function, place = rng.choice(CATALOGUE["places"][file]), f"{file}:{rng.randint(12, 420)}"
                faults.append(Fault(rng.choice(ranks), title.format(f"{function}()"), place, reviewer.topic))
    return faults


def write_report(rng: Random, reviewer: Reviewer, faults: Sequence[Fault]) -> str:
    chances = dict.fromkeys(reviewer.neighbours, NOTICED_BY_A_NEIGHBOUR) | {reviewer.topic: NOTICED_BY_ITS_EXPERT}
    noticed = sorted(fault for fault in faults if rng.random() < chances.get(fault.topic, 0))
    layout = rng.choice((_tagged, _tiered, _table))
    return "\n".join(["# Code review", "", *(layout(noticed) if noticed else ["No issues found."]), ""])


def _tagged(faults: Sequence[Fault]) -> list[str]:
    return [f"- [P{fault.severity}] {fault.place} — {fault.title}" for fault in faults]


def _tiered(faults: Sequence[Fault]) -> list[str]:
    lines = []
    for severity, tier in enumerate(TIERS):
        if own := [f"- {fault.place} — {fault.title}" for fault in faults if fault.severity == severity]:
            lines += [f"## {tier}", "", *own, ""]
    return lines


def _table(faults: Sequence[Fault]) -> list[str]:
    rows = [f"| P{fault.severity} | {fault.title} | {fault.place} |" for fault in faults]
    return ["| Severity | Finding | Location |", "|---|---|---|", *rows]
