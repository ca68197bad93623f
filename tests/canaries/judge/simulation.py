"""Simulated projects in which it is known whether an exclusion did harm."""

import math
from dataclasses import dataclass

EXCLUDED = "fd-gone"


@dataclass(frozen=True)
class Reviewer:
    findings: float = 2.5
    serious: float = 0.3
    corrected: float = 0.12
    wrong: float = 0.4
    attends: float = 0.8


USUAL = Reviewer()
QUIET = Reviewer(findings=0.2, serious=0)


@dataclass(frozen=True)
class Project:
    """`before` and `after` are the agents that stay. A review keeps the last one's size with chance `streak`."""

    before: tuple[Reviewer, ...] = (USUAL,) * 4
    after: tuple[Reviewer, ...] = (USUAL,) * 4
    excluded: Reviewer = QUIET
    history: int = 60
    burstiness: float = 0.35
    streak: float = 0.0
    verdicts: bool = True

    def case(self, rng):
        return {
            "agent": EXCLUDED,
            "baseline": self._sessions(rng, _named(self.before) | {EXCLUDED: self.excluded}, self.history),
            "canary": self._sessions(rng, _named(self.after), 60),
        }

    def _sessions(self, rng, team, number):
        sessions, size = [], 0.0
        while len(sessions) < number:
            if not size or rng.random() >= self.streak:
                size = rng.gammavariate(1 / self.burstiness, self.burstiness)
            if present := [name for name in team if rng.random() < team[name].attends]:
                sessions.append({name: self._run(rng, team[name], size) for name in present})
        return sessions

    def _run(self, rng, reviewer, size):
        findings = _poisson(rng, reviewer.findings * size)
        corrections = _thinned(rng, findings, reviewer.corrected)
        wrong = _thinned(rng, corrections, reviewer.wrong)
        serious = _thinned(rng, findings - wrong, reviewer.serious)
        return ran(corrections, wrong, findings, serious) if self.verdicts else ran(corrections, wrong)


def ran(corrections=0, wrong=0, findings=None, serious=None, **more):
    """The counts of an agent that was dispatched once."""
    return {
        "dispatches": 1,
        "overrides": corrections,
        "agent_wrong": wrong,
        "findings": findings,
        "serious": serious,
    } | more


def _named(reviewers):
    return {f"fd-{number}": reviewer for number, reviewer in enumerate(reviewers)}


def _poisson(rng, mean):
    events, product = 0, rng.random()
    while product > math.exp(-mean):
        events += 1
        product *= rng.random()
    return events


def _thinned(rng, number, chance):
    return sum(rng.random() < chance for _ in range(number))


NOISY = Reviewer(serious=0.1, corrected=0.55, wrong=0.9)
SAFE = {
    "a noisy agent goes": Project(excluded=NOISY),
    "reviews come in streaks": Project(streak=0.7),
    "bursty reviews, 25 earlier uses": Project(burstiness=1, history=25),
    "no verdicts": Project(verdicts=False),
    "a noisy agent that stays runs more": Project(
        before=(USUAL, USUAL, USUAL, Reviewer(serious=0.1, corrected=0.55, wrong=0.9, attends=0.25)),
        after=(USUAL, USUAL, USUAL, NOISY),
    ),
    "the others report what it did": Project(excluded=Reviewer(5, 0.6), after=(Reviewer(serious=0.6),) * 4),
}
HARMFUL = {
    "corrections double, in streaks": Project(after=(Reviewer(corrected=0.24),) * 4, streak=0.7),
    "corrections triple, no verdicts": Project(after=(Reviewer(corrected=0.36),) * 4, verdicts=False),
    "wrong share 40% to 90%": Project(after=(Reviewer(wrong=0.9),) * 4),
    "it gave half the serious findings": Project(excluded=Reviewer(5, 0.6)),
    "the same, in bursty reviews": Project(excluded=Reviewer(5, 0.6), burstiness=1),
}
