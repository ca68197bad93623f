"""What to do about a reviewer, from its totals and its peers'. docs/quality.md gives the rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median
from typing import TYPE_CHECKING

from evidence.costs import dollars
from evidence.costs.families import cheaper_family
from signals.base.text import counted

if TYPE_CHECKING:
    from evidence.quality import AgentQuality

MIN_RUNS = 10
MIN_PEER_RUNS = 3
MIN_SETTLED = 15
# After 15 chances with nothing useful, the chance of something is below 20% with 95% confidence.
MIN_CONTESTED_RUNS = 15
# A report with findings is harder to read than one without, so unread reports may hide a reviewer's best work.
MIN_READABLE_SHARE = 0.75
NOISE_USEFUL_SHARE = 0.1
GUIDE_DISMISSED_SHARE = 0.4
MIN_DISMISSED = 8
# Dear is twice what its peers cost per run, or much money for each useful finding. Cents are not worth a change.
DEAR_TIMES_PEERS = 2
DEAR_PER_USEFUL = 5.0
LEAST_COST_PER_RUN = 0.1


class Action(StrEnum):
    KEEP = "keep"
    TRY_CHEAPER_MODEL = "try_cheaper_model"
    GUIDE = "guide"
    EXCLUDE = "exclude"
    TOO_FEW_RUNS = "too_few_runs"


LABELS = {
    Action.KEEP: "Keep",
    Action.TRY_CHEAPER_MODEL: "Try a cheaper model",
    Action.GUIDE: "Guide",
    Action.EXCLUDE: "Exclude",
    Action.TOO_FEW_RUNS: "Too few runs",
}


@dataclass(frozen=True)
class Advice:
    action: Action
    reason: str
    change: Mapping[str, object] = field(default_factory=dict)  # the model to try, or that a findings index is wanted

    @property
    def label(self) -> str:
        return LABELS[self.action]


def advise_each(reviewers: Sequence[AgentQuality]) -> dict[tuple[int, str], Advice]:
    """By project id and reviewer."""
    by_project = defaultdict(list)
    for reviewer in reviewers:
        by_project[reviewer.project_id].append(reviewer)
    advice = {}
    for team in by_project.values():
        proven = [reviewer for reviewer in team if reviewer.totals["readable"] >= MIN_PEER_RUNS]
        for reviewer in team:
            advice[reviewer.project_id, reviewer.key] = advise(reviewer, [p for p in proven if p is not reviewer])
    return advice


def advise(reviewer: AgentQuality, peers: Sequence[AgentQuality] = ()) -> Advice:
    """`peers` are the project's other reviewers."""
    totals = reviewer.totals
    finished = totals["runs"] - totals["unfinished"]
    if finished >= MIN_RUNS and totals["readable"] < MIN_READABLE_SHARE * finished:
        reason = f"Only {totals['readable']:,} of its {finished:,} reports could be read; ask it for a findings index."
        return Advice(Action.GUIDE, reason, {"findings_index": True})
    if totals["readable"] < MIN_RUNS:
        return Advice(Action.TOO_FEW_RUNS, f"Advice needs {MIN_RUNS} readable runs, and it has {totals['readable']}.")
    if reason := case_for_exclusion(totals, [peer.totals for peer in peers]):
        return Advice(Action.EXCLUDE, reason)
    dismissed, settled = totals["dismissed"], settled_findings(totals)
    if dismissed >= MIN_DISMISSED and dismissed >= GUIDE_DISMISSED_SHARE * settled:
        reason = f"{dismissed:,} of its {settled:,} settled findings were dismissed; guidance could keep those away."
        return Advice(Action.GUIDE, reason)
    return _cheaper_model(reviewer, peers) or Advice(Action.KEEP, _case_for_keeping(totals))


def settled_findings(totals: Mapping[str, int]) -> int:
    return totals["findings"] - totals["open"]


def case_for_exclusion(totals: Mapping[str, int], peers: Sequence[Mapping[str, int]] = ()) -> str:
    """Empty unless the reviewer is noisy, or finds nothing of use where its peers find something."""
    if totals["readable"] < max(MIN_RUNS, MIN_READABLE_SHARE * (totals["runs"] - totals["unfinished"])):
        return ""
    useful, runs = totals["useful"], counted(totals["readable"], "run")
    # Where nobody's findings get fixed, the team fixes them elsewhere, and `left` says nothing of the reviewer.
    judged = settled_findings(totals) if _fixes_are_seen(peers) else useful + totals["dismissed"]
    if judged >= MIN_SETTLED and useful <= NOISE_USEFUL_SHARE * judged:
        share = f"Only {useful:,}" if useful else "None"
        return f"{share} of its {settled_findings(totals):,} settled findings in {runs} proved useful."
    if totals["contested"] >= MIN_CONTESTED_RUNS and not useful and judged == totals["findings"]:
        found = "nothing that proved useful" if totals["findings"] else "nothing"
        contested = f"{totals['contested']:,} of them in reviews where its peers found something"
        return f"It found {found} in {runs}, {contested}."
    return ""


def _fixes_are_seen(peers: Sequence[Mapping[str, int]]) -> bool:
    telling = [peer for peer in peers if settled_findings(peer) >= MIN_SETTLED]
    return not telling or any(peer["useful"] > NOISE_USEFUL_SHARE * settled_findings(peer) for peer in telling)


def _cheaper_model(reviewer: AgentQuality, peers: Sequence[AgentQuality]) -> Advice | None:
    cost, cheaper = _cost_per_run(reviewer), cheaper_family(reviewer.spend.usage)
    if not reviewer.totals["useful"] or not cheaper or cost is None or cost < LEAST_COST_PER_RUN:
        return None
    usual = median(list(filter(None, map(_cost_per_run, peers))) or [cost])
    if cost >= DEAR_TIMES_PEERS * usual:
        how_dear = f"{dollars(cost)} per run, against its peers' {dollars(usual)}"
    elif (reviewer.cost_per_useful or 0) >= DEAR_PER_USEFUL:
        how_dear = f"{dollars(reviewer.cost_per_useful)} per useful finding"
    else:
        return None
    reason = f"It made {counted(reviewer.totals['useful'], 'useful finding')}, but costs {how_dear}."
    return Advice(Action.TRY_CHEAPER_MODEL, reason, {"model": cheaper})


def _cost_per_run(reviewer: AgentQuality) -> float | None:
    return reviewer.spend.dollars / reviewer.spend.runs if reviewer.spend.runs else None


def _case_for_keeping(totals: Mapping[str, int]) -> str:
    if settled := settled_findings(totals):
        return f"{totals['useful']:,} of its {counted(settled, 'settled finding')} proved useful."
    if totals["findings"]:
        return "Its findings are all still open, and those count against nobody."
    return f"It found nothing in {counted(totals['readable'], 'run')}, but its peers seldom found anything either."
