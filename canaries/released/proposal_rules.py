from collections import Counter

from canaries.deciding.proposal_preview import Preview, of_exclusion
from canaries.deciding.proposal_rules import PROPOSAL_DAYS, Case, Totals, case_from_corrections
from evidence.advice import MIN_CONTESTED_RUNS, MIN_READABLE_SHARE, case_for_exclusion
from evidence.confidence import Confidence
from evidence.quality import AgentQuality

__all__ = ["MIN_CONTESTED_RUNS", "MIN_READABLE_SHARE", "PROPOSAL_DAYS", "Case", "Totals", "case_against", "preview"]


def case_against(totals: Totals, correction_sessions: int, correction_days: int, settings: Confidence) -> Case | None:
    if case := case_from_corrections(totals, correction_sessions, correction_days, settings):
        return case
    reason = case_for_exclusion(_with_fates(totals))
    return Case("verdicts", reason) if reason else None


def preview(totals: Totals) -> Preview:
    return of_exclusion(AgentQuality(0, "", "", _with_fates(totals)))


def _with_fates(totals: Totals) -> Counter[str]:
    """Totals that say nothing of fates are of open findings."""
    counts = Counter(totals)
    for name, stand_in in (("open", "findings"), ("lost", "sole_serious"), ("lost_serious", "sole_serious")):
        counts.setdefault(name, counts[stand_in])
    return counts
