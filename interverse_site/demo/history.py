"""Plays seven weeks of a team's reviews through the pipeline that real ones take. The judge decides every outcome.

All times count back from the start of the demo, so that the same seed gives the same outcomes at any date and hour.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from random import Random

from canaries.evaluation import evaluate_canary, evaluate_project
from canaries.ingest.storing import store_records
from canaries.models import Canary
from canaries.routing.survey import survey
from evidence.ingest.projects import project_for
from evidence.models import Finding, Project
from evidence.wire.fields import Record, as_datetime
from hooks.pipeline.run_records import SessionPlace
from interverse_site.demo.repository import commit_exclusion, create_repository
from interverse_site.demo.sessions import LONGEST_SESSION, correction_records, session_id, session_records
from signals.base.refusal import Refusal

SEED = 1
DAYS = 49
HOUR, DAY = 3600, 86400
# By days before the demo. The first does no harm, the second takes away the best reviewer, and the third is recent.
EXCLUSIONS = {
    34: ("fd-game-design", "This is a shop, not a game: most of its findings are marked wrong."),
    12: ("fd-correctness", "It is the slowest reviewer, and uses the most tokens."),
    3: ("fd-user-product", "It seldom finds anything serious."),
}


def simulate_history(parent: Path, now: float) -> Path:
    """Returns the repository, which it creates in `parent`."""
    rng, file = Random(SEED), create_repository(parent, now - DAYS * DAY)
    root, project = Path(file.root), project_for(file.root)
    excluded: list[str] = []
    for days_ago in range(DAYS, 0, -1):
        day_start = now - days_ago * DAY
        if days_ago in EXCLUSIONS:
            agent, reason = EXCLUSIONS[days_ago]
            _store(project, [commit_exclusion(file, agent, reason, day_start)])
            excluded.append(agent)
        _work_a_day(rng, project, root, excluded, day_start)
        for canary in Canary.objects.filter(project=project).active():
            evaluate_canary(canary, now=as_datetime(day_start + DAY))
    _store(project, survey(file))
    evaluate_project(project)
    return root


def _work_a_day(rng: Random, project: Project, root: Path, excluded: list[str], day_start: float) -> None:
    records: list[Record] = []
    for hour in sorted(rng.sample(range(16, 24), rng.randint(2, 4))):
        start = day_start + hour * HOUR + rng.uniform(0, HOUR - LONGEST_SESSION)
        records += session_records(rng, SessionPlace(session_id(rng), root, excluded), start)
    _store(project, records)
    findings = Finding.objects.filter(project=project, ts__gte=as_datetime(day_start)).order_by("id")
    _store(project, list(correction_records(rng, list(findings))))


def _store(project: Project, records: Sequence[Record]) -> None:
    if rejected := store_records(project, records, from_hooks=True)["rejected"]:
        raise Refusal(f"A simulated record was refused: {rejected[0]['reason']}")
