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
        findings = poisson(rng, reviewer.findings * size)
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


def poisson(rng, mean):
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


CHANGED = "fd-changed"


@dataclass(frozen=True)
class Change:
    """One reviewer changes and goes on running. The first four are factors that apply from the change on.

    `moods` is how much a reviewer varies by itself, beyond the review's size; a mood lasts with chance `streak`.
    """

    useful: float = 1.0
    noise: float = 1.0
    bugs: float = 1.0  # what the code does to every reviewer's useful findings
    size: float = 1.0
    peers: tuple[float, ...] = (1.0, 0.7, 1.3)  # how talkative each is
    peers_after: int | None = None
    attends: float = 0.8
    per_run: float = 1.5
    history: int = 60
    moods: float = 0.0
    streak: float = 0.0
    fates: bool = True

    def case(self, rng):
        team = {CHANGED: 1.0} | _named(self.peers)
        staying = dict(list(team.items())[: None if self.peers_after is None else 1 + self.peers_after])
        before = Change(**vars(self) | {"useful": 1, "noise": 1, "bugs": 1, "size": 1})
        return {
            "agent": CHANGED,
            "kind": "change",
            "baseline": before._sessions(rng, team, self.history),
            "canary": self._sessions(rng, staying, 60),
        }

    def _sessions(self, rng, team, number):
        sessions, moods = [], {}
        for _ in range(number):
            size, session = self.size * rng.gammavariate(2.5, 0.4), {}
            for name, talk in team.items():
                if name not in moods or rng.random() >= self.streak:
                    moods[name] = rng.gammavariate(1 / self.moods, self.moods) if self.moods else 1.0
                if name == CHANGED or rng.random() < self.attends:
                    session[name] = self._run(rng, self.per_run * size * talk * moods[name], name == CHANGED)
            sessions.append(session)
        return sessions

    def _run(self, rng, mean, is_changed):
        useful = poisson(rng, mean * self.bugs * (self.useful if is_changed else 1))
        noise = poisson(rng, mean * (self.noise if is_changed else 1))
        useful_serious = _thinned(rng, useful, 0.4)
        counts = ran(0, 0, useful + noise, useful_serious + _thinned(rng, noise, 0.2))
        return counts | {"useful": useful, "useful_serious": useful_serious} if self.fates else counts


SAFE_CHANGES = {
    "cleaner code in smaller reviews": Change(bugs=0.7, size=0.7),
    "one peer, and cleaner code": Change(peers=(1.0,), bugs=0.5),
    "the most talkative peer leaves": Change(peers=(0.4, 0.6, 3.0), peers_after=2),
    "peers seldom attend": Change(attends=0.3, size=0.6),
    "no peer": Change(peers=()),
    "20 earlier sessions": Change(history=20),
    "a quiet team": Change(per_run=0.5),
    "reviewers vary by themselves": Change(moods=0.5),
    "they do so in streaks": Change(moods=0.3, streak=0.7),
    "it finds more of everything": Change(useful=1.5, noise=1.5),
    "no fates, smaller reviews": Change(fates=False, size=0.5),
}
HARMFUL_CHANGES = {
    "useful findings halve, one peer": Change(useful=0.5, peers=(1.0,)),
    "they fall to a third, no peer": Change(useful=0.33, peers=()),
    "they halve in larger reviews": Change(useful=0.5, size=2),
    "they halve, in a quiet team": Change(useful=0.5, per_run=0.5),
    "they fall to a third, reviewers vary": Change(useful=0.33, moods=0.5),
    "they fall to a third, 20 earlier sessions": Change(useful=0.33, history=20),
    "noise doubles": Change(noise=2),
    "all findings halve, no fates": Change(useful=0.5, noise=0.5, fates=False),
}
