"""A run is known by its ids, whatever else its accounts disagree on."""

import itertools
import time

import pytest

from canaries.ingest import storing
from canaries.ingest.storing import store_records
from evidence.ingest.projects import project_for
from evidence.models import Evidence, Finding, Run
from evidence.quality import agent_quality, other_runs
from evidence.wire.records import TOKEN_KINDS
from tests.support.history import run_records

GENERIC = "general-purpose"


@pytest.fixture
def project(db, clock):
    return project_for("shop")


def store(project, *records):
    for record in records:
        assert store_records(project, [record])["rejected"] == []


def runs(project, *columns):
    return list(Run.objects.filter(project=project).order_by("started_at").values_list(*columns))


def in_every_order(*records):
    for number, order in enumerate(itertools.permutations(records)):
        project = project_for(f"order-{number}")
        store(project, *order)
        yield project


def test_the_account_that_saw_the_prompt_names_the_reviewer(project):
    blind, verdict = run_records("s", GENERIC, [1], reader=1, job="other", description="Task 3")
    seeing = blind | {"agent": "role:reuse", "job": "review", "saw_prompt": True, "tokens": None, "ended_at": None}
    for project in in_every_order(blind, verdict, seeing):
        assert runs(project, "name", "subagent_type", "job", "tokens", "p1_count") == [
            ("role:reuse", GENERIC, "review", 1000, 1)
        ]
        assert list(Finding.objects.filter(project=project).values_list("agent", flat=True)) == ["role:reuse"]
        assert [(quality.key, quality.totals["runs"]) for quality in agent_quality([project])] == [("role:reuse", 1)]


def test_accounts_with_one_id_each_become_one_run_when_a_third_has_both(project):
    whole, verdict = run_records("s", "fd-a", [0])
    call, subagent = whole | {"run_id": "", "tokens": None}, whole | {"tool_use_id": ""}
    for project in in_every_order(call, subagent, verdict | {"tool_use_id": ""}, whole):
        assert runs(project, "tool_use_id", "run_id", "tokens", "finding_count") == [
            (whole["tool_use_id"], whole["run_id"], 1000, 1)
        ]
        assert Evidence.objects.filter(project=project).count() == 2


def test_a_resumed_agent_makes_a_new_run_and_a_new_review(project):
    first = run_records("s", "fd-a", [0, 1], run_id="agent")
    second = run_records("s", "fd-a", [], run_id="agent", at=time.time() + 300, tokens=50)
    for project in in_every_order(*first, *second):
        store(project, *(record | {"tool_use_id": ""} for record in first + second))
        assert runs(project, "tokens", "finding_count") == [(1000, 2), (50, 0)]
        assert len(set(runs(project, "review"))) == 2


def test_a_newer_reader_replaces_what_an_older_saw_and_the_older_cannot_take_it_back(project):
    run, verdict = run_records("s", "fd-a", [0, 1, 2], tokens=9000)
    fewer = dict.fromkeys(TOKEN_KINDS, 100)
    again = (
        run | {"reader": 1, "tokens": fewer, "job": "review"},
        verdict | {"reader": 1, "findings": [], "status": "CLEAN"},
    )
    for project in in_every_order(run, verdict, *again):
        assert runs(project, "tokens", "finding_count", "status") == [(400, 0, "CLEAN")]
        assert agent_quality([project])[0].tokens == 400


@pytest.mark.parametrize("told", [{"job": "other"}, {"job": "check"}, {"job": "review", "unfinished": True}])
def test_only_a_finished_review_has_findings_and_they_come_back_with_ids_and_marks(project, told):
    run, verdict = run_records("s", "fd-a", [0, 2])
    store(project, run, verdict)
    wrong = Finding.objects.get(severity=0)
    store(
        project,
        {
            "kind": "correction",
            "id": "c",
            "at": time.time(),
            "agent": "fd-a",
            "reason": "agent_wrong",
            "finding": f"#{wrong.pk}",
        },
    )
    before = list(Finding.objects.order_by("id").values())

    store(project, verdict | {"reader": 1}, run | told | {"reader": 1})
    assert not Finding.objects.exists() and runs(project, "finding_count", "status") == [(None, "")]
    [quality] = agent_quality([project])
    assert (quality.score, quality.totals["unfinished"]) == (None, told["job"] == "review")
    assert other_runs([project])["runs"] == (told["job"] != "review")

    store(project, run | {"job": "review", "reader": 2}, verdict | {"reader": 2})
    assert list(Finding.objects.order_by("id").values()) == before


def test_a_run_that_an_import_saw_unfinished_is_finished_by_a_later_one(project):
    run, verdict = run_records("s", "fd-a", [1], reader=1, job="review")
    halfway = run | {"tokens": dict.fromkeys(TOKEN_KINDS, 0) | {"output_tokens": 5}, "unfinished": True}
    for project in in_every_order(halfway, run, verdict):
        assert runs(project, "unfinished", "finding_count") == [(False, 1)]


def test_how_a_run_ended_may_be_told_later_with_no_more_tokens(project):
    [run] = run_records("s", "fd-a", reader=1, job="review")
    for unfinished in (False, True, False):
        store(project, run | {"unfinished": unfinished}, run | {"tokens": None, "ended_at": None})
        assert runs(project, "unfinished") == [(unfinished,)]


def test_an_import_that_lacks_a_runs_transcript_takes_nothing_from_it(project):
    run, verdict = run_records("s", "fd-a", [1])
    store(project, run, verdict, run | {"reader": 1, "job": "review", "tokens": None, "unfinished": True})
    assert runs(project, "unfinished", "finding_count", "tokens") == [(False, 1, 1000)]


@pytest.mark.parametrize(("job", "stored"), [("review", "review"), (None, "other")])
def test_what_an_older_reader_took_for_a_report_goes_when_a_newer_finds_none(project, job, stored):
    run, verdict = run_records("s", "helper", [0])
    store(project, run, verdict, run | {"reader": 1, "job": job})
    assert runs(project, "job", "finding_count") == [(stored, None)] and not Finding.objects.exists()


def test_unranked_findings_are_none_of_any_severity_and_a_number_alone_says_nothing_of_them(project):
    run, verdict = run_records("s", "fd-b", [], at=time.time() + 1)
    store(project, *run_records("s", "fd-a", [None, None]), run, verdict | {"findings": None, "count": 3})
    assert runs(project, "finding_count", "p0_count", "p3_count") == [(2, 0, 0), (3, None, None)]


def test_where_the_request_tells_nothing_the_answer_decides(project):
    store(
        project, *run_records("s", "helper", [2], reader=1), *run_records("s", "helper", at=time.time() + 60, reader=1)
    )
    assert runs(project, "job") == [("review",), ("other",)]


def test_an_older_laptops_runs_get_their_roles_from_type_and_description(project):
    now = time.time()
    store(project, *run_records("s", GENERIC, [2], description="Code reuse review"))
    store(project, *run_records("s", "Explore", [0], description="Explore the payment code", at=now + 1))
    assert runs(project, "name", "job", "finding_count") == [("role:reuse", "review", 1), ("Explore", "other", None)]


def test_a_generic_subagent_that_wrote_two_agents_reports_is_a_run_of_each(project):
    run, verdict = run_records("s", GENERIC, [1])
    reports = [verdict | {"agent": agent, "basis": "report"} for agent in ("fd-a", "fd-b")]
    store(project, run, *reports, *reports, run)
    assert sorted(runs(project, "name", "finding_count", "tokens")) == [("fd-a", 1, 1000), ("fd-b", 1, None)]


def test_a_loose_spelling_joins_the_known_agent(project):
    store(project, *run_records("s", "cart-reviewer", [1]), *run_records("t", "Cart Reviewer", [1]))
    assert [(quality.name, quality.totals["runs"]) for quality in agent_quality([project])] == [("cart-reviewer", 2)]


@pytest.mark.parametrize("error", [KeyError, TypeError, ValueError, AttributeError])
def test_our_own_error_does_not_pass_for_a_bad_record(project, monkeypatch, error):
    def broken(batch, record):
        raise error("ours")

    monkeypatch.setitem(storing.STEPS[1], "verdict", broken)
    with pytest.raises(error):
        store_records(project, run_records("s", "fd-a", [1]))
    assert not Run.objects.exists()


def test_the_zeros_that_an_older_laptop_tells_of_are_unknown_tokens(project):
    run = run_records("s", "fd-safety")[0]
    store(project, run | {"model": "claude-haiku-4-5", "tokens": dict.fromkeys(TOKEN_KINDS, 0), "usage": None})
    assert runs(project, "tokens", "usage") == [(None, {})]
