"""When the evidence calls for excluding an agent, and what that would save and lose."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from evidence.confidence import Confidence
from evidence.quality import known_tokens
from evidence.wire.fields import Record
from signals.base.text import counted

PROPOSAL_DAYS = 90
# After 15 chances with no serious finding, the chance of one is below 20% with 95% confidence.
MIN_CONTESTED_RUNS = 15
# A report with findings is harder to read than one without, so unread reports may hide an agent's best work.
MIN_READABLE_SHARE = 0.75

Totals = Mapping[str, int]


class Case(NamedTuple):
    road: str
    reason: str


def case_against(totals: Totals, correction_sessions: int, correction_days: int, settings: Confidence) -> Case | None:
    corrections, wrong = totals["overrides"], totals["agent_wrong"]
    if (
        corrections >= max(settings.min_events, 1)
        and correction_sessions >= settings.min_sessions
        and correction_days >= settings.min_diversity
        and 100 * wrong >= settings.min_agent_wrong_pct * corrections
    ):
        spread = f"{counted(correction_sessions, 'session')} on {counted(correction_days, 'day')}"
        return Case(
            "corrections", f"{wrong:,} of its {corrections:,} corrections, from {spread}, say that it was wrong."
        )
    if (
        totals["contested"] >= MIN_CONTESTED_RUNS
        and totals["readable"] >= MIN_READABLE_SHARE * totals["runs"]
        and not totals["serious"]
        and not totals["unranked"]
    ):
        found = "nothing" if not totals["findings"] else "nothing above P2"
        standing = " that was not marked wrong" if totals["p0"] + totals["p1"] else ""
        contested = f"{totals['contested']} of them in reviews where its peers found something"
        return Case("verdicts", f"It found {found}{standing} in {counted(totals['readable'], 'run')}, {contested}.")
    return None


def preview(totals: Totals) -> Record:
    """From the last 90 days. What is not known is None."""
    tokens = known_tokens(totals)
    lost = totals["sole_serious"] if totals["readable"] else None
    runs = counted(totals["runs"], "run")
    if tokens is None:
        saves = f"Over the last {PROPOSAL_DAYS} days it would have saved {runs}, whose tokens are not known."
    else:
        at_least = "at least " if totals["costed_runs"] < totals["runs"] else ""
        saves = f"Over the last {PROPOSAL_DAYS} days it would have saved {at_least}{tokens:,} tokens in {runs}."
    if lost is None:
        loses = "What it would have lost is not known: none of the agent's reports could be read."
    else:
        read = f"{totals['readable']} of {totals['runs']} reports read"
        loses = f"It would have lost {counted(lost, 'serious finding')} that only this agent made ({read})."
    return {"runs": totals["runs"], "tokens_saved": tokens, "serious_lost": lost, "saves": saves, "loses": loses}
