"""The canary of a change in progress: a reviewer beside its peers, in the baseline and in the samples so far."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from canaries.judge import change_metrics as kinds
from canaries.judge import fates
from canaries.judge.metrics import MIN_SESSIONS, Bars, bars_at
from canaries.judge.peers import Panel
from canaries.judge.series import Series
from canaries.judge.tally import SILENT, Point
from canaries.judge.team import Counts, read_session
from canaries.judge.trial import Trial
from canaries.judge.values import HISTORY_USES, Rules, UseCounts
from evidence.agents import agent_key

# In standard errors. docs/judge.md gives the error rates that they lead to.
FIRST_BARS, LAST_BARS = Bars(alert=3.4, clear=2.5), Bars(alert=2.4, clear=1.5)


class Part(NamedTuple):
    """One reviewer's part in a session. `known` is the number of its runs whose findings have known fates."""

    own: Counts
    counts: fates.AgentCounts
    known: float


Reader = Callable[[Part], Point]
WITH_FATES: dict[type[kinds.PerRun], Reader] = {
    kinds.Useful: lambda part: (fates.useful(part.counts), part.known),
    kinds.UsefulSerious: lambda part: (fates.useful_serious(part.counts), part.known),
    kinds.Noise: lambda part: (max(fates.settled(part.counts) - fates.useful(part.counts), 0), part.known),
}
WITHOUT_FATES: dict[type[kinds.PerRun], Reader] = {
    kinds.Serious: lambda part: (part.own.serious, part.own.readable),
    kinds.Findings: lambda part: (part.own.findings, part.own.readable),
}
ALWAYS: dict[type[kinds.PerRun], Reader] = {
    kinds.Corrected: lambda part: (part.own.corrections, part.own.runs),
    kinds.Unread: lambda part: (part.own.runs - part.own.readable, part.own.runs),
}


class ChangeWatch(Trial[list[Panel]]):
    """A reading holds one panel for each metric."""

    metrics: list[kinds.PerRun]

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        super().__init__(rules)
        self.agent, baseline = agent_key(agent), baseline[-HISTORY_USES:]
        self.members = _members(self.agent, baseline)
        self.known_share = fates.known_share(baseline, rules)
        self.readers = (WITH_FATES if self.known_share else WITHOUT_FATES) | ALWAYS
        self.history = [self.read(use) for use in baseline]
        self.attended = Series(map(self._attendance, self.history))
        self.metrics = []
        for column, kind in enumerate(self.readers):
            self.metrics.append(kind(rules, self.agent, [each[column] for each in self.history], self.attended))
        self._link()

    @property
    def bars(self) -> Bars:
        return bars_at(self.uses, self.rules, FIRST_BARS, LAST_BARS)

    def read(self, use: UseCounts) -> list[Panel]:
        weight = fates.weight(use, self.known_share) if self.known_share else 0.0
        parts = {}
        for (name, own), counts in zip(read_session(use), use.values(), strict=True):
            if name in self.members:
                parts[name] = Part(own, counts, own.readable * weight)
        if self.agent not in parts:
            parts.clear()
        panels: list[Panel] = []
        for reader in self.readers.values():
            panels.append({name: point for name, part in parts.items() if (point := reader(part))[1]})
        return panels

    def take(self, reading: list[Panel]) -> None:
        self.attended.after.add(self._attendance(reading))
        for metric, panel in zip(self.metrics, reading, strict=True):
            metric.take(panel)

    def _attendance(self, reading: list[Panel]) -> Point:
        return 0, reading[-1].get(self.agent, SILENT)[1]

    def _link(self) -> None:
        """Tell each metric of those that it consults."""
        match self.metrics:
            case [kinds.Useful() as useful, _, kinds.Noise() as noise, kinds.Corrected() as corrected, _]:
                useful.noise, noise.useful = noise, useful
                corrected.findings_per_run = (useful.own.before.rate or 0) + (noise.own.before.rate or 0)
                self.deciding = [useful]
            case [kinds.Serious() as serious, kinds.Findings() as findings, kinds.Corrected() as corrected, _]:
                findings.serious = serious
                corrected.findings_per_run = findings.own.before.rate or 0
                self.deciding = [serious, findings, corrected]


def _members(agent: str, baseline: Sequence[UseCounts]) -> set[str]:
    """The reviewer, and those that ran beside it often enough for their habits to be known."""
    together: Counter[str] = Counter()
    for use in baseline:
        names = {name for name, own in read_session(use) if own.runs}
        if agent in names:
            together.update(names)
    return {agent} | {name for name, sessions in together.items() if sessions >= MIN_SESSIONS}
