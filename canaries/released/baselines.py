from dataclasses import asdict, replace
from datetime import datetime

from canaries.judge import Rules
from canaries.models import Canary
from canaries.watch.baselines import baseline_means, baseline_of, counts_of, history_length
from canaries.watch.scope import choose_source, judge_counts
from evidence.models import Project
from evidence.wire.fields import Record

__all__ = ["baseline_means", "counts_of", "earlier_uses", "history_length", "judge_counts"]


def earlier_uses(project: Project, moment: datetime, rules: Rules) -> list[Record]:
    settings = asdict(replace(project.confidence, canary_min_baseline=rules.min_baseline))
    canary = Canary(project=project, applied_at=moment, settings=settings, window_uses=rules.window_uses)
    canary.source = choose_source(canary)
    return baseline_of(canary)
