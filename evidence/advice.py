"""What to do about a reviewer, from its totals and its peers'. docs/quality.md gives the rules."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from django.db.models import TextChoices

from evidence.agents import MAIN_PREFIX, built_in_type
from evidence.costs import dollars
from evidence.costs.rates import cheaper_family
from evidence.quality import BOT_PREFIX, AgentQuality, summed
from signals.base.text import counted

MIN_RUNS = 3  # one change can make any reviewer look bad
MIN_SETTLED_TO_KEEP = 5
MIN_SETTLED = 15
# After 15 chances with nothing useful, the chance of something is below 20% with 95% confidence.
MIN_CONTESTED_RUNS = 15
# A report with findings is harder to read than one without, so unread reports may hide a reviewer's best work.
MIN_READABLE_SHARE = 0.75
MIN_REPORTS_FOR_AN_INDEX = 10
NOISE_USEFUL_SHARE = 0.1
GUIDE_DISMISSED_SHARE = 0.4
MIN_DISMISSED = 8
# Dear is twice what its peers cost per run, or much money for each useful finding. Cents are not worth a change.
DEAR_TIMES_PEERS = 2
DEAR_PER_USEFUL = 5.0
LEAST_COST_PER_RUN = 0.1

Totals = Mapping[str, int]


class Action(TextChoices):
    KEEP = "keep", "Keep"
    TRY_CHEAPER_MODEL = "try_cheaper_model", "Try a cheaper model"
    GUIDE = "guide", "Guide"
    EXCLUDE = "exclude", "Exclude"
    TOO_FEW_RUNS = "too_few_runs", "Too early"


CHANGES = (Action.EXCLUDE, Action.TRY_CHEAPER_MODEL, Action.GUIDE)  # the weightiest first
# What the team can do itself about a reviewer that no override reaches.
_REMEDIES = {
    BOT_PREFIX: {
        Action.EXCLUDE: "Only you can turn a bot off, in its own settings.",
        Action.GUIDE: "Tell it what to leave alone, in its own rules for the repository.",
    },
    MAIN_PREFIX: {
        Action.EXCLUDE: "No override reaches the main thread: stop asking for this review, or give it to a subagent.",
        Action.GUIDE: "No override reaches the main thread: say what to leave alone in the command or the request.",
        Action.TRY_CHEAPER_MODEL: "No override reaches the main thread: choose one with /model before the review.",
    },
}


@dataclass(frozen=True)
class Advice:
    action: Action
    reason: str
    change: Mapping[str, object] = field(default_factory=dict)  # the model to try, or that a findings index is wanted


# Whether an override could make that change to that reviewer.
Works = Callable[[AgentQuality, Advice], bool]


def advise_each(
    reviewers: Sequence[AgentQuality],
    elsewhere: Callable[[], Sequence[AgentQuality]] = list,
    works: Works | None = None,
) -> dict[tuple[int, str], Advice]:
    """By project id and reviewer. One with too little evidence draws on its namesakes, here and `elsewhere`."""
    teams, namesakes = defaultdict(list), defaultdict(list)
    for reviewer in reviewers:
        if reviewer.totals["readable"] >= MIN_RUNS:
            teams[reviewer.project_id].append(reviewer)
    advice, too_early = {}, []
    for reviewer in reviewers:
        who = (reviewer.project_id, reviewer.key)
        peers = [peer for peer in teams[reviewer.project_id] if peer is not reviewer]
        advice[who] = advise(reviewer, peers, works)
        if advice[who].action == Action.TOO_FEW_RUNS:
            too_early.append((who, reviewer, peers))
    for reviewer in (*reviewers, *elsewhere()) if too_early else ():
        if reviewer.totals["rated_settled"] and not built_in_type(reviewer.key):
            namesakes[reviewer.key].append(reviewer)
    for who, reviewer, peers in too_early:
        if others := [other for other in namesakes[reviewer.key] if other is not reviewer]:
            advice[who] = _drawing_on(others, reviewer, peers, works) or advice[who]
    return advice


def advise(reviewer: AgentQuality, peers: Sequence[AgentQuality] = (), works: Works | None = None) -> Advice:
    """`peers` are the project's other reviewers."""
    remedies = next((each for prefix, each in _REMEDIES.items() if reviewer.key.startswith(prefix)), None)
    for advice in _changes(reviewer, peers):
        if remedies is None:
            if works is None or works(reviewer, advice):
                return advice
        elif advice.action in remedies and not advice.change.get("findings_index"):
            return Advice(advice.action, f"{advice.reason} {remedies[advice.action]}")
    return _no_change(reviewer.totals)


def _drawing_on(
    others: Sequence[AgentQuality], reviewer: AgentQuality, peers: Sequence[AgentQuality], works: Works | None
) -> Advice | None:
    pooled = replace(reviewer, totals=summed([reviewer, *others]).totals)
    advice = advise(pooled, peers, works)
    # Its record elsewhere must not outvote what it has shown here, and its costs and layout are this project's own.
    is_outvoted = advice.action == Action.EXCLUDE and reviewer.totals["useful"]
    if is_outvoted or advice.change or advice.action in (Action.TOO_FEW_RUNS, Action.TRY_CHEAPER_MODEL):
        return None
    source = f"With too little to go on here, this counts {counted(len(others), 'other project')} too."
    return Advice(advice.action, f"{source} {advice.reason}")


def _changes(reviewer: AgentQuality, peers: Sequence[AgentQuality]) -> Iterator[Advice]:
    totals = reviewer.totals
    finished, dismissed, settled = _finished(totals), totals["rated_dismissed"], totals["rated_settled"]
    if _is_fair_sample(totals):
        if reason := _case_for_exclusion(totals, [peer.totals for peer in peers]):
            yield Advice(Action.EXCLUDE, reason)
        if dismissed >= MIN_DISMISSED and dismissed >= GUIDE_DISMISSED_SHARE * settled:
            yield Advice(Action.GUIDE, f"{dismissed:,} of its {settled:,} settled findings were dismissed.")
        if cheaper := _cheaper_model(reviewer, peers):
            yield cheaper
    is_hard_to_read = finished >= MIN_REPORTS_FOR_AN_INDEX and totals["readable"] < MIN_READABLE_SHARE * finished
    if is_hard_to_read and not built_in_type(reviewer.key):
        reason = f"Only {totals['readable']:,} of its {finished:,} reports could be read"
        yield Advice(Action.GUIDE, f"{reason}; ask it for a findings index, or run `read`.", {"findings_index": True})


def _case_for_exclusion(totals: Totals, peers: Sequence[Totals]) -> str:
    """Empty unless the reviewer is noisy, or finds nothing of use where its peers find something."""
    useful, settled = totals["rated_useful"], totals["rated_settled"]
    # Fixes that were seen in unrated runs are no guess, and speak for it.
    if totals["useful"] > NOISE_USEFUL_SHARE * totals["findings"]:
        return ""
    # Where nobody's findings get fixed, the team fixes them elsewhere, and `left` says nothing of the reviewer.
    judged = settled if _fixes_are_seen(peers) else useful + totals["rated_dismissed"]
    if judged >= MIN_SETTLED and useful <= NOISE_USEFUL_SHARE * judged:
        return f"{f'Only {useful:,}' if useful else 'None'} of its {settled:,} settled findings proved useful."
    is_all_known = judged == totals["findings"] and totals["readable"] >= MIN_READABLE_SHARE * _finished(totals)
    if is_all_known and not totals["useful"] and totals["contested"] >= MIN_CONTESTED_RUNS:
        found = "nothing that proved useful" if totals["findings"] else "nothing"
        contested = f"{totals['contested']:,} of them in reviews where its peers found something"
        return f"It found {found} in {counted(totals['readable'], 'run')}, {contested}."
    return ""


def _fixes_are_seen(peers: Sequence[Totals]) -> bool:
    telling = [peer for peer in peers if peer["rated_settled"] >= MIN_SETTLED]
    return not telling or any(peer["rated_useful"] > NOISE_USEFUL_SHARE * peer["rated_settled"] for peer in telling)


def _cheaper_model(reviewer: AgentQuality, peers: Sequence[AgentQuality]) -> Advice | None:
    totals, cost, cheaper = reviewer.totals, reviewer.cost_per_run, cheaper_family(reviewer.spend.usage)
    if not totals["rated_useful"] or totals["rated_settled"] < MIN_SETTLED_TO_KEEP:
        return None
    if not cheaper or cost is None or cost < LEAST_COST_PER_RUN:
        return None
    usual = median([peer.cost_per_run for peer in peers if peer.cost_per_run and peer.spend.usage] or [cost])
    if cost >= DEAR_TIMES_PEERS * usual:
        how_dear = f"{dollars(cost)} per run, against its peers' {dollars(usual)}"
    elif not totals["unread"] and (reviewer.cost_per_useful or 0) >= DEAR_PER_USEFUL:
        how_dear = f"{dollars(reviewer.cost_per_useful)} per useful finding"
    else:
        return None
    reason = f"It made {counted(totals['useful'], 'useful finding')}, but costs {how_dear}."
    return Advice(Action.TRY_CHEAPER_MODEL, reason, {"model": cheaper})


def _no_change(totals: Totals) -> Advice:
    useful, settled = totals["rated_useful"], totals["rated_settled"]
    needed = MIN_SETTLED_TO_KEEP if useful > NOISE_USEFUL_SHARE * settled else MIN_SETTLED
    if _is_fair_sample(totals) and settled >= needed:
        return Advice(Action.KEEP, f"{useful:,} of its {settled:,} settled findings proved useful.")
    if not totals["findings"] and totals["readable"] >= MIN_CONTESTED_RUNS > totals["contested"]:
        return Advice(Action.KEEP, f"It found nothing in {totals['readable']:,} runs, but no peer did much better.")
    reason = f"Advice needs {needed} settled findings and {MIN_RUNS} runs; it has {settled} and {totals['rated']}."
    if settled >= needed and totals["rated"] >= MIN_RUNS:
        reason = f"What became of most of its {totals['findings']:,} findings is not known."
    if totals["unread"]:
        reason += f" Reading would add {counted(totals['unread'], 'run')}."
    return Advice(Action.TOO_FEW_RUNS, reason)


def _is_fair_sample(totals: Totals) -> bool:
    """People mark what annoys them, so marks on a small part of the findings say little of the rest."""
    is_read = totals["read"] >= MIN_RUNS and 2 * totals["read"] >= totals["rated"]
    return totals["rated"] >= MIN_RUNS and (is_read or 2 * totals["rated_findings"] >= totals["findings"])


def _finished(totals: Totals) -> int:
    return totals["runs"] - totals["unfinished"]
