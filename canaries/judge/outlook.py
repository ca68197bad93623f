"""What a canary can be expected to show, and when."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from canaries.judge.change import Change
from canaries.judge.exclusion import Exclusion
from canaries.judge.metric import Trial
from canaries.judge.sessions import Session
from canaries.judge.values import Rules, UseCounts
from signals.base.text import counted

# With fewer events than this behind it, even a doubling or a halving is lost in the counting noise.
ENOUGH_EVENTS = 10


class Outlook(NamedTuple):
    """The sessions until a decision, if those to come are like the baseline's, and what that lacks to show anything."""

    uses: int
    gaps: list[str]


def baseline_gap(baseline: Sequence[UseCounts], rules: Rules) -> str | None:
    needed = max(rules.min_baseline, 1)
    if len(baseline) >= needed:
        return None
    return f"There is no baseline: it takes {counted(needed, 'earlier session')}, and the project has {len(baseline)}."


def outlook_of(agent: str, baseline: Sequence[UseCounts], rules: Rules, *, is_change: bool = False) -> Outlook:
    if is_change:
        change = Change(agent, baseline, rules)
        return _played_on(change, baseline, _change_gaps(change) if baseline else [])
    exclusion = Exclusion(agent, baseline, rules)
    return _played_on(exclusion, baseline, _exclusion_gaps(exclusion))


def history_gaps(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> list[str]:
    return outlook_of(agent, baseline, rules).gaps


def uses_to_decide(agent: str, baseline: Sequence[UseCounts], rules: Rules) -> int:
    return outlook_of(agent, baseline, rules).uses


def further_uses(watch: Trial) -> int:
    """Play an undecided canary on to its end. This uses the watch up."""
    seen = watch.uses
    watch.follow(_likely_future(watch))
    return watch.uses - seen


def _played_on(watch: Trial, baseline: Sequence[UseCounts], gaps: list[str]) -> Outlook:
    if gap := baseline_gap(baseline, watch.rules):
        return Outlook(watch.rules.window_uses, [gap, *gaps])
    return Outlook(further_uses(watch), gaps)


def _likely_future(watch: Trial) -> Iterator[Session]:
    """The baseline and the samples by turns, since a change seen so far is partly chance."""
    samples = cycle(list(watch.seen))
    has_samples = bool(watch.seen)
    for earlier in cycle(reversed(watch.history)):
        yield earlier
        if has_samples:
            yield next(samples)


def _exclusion_gaps(watch: Exclusion) -> list[str]:
    """Either verdicts or corrections are enough."""
    verdicts, corrections = _verdict_gap(watch), _correction_gap(watch)
    return [verdicts, corrections] if verdicts and corrections else []


def _verdict_gap(watch: Exclusion) -> str | None:
    losses = watch.main
    before = losses.shown.before
    if losses.has_baseline() and before.events >= ENOUGH_EVENTS:
        return None
    if not before.sessions:
        return "The history holds no readable verdicts, so a loss of serious findings cannot be seen."
    findings = counted(round(before.events), f"{losses.row.name} finding")
    held = f"{findings} in {counted(before.sessions, 'reviewed session')}"
    return f"The history's verdicts hold {held}; to see a loss takes about {ENOUGH_EVENTS}, over several sessions."


def _correction_gap(watch: Exclusion) -> str | None:
    before = watch.metrics["corrections"].shown.before
    if watch.metrics["corrections"].has_baseline() and before.events >= ENOUGH_EVENTS:
        return None
    if not watch.is_corrected:
        return "The history holds no corrections, so a rise in them cannot be seen."
    corrections, sessions = counted(int(before.events), "correction"), counted(before.sessions, "session")
    held = f"{corrections} of the other reviewers in {sessions}"
    return f"The history holds {held}; to see a doubling takes about {ENOUGH_EVENTS}, over several sessions."


def _change_gaps(watch: Change) -> list[str]:
    main = watch.main
    if (events := round(main.own.before.events)) < ENOUGH_EVENTS:
        findings = counted(events, f"{main.row.name} finding")
        return [f"The history holds {findings} of this reviewer; to see a loss takes about {ENOUGH_EVENTS}."]
    if main.shown is main.own:
        return ["Too few peers review beside it, so a change in the code could be taken for a change in the reviewer."]
    return []
