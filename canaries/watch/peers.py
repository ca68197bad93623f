"""A changed reviewer's peers: which of them stayed as they were, and how each did before and after."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from canaries.judge import UseCounts
from canaries.judge.sessions import has_fates, has_findings
from canaries.models import Canary
from canaries.watch.versions import Version, ran_as, versions_in
from evidence.costs import Prices, prices_for
from evidence.models import Job, Run
from evidence.wire.fields import Record


class Setup(NamedTuple):
    """How a session's reviewers were set up: a use's `versions` and `adjusted`."""

    versions: Mapping[str, Sequence[Sequence[str]]]
    adjusted: Sequence[str] | None


class Side(NamedTuple):
    """All but `runs` are per run, and None if not known."""

    runs: int
    findings: float | None
    useful: float | None
    cost_usd: float | None


class Row(NamedTuple):
    agent: str
    is_changed: bool
    before: Side
    after: Side


@dataclass
class _Sums:
    runs: int = 0
    readable: int = 0
    findings: int = 0
    runs_with_fates: int = 0
    useful: float = 0
    priced_runs: int = 0
    cost: float = 0


class UnchangedPeers:
    """Leaves a peer out of each session in which it was not set up as it usually was just before the change."""

    def __init__(self, canary: Canary) -> None:
        self.agent = canary.agent
        self.baseline = [(use["counts"], Setup(use["versions"], use["adjusted"])) for use in canary.baseline or []]
        newest_first: dict[str, list[tuple[Version, bool]]] = defaultdict(list)
        for counts, setup in reversed(self.baseline):
            for peer in counts:
                is_adjusted = peer in (setup.adjusted or ())
                newest_first[peer].append((versions_in(setup.versions, peer)[-1], is_adjusted))
        recent = canary.rules.min_baseline
        # Each peer's usual version, and whether it was adjusted. Of two that are as common, the newer counts.
        self.usual = {peer: mode(seen[:recent]) for peer, seen in newest_first.items()}

    def before(self) -> list[UseCounts]:
        return [self.keep(counts, setup) for counts, setup in self.baseline]

    def keep(self, counts: UseCounts, setup: Setup) -> UseCounts:
        return {name: own for name, own in counts.items() if name == self.agent or self._is_as_usual(name, setup)}

    def _is_as_usual(self, peer: str, setup: Setup) -> bool:
        if peer not in self.usual:
            return False
        version, is_adjusted = self.usual[peer]
        is_adjusted_alike = setup.adjusted is None or (peer in setup.adjusted) == is_adjusted
        return is_adjusted_alike and ran_as(setup.versions, peer, version)


def beside_peers(canary: Canary) -> list[Row]:
    """The reviewers of the sessions that it compares, with its own first."""
    agent, prices = canary.agent, prices_for(canary.project)
    earlier = {use["session"]: use["counts"] for use in canary.baseline or []}
    later = {sample.session_id: sample.counts or {} for sample in canary.samples.filter(left_out="")}
    before = _sides(canary, earlier, prices, is_after=False)
    after = _sides(canary, later, prices, is_after=True)
    nothing = Side(0, None, None, None)
    rows = [Row(canary.group_id, True, before.get(agent, nothing), after.get(agent, nothing))]
    for peer in sorted({*before, *after} - {agent}):
        rows.append(Row(peer, False, before.get(peer, nothing), after.get(peer, nothing)))
    return rows


def _sides(canary: Canary, sessions: Mapping[str, Record], prices: Prices, *, is_after: bool) -> dict[str, Side]:
    sums: dict[str, _Sums] = defaultdict(_Sums)
    for use in sessions.values():
        knows_fates = has_fates(use) or not has_findings(use)
        for agent, counts in use.items():
            own = sums[agent]
            own.runs += max(counts["dispatches"], counts["verdicts"])
            own.readable += counts["readable"]
            own.findings += counts["findings"] or 0
            if knows_fates:
                own.runs_with_fates += counts["readable"]
                own.useful += counts.get("useful") or 0

    for agent, usage in _spend(canary, sessions, is_after):
        if agent in sums and (cost := prices.cost(usage)) is not None:
            sums[agent].priced_runs += 1
            sums[agent].cost += cost

    any_fates, sides = any(map(has_fates, sessions.values())), {}
    for agent, own in sums.items():
        useful = _per(own.useful, own.runs_with_fates) if any_fates else None
        sides[agent] = Side(own.runs, _per(own.findings, own.readable), useful, _per(own.cost, own.priced_runs))
    return sides


def _spend(canary: Canary, sessions: Iterable[str], is_after: bool) -> Iterator[tuple[str, Record]]:
    """Each review run's reviewer and tokens. Given more than the session, SQLite would scan the project's runs."""
    runs = Run.objects.filter(session_id__in={key.partition("#")[0] for key in sessions})
    for project_id, job, at, agent, usage in runs.values_list("project_id", "job", "started_at", "agent", "usage"):
        if project_id == canary.project_id and job == Job.REVIEW and (at > canary.samples_from) == is_after:
            yield agent, usage


def _per(total: float, runs: float) -> float | None:
    return total / runs if runs else None
