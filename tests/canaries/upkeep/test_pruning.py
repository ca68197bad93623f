import time
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from canaries.evaluation import evaluate_all
from canaries.ingest.storing import store_records
from canaries.models import Canary, CanarySample, Proposal
from canaries.upkeep import pruning
from canaries.upkeep.pruning import FOR_BASELINES, FOR_CANARIES, FOR_PROPOSALS, Pruned, prune_project
from canaries.upkeep.rebuilding import rebuild_project
from evidence.ingest.projects import project_for
from evidence.models import DAY_COUNTS, AgentDay, Evidence, Finding, Review, Run, Session, Use
from evidence.project_files import CONFIDENCE_FILE
from hooks.pipeline.event_records import session_record
from tests.support.history import run_records
from tests.support.plugins import write_json

DAY = 86400


@pytest.fixture(autouse=True)
def small_transactions(monkeypatch):
    monkeypatch.setattr(pruning, "SESSIONS_PER_TRANSACTION", 17)
    monkeypatch.setattr(pruning, "PAUSE_SECONDS", 0)


@pytest.fixture
def short_baselines(monkeypatch):
    """Of 20 sessions, not 100."""
    monkeypatch.setattr("canaries.watch.baseline.HISTORY_USES", 20)


def reviews(history, count, days_ago, name="old"):
    """An hour apart, each with one silent agent. Returns their records."""
    records = []
    for number in range(count):
        at = time.time() - days_ago * DAY + number * 3600
        records += run_records(f"{name}-{number}", "fd-safety", [number % 3], at=at)
        records += run_records(f"{name}-{number}", "fd-style", [], at=at)
    history.store(records)
    return records


def prune(history, days, *, dry_run=False):
    pruned = Pruned()
    prune_project(history.project, timezone.now() - timedelta(days=days), pruned, dry_run=dry_run)
    return pruned


def totals():
    return list(AgentDay.objects.order_by("project", "day", "agent").values("day", "agent", *DAY_COUNTS))


def canary_state():
    evaluate_all()
    return list(Canary.objects.order_by("id").values()), list(CanarySample.objects.order_by("id").values())


def test_old_sessions_go_whole_and_enough_stay_for_a_new_baseline(history):
    reviews(history, 130, 500)
    history.store([session_record("idle", time.time() - 400 * DAY, "started")])
    expected = Pruned(Counter(sessions=31, evidence=120, findings=30), Counter({FOR_BASELINES: 100}))
    assert prune(history, 365, dry_run=True) == expected
    assert Session.objects.count() == 131
    assert prune(history, 365) == expected
    assert [model.objects.count() for model in (Session, Use, Finding, Evidence)] == [100, 100, 100, 400]
    assert sum(day["runs"] for day in totals()) == 200
    assert len(history.exclude("fd-style").baseline) == 100
    assert prune(history, 365).deleted.total() == 0


def test_a_longer_window_keeps_a_longer_history(history, short_baselines):
    history.store([{"kind": "settings", "at": time.time(), "values": {"canary_window_uses": 25}, "warnings": []}])
    reviews(history, 35, 500)
    assert prune(history, 365).deleted["sessions"] == 10


def test_the_main_threads_reviews_take_no_place_in_that_history(history, short_baselines):
    reviews(history, 20, 500)
    history.store(run_records("own", "main:review", [1], at=time.time() - DAY))
    assert prune(history, 365).deleted["sessions"] == 0


def test_an_active_canary_comes_out_the_same(history, short_baselines):
    write_json(history.root / CONFIDENCE_FILE, {"canary_window_days": 365})
    reviews(history, 30, 20)
    history.exclude("fd-style")
    for _ in range(3):
        history.session({"fd-safety": [1]})
    history.clock.shift(200 * DAY)
    reviews(history, 20, 20, "with-the-agent")
    before = canary_state()
    pruned = prune(history, 100)
    assert (pruned.deleted["sessions"], pruned.kept) == (10, {FOR_CANARIES: 23})
    assert canary_state() == before
    assert before[0][0]["status"] == "active"


def test_a_closed_canary_keeps_its_figures_when_its_sessions_go(history, short_baselines):
    reviews(history, 18, 20)
    history.exclude("fd-style")
    history.session({"fd-safety": [1]})
    history.clock.shift(500 * DAY)
    reviews(history, 20, 20, "new")
    before = canary_state()
    assert prune(history, 365).deleted["sessions"] == 19
    assert canary_state() == before
    assert (before[0][0]["status"], len(before[0][0]["baseline"]), len(before[1])) == ("inconclusive", 18, 1)


def test_what_proposals_rest_on_stays_however_few_days_are_asked(history, short_baselines):
    reviews(history, 40, 89)
    before = list(Proposal.objects.values())
    assert prune(history, 0).kept == {FOR_PROPOSALS: 40}
    evaluate_all()
    assert list(Proposal.objects.values()) == before != []


def test_a_session_that_was_resumed_lately_stays(history, short_baselines):
    reviews(history, 23, 500)
    history.store([*run_records("old-0", "fd-safety"), session_record("old-1", time.time(), "ended")])
    prune(history, 365)
    assert set(Session.objects.values_list("session_id", flat=True)) & {"old-0", "old-1", "old-2"} == {"old-0", "old-1"}


def test_pruned_sessions_that_are_sent_again_count_once(history, short_baselines):
    records = reviews(history, 50, 500)
    before = totals()
    prune(history, 365)
    history.store([record for record in records[:8] if record["kind"] == "verdict"])
    assert totals() != before
    history.store(records)
    assert totals() == before


def test_another_projects_session_of_the_same_id_is_left_alone(history, short_baselines):
    store_records(project_for("other"), reviews(history, 21, 500)[:4])
    assert prune(history, 365).deleted["sessions"] == 1
    assert list(Evidence.objects.filter(session_id="old-0").values_list("project__key", flat=True)) == ["other"] * 4


def test_each_source_keeps_its_own_baseline_and_a_rebuild_brings_nothing_back(history, short_baselines):
    reviews(history, 5, 600, "job")
    history.store([session_record(f"job-{n}", time.time() - 600 * DAY, "seen") | {"source": "ci"} for n in range(5)])
    reviews(history, 23, 500)
    assert prune(history, 365).deleted["sessions"] == 3
    assert (Review.objects.count(), Run.objects.count(), Run.objects.filter(source="ci").count()) == (25, 50, 10)
    before = totals()
    rebuild_project(history.project)
    assert totals() == before


def test_an_imported_canary_that_has_only_means_for_a_baseline_holds_nothing_up(history, short_baselines):
    reviews(history, 21, 500)
    history.exclude("fd-style")
    Canary.objects.update(baseline=None)
    assert prune(history, 365).deleted["sessions"] == 1
