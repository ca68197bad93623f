"""Counts what each agent did in one stretch of a session."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from evidence.costs.rates import plain_name
from evidence.models import DAY_COUNTS, Evidence, Fate, Finding, Job, Mark, ReadBy, Run
from evidence.totals.fates import STATED_BASES
from evidence.totals.score import UNIT, ScoredFault, run_sums
from evidence.wire.records import digest

Tallies = dict[str, dict[str, int]]
# A fault is shared out evenly among the reviewers that made it, so that a sum over reviewers counts it once.
FAULT_PARTS = 840
_DAY_COUNTS = frozenset(DAY_COUNTS)

Place = tuple[str, str, str, str]  # a day, an agent, a model and a prompt version


class Tally:
    """The counts of some runs and corrections, kept apart as the daily totals keep them."""

    def __init__(self, runs: Sequence[Run], corrections: Sequence[Evidence]) -> None:
        self._counts: dict[Place, Counter[str]] = defaultdict(Counter)
        self._spend: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
        self._names = {row.agent: row.source for row in corrections} | {run.agent: run.name for run in runs}
        self._homes: dict[str, Place] = {}  # where a reviewer's counts go that belong to no one run
        reviews = defaultdict(list)
        for run in runs:
            self._count_run(run)
            if run.job == Job.REVIEW:
                reviews[id(run.review)].append(run)
        for reviewing in reviews.values():
            self._count_review(reviewing)
        if corrections:
            self._count_corrections(runs, corrections)
        for home in self._homes.values():
            self._counts[home]["uses"] = 1

    def by_reviewer(self) -> Tallies:
        tallies: dict[str, Counter[str]] = {agent: Counter() for agent in self._homes}
        for (_, agent, _, _), counts in self._counts.items():
            if agent in tallies:
                tallies[agent].update({name: n for name, n in counts.items() if n and not name.startswith("other_")})
        return {agent: dict(tally) for agent, tally in tallies.items()}

    def parts(self) -> dict[str, list[list[Any]]]:
        """For `Use.parts`: each row is its key, then what it adds to that row of the totals."""
        days, spend = [], []
        for place, counts in self._counts.items():
            summed = {name: count for name, count in counts.items() if count and name in _DAY_COUNTS}
            days.append([*place, self._names[place[1]], summed])
        for key, counts in self._spend.items():
            spend.append([*key, dict(+counts)])
        return {"days": days, "spend": spend}

    def _count_run(self, run: Run) -> None:
        place, is_review = _place(run), run.job == Job.REVIEW
        own = self._counts[place]
        own["reading_microdollars"] += round((run.reading_cost or 0) * 10**6)
        if is_review:
            self._homes.setdefault(run.agent, place)
            own["runs"] += 1
            own["dispatches"] += run.request is not None
            own["verdicts"] += run.verdict is not None
            own["unfinished"] += run.unfinished
            own["unguided"] += run.is_guided is False
            own["read"] += run.read_by == ReadBy.MODEL
            own["rated"] += run.is_rated
            own["unread"] += not run.is_rated and not run.unfinished
            own["tokens"] += run.tokens or 0
            own["costed_runs"] += run.tokens is not None
        else:
            own["other_runs"] += 1
            own["other_tokens"] += run.tokens or 0
        model_set = digest(sorted(run.usage)) if len(run.usage) > 1 else ""
        for index, model in enumerate(sorted(run.usage)):
            spend = self._spend[*place, is_review, model_set, model]
            spend.update(run.usage[model])
            if index == 0:
                spend["runs"] += 1
                spend["useful"] += sum(finding.has_helped for finding in run.listed_findings)
                spend["fixed"] += sum(finding.fate == Fate.FIXED for finding in run.listed_findings)

    def _count_review(self, runs: Sequence[Run]) -> None:
        first = self._counts[_place(runs[0])]
        first["reviews"] += 1
        first["unread_reviews"] += any(run.awaits_reading for run in runs)
        readable, faults = [run for run in runs if run.is_readable], defaultdict(list)
        for run in readable:
            for finding in run.real_findings:
                faults[finding.fault].append(finding)
        finders = {finding.agent for fault in faults.values() for finding in fault}
        panel = len({run.agent for run in readable})
        worth = {number: _Fault(fault) for number, fault in faults.items()}
        for run in readable:
            own = Counter(readable=1, contested=int(bool(finders - {run.agent})))
            scored = []
            for finding in run.real_findings:
                _count_finding(own, finding)
                if not finding.is_repeat:
                    scored.append(worth[finding.fault].count(own, finding))
            own.update(run_sums(scored, panel, run.is_rated)._asdict())
            if run.tokens is not None:
                own.update(judged_tokens=run.tokens, judged_serious=own["serious"])
            if panel > 1:
                own.update(peered=1, peered_sole=own["sole"], peered_sole_serious=own["sole_serious"])
            if run.is_rated:
                for name in ("findings", "fixed", "dismissed", "left", "settled", "useful"):
                    own[f"rated_{name}"] = own[name]
            self._counts[_place(run)].update(own)

    def _count_corrections(self, runs: Sequence[Run], corrections: Sequence[Evidence]) -> None:
        day = (runs[0].started_at if runs else corrections[0].ts).date().isoformat()
        places = {finding.pk: _place(run) for run in runs for finding in run.listed_findings if finding.pk}
        standing: Counter[str] = Counter()
        for (_, agent, _, _), counts in self._counts.items():
            standing[agent] += counts["findings"] - counts["wrong_findings"]
        for row in corrections:
            home, finding = self._homes.setdefault(row.agent, (day, row.agent, "", "")), row.context.get("finding")
            own, is_wrong = self._counts[places.get(finding, home)], row.override_reason == Mark.WRONG
            own["overrides"] += 1
            own["agent_wrong"] += is_wrong
            # A correction that names no finding still says that one of them was wrong.
            if is_wrong and not finding and standing[row.agent] > 0:
                standing[row.agent] -= 1
                own["wrong_findings"] += 1
                own["noise"] += UNIT


class _Fault:
    def __init__(self, findings: Sequence[Finding]) -> None:
        standing = [finding for finding in findings if finding.mark != Mark.WRONG]
        self.share = FAULT_PARTS // max(len({finding.agent for finding in standing}), 1)
        self.is_serious = any(finding.is_serious for finding in standing)
        self.has_helped = any(finding.has_helped for finding in standing)

    def count(self, own: Counter[str], finding: Finding) -> ScoredFault:
        """Credits the fault to the reviewer of this finding."""
        if finding.mark == Mark.WRONG:
            return ScoredFault(finding.severity, finding.fate, finding.convergence)
        own["serious_parts"] += self.share * self.is_serious
        own["useful_parts"] += self.share * self.has_helped
        own["useful_serious_parts"] += self.share * (self.has_helped and self.is_serious)
        if finding.convergence == 1:
            own["sole"] += 1
            own["sole_serious"] += finding.is_serious
            is_lost = finding.has_helped or (finding.is_serious and finding.fate == Fate.OPEN)
            own["lost"] += is_lost
            own["lost_serious"] += is_lost and finding.is_serious
            own["sole_useful"] += self.has_helped
            own["sole_useful_serious"] += self.has_helped and finding.is_serious
        is_useful = finding.is_useful or (self.has_helped and finding.fate == Fate.OPEN)
        is_guess = finding.fate != Fate.FIXED and finding.fate_basis not in STATED_BASES
        return ScoredFault(finding.severity, Fate.OPEN if is_guess else finding.fate, finding.convergence, is_useful)


def _count_finding(own: Counter[str], finding: Finding) -> None:
    own["findings"] += 1
    own[finding.rank.lower()] += 1
    own["serious"] += finding.is_serious
    own["wrong_findings"] += finding.mark == Mark.WRONG
    if finding.fate != Fate.OPEN:
        own[finding.fate] += 1
    own["settled"] += finding.fate != Fate.OPEN or finding.is_useful
    if finding.has_helped:
        own["useful"] += 1
        own["useful_serious"] += finding.is_serious


def _place(run: Run) -> Place:
    return run.started_at.date().isoformat(), run.agent, plain_name(run.model), run.prompt_version
