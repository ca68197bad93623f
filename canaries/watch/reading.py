"""What a canary does about reviews that nobody has read, and so have no fates to compare."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from canaries.judge import UseCounts
from canaries.judge.metric import MIN_SESSIONS
from canaries.judge.sessions import has_fates, has_findings, known_share, read_counts
from canaries.models import Canary, CanarySample
from canaries.watch.peers import compared_counts
from signals.base.text import counted

# A session that is still unread after this long is taken to stay so.
READING_TAKES = timedelta(days=3)
BLIND = (
    "Too few of the {} reviews have been read to tell which findings were useful, so the canary sees only how many "
    "are reported and corrected. `interverse read` has a model read them."
)


class Compared(NamedTuple):
    """The counts for the judge, what they cannot show, and until when a sample's reading may yet arrive."""

    before: list[UseCounts]
    after: list[UseCounts]
    note: str = ""
    waits_until: datetime | None = None


def like_with_like(canary: Canary, samples: Sequence[CanarySample], now: datetime) -> Compared:
    """Useful findings are judged while both sides have fates. If the samples stay unread, neither side's are used."""
    before, after = compared_counts(canary, samples)
    if not canary.counts_faults or canary.baseline_means is None:
        return Compared(before, after)
    if not known_share(before, canary.rules):
        return Compared(before, after, BLIND.format("earlier"))
    due = [sample.ts + READING_TAKES for sample, use in zip(samples, after, strict=True) if _is_unread(use)]
    waiting = [moment for moment in due if moment > now]
    if len(due) - len(waiting) >= max(sum(map(has_fates, after)) + 1, MIN_SESSIONS):
        return Compared([_as_reported(canary, use) for use in before], after, BLIND.format("later"))
    note = f"Useful findings are not known for {counted(len(due), 'unread session')}." if due else ""
    return Compared(before, after, note, min(waiting, default=None))


def _is_unread(use: UseCounts) -> bool:
    has_prose = any(read_counts(own).unread > (own.get("unfinished") or 0) for own in use.values())
    return not has_fates(use) and (has_findings(use) or has_prose)


def _as_reported(canary: Canary, use: UseCounts) -> UseCounts:
    """Without its fates. An excluded reviewer's serious findings that are known to be of no use are still no loss."""
    counts = {agent: {**own, "useful": None} for agent, own in use.items()}
    if canary.is_exclusion and has_fates(use) and "useful_serious" in (own := counts.get(canary.agent, {})):
        own |= {"serious": own["useful_serious"], "sole_serious": own["sole_useful_serious"]}
    return counts
