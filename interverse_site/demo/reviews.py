"""Invents the faults in a change, and writes the reports that reviewers would give on them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from evidence.agents import ROLE_PREFIX

CATALOGUE = json.loads(Path(__file__).with_name("faults.json").read_text())
CHANCES_OF_A_FAULT = 6  # of each kind, in one change
NOTICED_BY_ITS_EXPERT, NOTICED_BY_A_NEIGHBOUR = 0.9, 0.2
TIERS = ("Critical", "Important", "Medium", "Minor")
TABLE_HEAD = "| Severity | Finding | Location | Details |\n|---|---|---|---|\n"
SERIOUS_RANKS, MINOR_RANKS = (0, 1, 1, 1), (2, 2, 3)  # a severity is drawn from these
FALSE_ALARMS = "alarms"
# What stands above a report's findings, and how each is written.
LAYOUTS = (
    ("", "### [P{0.severity}] {0.title}\n\n**File:** `{0.place}`\n\n{0.detail}\n\n"),
    ("", "## {tier}\n\n- **{0.title}** ({0.place})\n  {0.detail}\n\n"),
    (TABLE_HEAD, "| P{0.severity} | {0.title} | {0.place} | {0.detail} |\n"),
)


class Fault(NamedTuple):
    severity: int
    title: str
    place: str
    topic: str
    detail: str = ""
    function: str = ""


@dataclass(frozen=True)
class Reviewer:
    """`serious` and `minor` say how many faults of its topic an average change has."""

    name: str
    topic: str
    serious: float
    minor: float
    tokens: int
    model: str = "claude-sonnet-4-5"
    neighbours: tuple[str, ...] = ()  # topics in which it notices a few faults too
    attendance: float = 1.0
    wrong_share: float = 0.04
    fixed_share: float = 0.8  # of its topic's faults
    sharpness: float = NOTICED_BY_ITS_EXPERT
    definition: str = "You review code."

    @property
    def subagent_type(self) -> str:
        return "general-purpose" if self.name.startswith(ROLE_PREFIX) else self.name


REVIEWERS = (
    Reviewer("fd-correctness", "correctness", 2.4, 0.7, 210_000, "claude-opus-4-5", ("safety", "speed")),
    Reviewer("fd-safety", "safety", 0.5, 0.6, 95_000, neighbours=("correctness",)),
    Reviewer("fd-architecture", "design", 0.2, 2.8, 120_000, "claude-opus-4-5", fixed_share=0.9),
    Reviewer("fd-performance", "speed", 0.2, 1.8, 80_000),
    Reviewer("fd-user-product", "wording", 0.08, 0.9, 70_000, attendance=0.6, wrong_share=0.1, fixed_share=0.3),
    Reviewer("fd-game-design", "play", 0.1, 1.2, 85_000, attendance=0.8, wrong_share=0.6, fixed_share=0),
    Reviewer("pr-review-toolkit:comment-analyzer", "comments", 0, 0.8, 60_000, attendance=0.6),
    Reviewer("role:reuse", "reuse", 0, 0.9, 55_000, attendance=0.6),
    Reviewer("bug-hunter", FALSE_ALARMS, 2.2, 0, 150_000, attendance=0.7, wrong_share=0, fixed_share=0),
)
MAIN_THREAD = Reviewer("main:security-review", "safety", 0.9, 0.5, 130_000)
BOTS = (
    Reviewer("bot:simulated-linter", "comments", 0, 1.4, 0, wrong_share=0.2),
    Reviewer("bot:simulated-bug-finder", "correctness", 0.8, 0.3, 0),
)
EVERYONE = (*REVIEWERS, MAIN_THREAD, *BOTS)


def faults_of_a_change(rng: Random, panel: Sequence[Reviewer]) -> list[Fault]:
    size = rng.uniform(0.7, 1.3)
    faults: list[Fault] = []
    functions = [(file, name) for file, names in CATALOGUE["places"].items() for name in names]
    rng.shuffle(functions)
    for reviewer in panel:
        serious_ranks = (0,) if reviewer.topic == FALSE_ALARMS else SERIOUS_RANKS
        for kind, mean, ranks in (("serious", reviewer.serious, serious_ranks), ("minor", reviewer.minor, MINOR_RANKS)):
            for pattern in _some_titles(rng, reviewer.topic, kind, size * mean):
                file, function = functions[len(faults) % len(functions)]
                title, detail = pattern.format(f"`{function}()`"), CATALOGUE["details"][pattern]
                place = f"{file}:{rng.randint(12, 900)}"
                faults.append(Fault(rng.choice(ranks), title, place, reviewer.topic, detail, function))
    return faults


def _some_titles(rng: Random, topic: str, kind: str, mean: float) -> list[str]:
    titles = CATALOGUE["topics"][topic][kind]
    count = sum(rng.random() < mean / CHANCES_OF_A_FAULT for _ in range(CHANCES_OF_A_FAULT))
    return rng.sample(titles, min(count, len(titles)))


def faults_noticed(rng: Random, reviewer: Reviewer, faults: Sequence[Fault]) -> list[Fault]:
    chances = dict.fromkeys(reviewer.neighbours, NOTICED_BY_A_NEIGHBOUR) | {reviewer.topic: reviewer.sharpness}
    return sorted(fault for fault in faults if rng.random() < chances.get(fault.topic, 0))


def report_on(rng: Random, faults: Sequence[Fault]) -> str:
    head, layout = rng.choice(LAYOUTS)
    entries = "".join(layout.format(fault, tier=TIERS[fault.severity]) for fault in faults)
    return "# Code review\n\n" + (head + entries if faults else "No issues found.\n")
