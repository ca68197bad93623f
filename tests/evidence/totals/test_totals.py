"""Stored figures depend on what happened, not on how the records arrived."""

import random
import time
from datetime import UTC, datetime
from unittest import mock

import pytest
from django.utils import timezone

from canaries.ingest.storing import store_records
from evidence import reports
from evidence.confidence import check_confidence
from evidence.ingest.projects import project_for
from evidence.models import AgentDay, Finding, Review, Run, SpendDay, Use
from evidence.quality import agent_quality
from evidence.totals.tallies import Tally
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


def test_the_uses_between_two_changed_days_are_not_read(db, clock):
    project, first = project_for("shop"), datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
    store_records(project, run_records("between", "fd-a", [1], at=first + 10 * DAY))
    Use.objects.update(parts={"days": ["unreadable"]})
    early, late = run_records("early", "fd-a", [1], at=first), run_records("late", "fd-a", [1], at=first + 20 * DAY)
    store_records(project, early + late)
    assert sorted(AgentDay.objects.values_list("day__day", "runs")) == [(1, 1), (11, 1), (21, 1)]


def test_runs_that_are_sent_again_do_not_each_have_the_settings_checked(db, clock):
    def checks(runs):
        project = project_for(f"shop-{runs}")
        records = [record for _ in range(runs) for record in run_records("s1", "fd-a", [1])]
        store_records(project, records)
        with mock.patch("evidence.models.project.check_confidence", wraps=check_confidence) as check:
            store_records(project, records)
        return check.call_count

    assert checks(20) == checks(2)


def test_a_fault_that_many_reviewers_share_is_weighed_once():
    def looks(reviewers):
        runs = [
            Run(agent=f"fd-{n}", job="review", is_readable=True, started_at=timezone.now()) for n in range(reviewers)
        ]
        for run in runs:
            run.listed_findings = [Finding(agent=run.agent, fault=1, convergence=reviewers)]
        with mock.patch.object(Finding, "is_serious", mock.PropertyMock(return_value=False)) as look:
            Tally(runs, [])
        return look.call_count

    assert looks(40) == 10 * looks(4)
