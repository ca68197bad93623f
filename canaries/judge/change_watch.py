"""The canary of a change in progress: a reviewer beside its peers, in the baseline and in the samples so far."""

from collections.abc import Sequence

from canaries.judge import fates
from canaries.judge.change_metrics import (
    Corrected,
    Findings,
    Noise,
    PerRun,
    Serious,
    Subject,
    Unread,
    Useful,
    UsefulSerious,
)
from canaries.judge.metric import Bars, bars_at
from canaries.judge.panels import Panel, read_panel, regulars
from canaries.judge.series import Series
from canaries.judge.tally import Point
from canaries.judge.trial import Trial
from canaries.judge.values import HISTORY_USES, Rules, UseCounts
from evidence.agents import agent_key

# In standard errors. docs/judge.md gives the error rates that they lead to.
FIRST_BARS, LAST_BARS = Bars(alert=4.0, clear=3.0), Bars(alert=2.45, clear=1.65)


class ChangeWatch(Trial[Panel]):
    """Its first metric is the one that matters most."""

    metrics: list[PerRun]

    def __init__(self, agent: str, baseline: Sequence[UseCounts], rules: Rules) -> None:
        super().__init__(rules)
        self.agent, baseline = agent_key(agent), baseline[-HISTORY_USES:]
        self.known_share = fates.known_share(baseline, rules)
        panels = [read_panel(use, self.known_share) for use in baseline]
        self.members = regulars(self.agent, panels)
        self.history = [self._of_members(panel) for panel in panels]
        self.attended = Series(map(self._attendance, self.history))

        subject = Subject(rules, self.agent, self.history, self.attended)
        corrected = Corrected(subject)
        if self.known_share:
            noise = Noise(subject)
            useful = noise.useful = Useful(subject, noise)
            self.metrics = [useful, UsefulSerious(subject), noise, corrected, Unread(subject)]
            self.deciding = [useful]
        else:
            serious = Serious(subject)
            findings = Findings(subject, serious)
            self.metrics = [serious, findings, corrected, Unread(subject)]
            self.deciding = [serious, findings, corrected]

    @property
    def bars(self) -> Bars:
        return bars_at(self.uses, self.rules, FIRST_BARS, LAST_BARS)

    def read(self, use: UseCounts) -> Panel:
        return self._of_members(read_panel(use, self.known_share))

    def take(self, reading: Panel) -> None:
        self.attended.after.add(self._attendance(reading))
        for metric in self.metrics:
            metric.take(reading)

    def _of_members(self, panel: Panel) -> Panel:
        if self.agent not in panel:
            return {}
        return {name: part for name, part in panel.items() if name in self.members}

    def _attendance(self, panel: Panel) -> Point:
        return 0, panel[self.agent].runs if panel else 0
