"""Stored figures depend on what happened, not on how the records arrived."""

import random
import time

import pytest

from canaries.ingest.storing import store_records
from evidence.ingest.projects import project_for
from evidence.models import DAY_COUNTS, AgentDay, Use
from evidence.quality import agent_quality
from hooks.pipeline.event_records import session_record
from tests.support.history import run_records

DAY = 86400


def simulated_records(chance):
    records = []
    for session in ("s1", "s2", "s3"):
        at = time.time() - 10 * DAY
        for _ in range(8):
            at += chance.choice((5, 100, DAY))
            severities = chance.choice((None, [], [1], [0, 2, 3], [None]))
            records += run_records(session, chance.choice(("fd-a", "FD-A", "fd-b", "fd-c")), severities, at=at)
        records.append(session_record(session, at + 60, "ended"))
    return records


def figures(project):
    uses = Use.objects.filter(project=project).order_by("session_id", "number")
    days = AgentDay.objects.filter(project=project).order_by("day", "agent")
    return list(uses.values("session_id", "started_at", "settles_at", "tallies")), list(days.values("day", *DAY_COUNTS))


@pytest.mark.parametrize("seed", range(6))
def test_order_batching_and_repeats_change_no_figure(db, clock, seed):
    chance = random.Random(seed)
    records, tidy, messy = simulated_records(chance), project_for("tidy"), project_for("messy")
    store_records(tidy, records)
    arriving = records + chance.sample(records, 15)
    chance.shuffle(arriving)
    while arriving:
        size = chance.randint(1, 9)
        assert store_records(messy, arriving[:size])["rejected"] == []
        del arriving[:size]
    assert figures(messy) == figures(tidy)
    assert sum(quality.totals["runs"] for quality in agent_quality([messy])) == 24


def test_the_trend_moves_only_on_a_clear_change(history):
    for days, fading in ((40, [0, 1]), (0, [])):
        for _ in range(10):
            history.session({"fd-fading": fading, "fd-same": [1]}, fates={"fd-fading": "fixed", "fd-same": "fixed"})
        history.clock.shift(days * DAY)
    history.session({"fd-new": [1]})
    trends = {quality.key: quality.trend for quality in agent_quality([history.project])}
    assert trends == {"fd-fading": "falling", "fd-same": "steady", "fd-new": None}
