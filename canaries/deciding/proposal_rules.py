"""When the evidence calls for an override, and for which."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from canaries.kinds import EXCLUDE, GUIDANCE, MODEL
from evidence.advice import Action, Advice
from evidence.confidence import Confidence
from signals.base.text import counted

PROPOSAL_DAYS = 90
KIND_OF_ADVICE = {Action.EXCLUDE: EXCLUDE, Action.TRY_CHEAPER_MODEL: MODEL, Action.GUIDE: GUIDANCE}

Totals = Mapping[str, int]


class Case(NamedTuple):
    road: str
    reason: str
    kind: str = EXCLUDE.name
    change: Mapping[str, object] = {}


def case_from_corrections(totals: Totals, sessions: int, days: int, settings: Confidence) -> Case | None:
    """`sessions` and `days` are those that its corrections come from."""
    corrections, wrong = totals["overrides"], totals["agent_wrong"]
    is_widespread = sessions >= settings.min_sessions and days >= settings.min_diversity
    is_mostly_wrong = 100 * wrong >= settings.min_agent_wrong_pct * corrections
    # People mark only what annoys them, so a few marks must not outweigh many fixes.
    is_outweighed = totals.get("useful", 0) > wrong
    if corrections < max(settings.min_events, 1) or not is_widespread or not is_mostly_wrong or is_outweighed:
        return None
    spread = f"{counted(sessions, 'session')} on {counted(days, 'day')}"
    return Case("corrections", f"{wrong:,} of its {corrections:,} corrections, from {spread}, say that it was wrong.")


def case_from_advice(advice: Advice) -> Case | None:
    kind = KIND_OF_ADVICE.get(advice.action)
    return Case("verdicts", advice.reason, kind.name, advice.change) if kind else None
