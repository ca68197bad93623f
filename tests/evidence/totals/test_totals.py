"""Stored figures depend on what happened, not on how the records arrived."""

import random
import time

import pytest

from canaries.ingest.storing import store_records
from evidence import reports
from evidence.ingest.projects import project_for
from evidence.models import AgentDay, Finding, Review, Run, SpendDay, Use
from evidence.quality import agent_quality
from evidence.wire.records import FATES, TOKEN_KINDS
from hooks.pipeline.event_records import session_record
from tests.support.history import run_records

DAY = 86400
SHARED = reports.Finding(1, "SQL injection in the order search", file="orders.py", line=40)


def simulated_records(chance):
    records = []
    for session in ("s1", "s2", "s3"):
        at = time.time() - 10 * DAY
        for _ in range(8):
            at += chance.choice((5, 100, DAY))
            records += accounts_of_a_run(chance, session, at)
        records.append(session_record(session, at + 60, "ended") | {"source": chance.choice(("local", "local", "ci"))})
    return records


def accounts_of_a_run(chance, session, at):
    """As an import tells of it, as the hook at its launch does, and as an older reader did."""
    agent = chance.choice(("fd-a", "FD-A", "fd-b", "role:reuse"))
    severities = chance.choice((None, [], [1], [0, 2, 3], [None], [SHARED, 2]))
    told = {"job": "review", "reader": 1, "saw_prompt": True, "model": chance.choice(("big", "small"))}
    run, *results = run_records(session, agent, severities, at=at, fates=chance.choices(FATES, k=3), **told)
    launch = run | {"agent": "general-purpose", "job": None, "saw_prompt": False, "tokens": None, "ended_at": None}
    older = run | {"reader": 0, "job": None, "tool_use_id": "", "tokens": dict.fromkeys(TOKEN_KINDS, 999)}
    misread = [results[0] | {"reader": 0, "findings": [{"severity": 0, "title": "Critical points"}]}] if results else []
    return [run, *results, launch, older, *misread]


def figures(project):
    """Without ids, and without the columns that hold a reviewer's name as it was first spelled."""

    def rows(model, *order):
        left_out = ("id", "former_findings", "name", "parts", "request", "results")
        names = [f.name for f in model._meta.fields if not f.is_relation and f.name not in left_out]
        return list(model.objects.filter(project=project).order_by(*order).values(*names))

    days = [rows(model, "day", "agent", "source", "model") for model in (AgentDay, SpendDay)]
    reviews = [rows(Review, "session_id", "started_at"), rows(Run, "tool_use_id")]
    return rows(Use, "session_id", "number"), days, reviews, rows(Finding, "run__tool_use_id", "position")


@pytest.mark.parametrize("seed", range(6))
def test_order_batching_and_repeats_change_no_figure(db, clock, seed):
    chance = random.Random(seed)
    records, tidy, messy = simulated_records(chance), project_for("tidy"), project_for("messy")
    store_records(tidy, records)
    arriving = records + chance.sample(records, 15)
    chance.shuffle(arriving)
    while arriving:
        size = chance.randint(1, 20)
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
