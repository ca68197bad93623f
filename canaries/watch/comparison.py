"""What the judge is given of a baseline and its samples, so that it compares like with like."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import mode
from typing import NamedTuple

from canaries.judge import UseCounts
from canaries.judge.metric import MIN_SESSIONS
from canaries.judge.sessions import has_fates, has_findings, known_share, read_counts
from canaries.models import Canary, CanarySample
from canaries.watch.sessions import Version
from evidence.wire.fields import Record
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
    before, after = _compared_counts(canary, samples)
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


def _compared_counts(canary: Canary, samples: Sequence[CanarySample]) -> tuple[list[UseCounts], list[UseCounts]]:
    """What the judge reads of the baseline and the samples.

    For a change, a peer is left out of each session in which it was not set up as it usually was just before.
    """
    before = canary.baseline or []
    after = [sample.setup | {"counts": sample.counts or {}} for sample in samples]
    if canary.is_exclusion:
        return [use["counts"] for use in before], [use["counts"] for use in after]
    newest_first: dict[str, list[tuple[Version, bool]]] = defaultdict(list)
    for use in reversed(before):
        for peer in use["counts"]:
            newest_first[peer].append((Version.last_in(use["versions"], peer), peer in (use["adjusted"] or ())))
    # Each peer's usual version, and whether it was adjusted. Of two that are as common, the newer counts.
    agent, recent = canary.agent, canary.rules.min_baseline
    usual = {peer: mode(seen[:recent]) for peer, seen in newest_first.items()}

    def is_as_usual(peer: str, use: Record) -> bool:
        if peer not in usual:
            return False
        version, is_adjusted = usual[peer]
        is_adjusted_alike = use["adjusted"] is None or (peer in use["adjusted"]) == is_adjusted
        return is_adjusted_alike and version.ran_throughout(use["versions"], peer)

    def kept(use: Record) -> UseCounts:
        return {name: own for name, own in use["counts"].items() if name == agent or is_as_usual(name, use)}

    return list(map(kept, before)), list(map(kept, after))
