"""The uses before an override, in the shape that the judge reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime

from canaries.judge import HISTORY_USES, Means, Rules, UseCounts, means
from evidence.ingest.journal import Journal
from evidence.models import Project, Use
from evidence.totals.uses import tallies_before
from evidence.wire.fields import Record


def judge_counts(tallies: Mapping[str, Mapping[str, int]]) -> dict[str, Record]:
    return {
        agent: {
            **{name: tally.get(name, 0) for name in ("dispatches", "overrides", "agent_wrong", "verdicts", "readable")},
            **{name: tally.get(name, 0) if tally.get("readable") else None for name in ("findings", "serious")},
        }
        for agent, tally in tallies.items()
    }


def history_length(rules: Rules) -> int:
    return max(HISTORY_USES, rules.window_uses, rules.min_baseline)


def earlier_uses(project: Project, moment: datetime, rules: Rules) -> list[Record]:
    """Oldest first; each has `session`, `at`, `counts` and `models`."""
    uses = Use.objects.filter(project=project, started_at__lte=moment).order_by("-started_at", "-id")
    return [_before(project, use, moment) for use in reversed(uses[: history_length(rules)])]


def counts_of(baseline: Sequence[Record]) -> list[UseCounts]:
    return [use["counts"] for use in baseline]


def baseline_means(baseline: Sequence[Record], rules: Rules) -> Means | None:
    return means(counts_of(baseline[-rules.window_uses :])) if len(baseline) >= rules.min_baseline else None


def _before(project: Project, use: Use, moment: datetime) -> Record:
    tallies = use.tallies
    if use.last_run_at > moment:
        tallies = tallies_before(Journal(project).log(use.session_id, moment), use.number, moment)
    return {
        "session": use.key,
        "at": use.started_at.isoformat(),
        "counts": judge_counts(tallies),
        "models": use.agent_models,
    }
