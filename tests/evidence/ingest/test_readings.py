"""A model's reading, later commits, pull requests and the main thread."""

import itertools
import time
from dataclasses import asdict

import pytest

from canaries.ingest.storing import store_records
from canaries.marks import mark_finding
from canaries.upkeep.rebuilding import rebuild_project
from evidence import reports
from evidence.ingest.projects import project_for
from evidence.models import AgentDay, Evidence, Finding, Project, Review, Run, Session, Use
from tests.support.history import fates_record, run_records

INJECTION = reports.Finding(0, "SQL injection in the order search", file="orders.py", line=40)
LEAK = reports.Finding(2, "File handle leaks when the export fails", file="export.py", line=9)
QUOTE = {"quote": "I have fixed it.", "by": "model", "at": 86400}


def read(run, findings, job="review", **more):
    return {"tool_use_id": run["tool_use_id"], "run_id": run["run_id"], "job": job, "findings": findings} | more


def found(finding, fate="open", **more):
    return asdict(finding) | {"fate": fate, "evidence": None if fate == "open" else QUOTE} | more


def reading(*runs, session="s", **more):
    return {"kind": "reading", "session": session, "at": time.time() + 500, "id": "r", "runs": runs} | more


def session_of(name, source):
    return {
        "kind": "session",
        "session": name,
        "at": time.time(),
        "state": "seen",
        "source": source,
        "checkout": "/shop",
    }


def columns(*names, **lookups):
    return list(Finding.objects.filter(**lookups).order_by("agent", "position").values_list(*names))


def test_it_decides_whole_in_any_order_and_is_paid_for_once(db, clock):
    records = run_records("s", "fd-a", [LEAK, 3], fates="fixed")
    told = reading(read(records[0], [found(INJECTION, "dismissed"), found(LEAK)]), cost_usd=0.02)
    for number, order in enumerate(list(itertools.permutations([*records, told]))[::3]):
        project = project_for(f"order-{number}")
        for record in (*order, told):
            store_records(project, [record])
        assert columns("title", "fate", "fate_basis", project=project) == [
            (INJECTION.title, "dismissed", "model"),
            (LEAK.title, "open", ""),
        ]
        run, day = project.run_set.get(), project.agentday_set.get()
        assert (run.read_by, run.is_rated, run.status, run.p0_count) == ("model", True, "NEEDS_ATTENTION", 1)
        assert (day.rated, day.unread, day.unread_reviews, day.reading_microdollars) == (1, 0, 0, 20_000)
    assert not any(Session.objects.values_list("early_records", flat=True))


def test_ids_and_marks_stay_and_neither_an_import_nor_a_rebuild_undoes_it(history):
    run, verdict = run_records("s", "fd-a", [LEAK, INJECTION])
    history.store([run, verdict])
    leak, injection = Finding.objects.order_by("position")
    mark_finding(leak, "left", "Ada")
    reworded = [
        found(INJECTION, "fixed", title="Order search: SQL injection"),
        found(LEAK, "fixed", file="", line=None),
    ]
    history.store([reading(read(run, reworded))])
    history.store([run | {"reader": 9, "job": "other"}, verdict | {"reader": 9, "findings": []}])
    rebuild_project(history.project)
    assert columns("pk", "fate", "fate_basis") == [(injection.pk, "fixed", "model"), (leak.pk, "left", "person")]
    shown = {"quote": "I have fixed it.", "by": "model", "at": "1970-01-02T00:00:00+00:00", "file": None}
    assert Finding.objects.get(pk=injection.pk).fate_evidence == shown
    assert Evidence.objects.get(event="verdict_recorded").context["finding_count"] == 2


def test_it_decides_jobs_and_faults(history):
    told = {"reader": 1, "job": "review"}
    ours, theirs, helper = (run_records("s", agent, [INJECTION], **told) for agent in ("fd-a", "fd-b", "helper"))
    [missed] = run_records("s", "general-purpose", reader=1, job="other")
    runs = (
        read(ours[0], [found(INJECTION, fault=1), found(LEAK, "fixed", fault=2)]),
        read(theirs[0], [found(INJECTION, fault=3)]),
        read(helper[0], None, job="other"),
        read(missed, [found(reports.Finding(1, "Etwas ganz anderes"), fault=2)], agent="role:deutsch"),
    )
    history.store([*ours, *theirs, *helper, missed, reading(*runs, cost_usd=0.04)])
    assert columns("agent", "convergence", "fate") == [
        ("fd-a", 1, "open"),
        ("fd-a", 2, "fixed"),
        ("fd-b", 1, "open"),
        ("role:deutsch", 2, "fixed"),
    ]
    assert Run.objects.get(job="other").agent == "helper"
    assert list(AgentDay.objects.values_list("reading_microdollars", flat=True)) == [10_000] * 4


def test_a_report_that_the_model_was_not_shown_keeps_its_findings_and_is_not_rated(history):
    run, *rest = run_records("s", "fd-a", [LEAK])
    history.store([run, *rest, reading(read(run, None))])
    assert list(Run.objects.values_list("read_by", "is_rated", "finding_count")) == [("model", False, 1)]


def test_a_commit_lies_over_a_reading_and_its_evidence_goes_with_the_details(history):
    run, verdict = run_records("s", "fd-a", [INJECTION])
    commit = fates_record(verdict, ["fixed"], basis="commit")
    commit["findings"][0]["evidence"] = {"quote": "Bind the query", "by": "commit"}
    history.store([run, verdict, commit, reading(read(run, [found(INJECTION, "left")]))])
    history.store([fates_record(verdict, ["open"], later=999) | {"reader": 5}])
    assert columns("fate", "fate_basis", "fate_evidence__quote") == [("fixed", "commit", "Bind the query")]
    Project.objects.update(settings={"store_finding_details": False})
    rebuild_project(history.project)
    assert columns("fate", "fate_evidence") == [("fixed", None)]
    assert "Bind the" not in (stored := repr(list(Run.objects.values()))) and "I have fixed" not in stored


def test_a_pull_request_is_one_review_whose_stated_fates_come_first(history):
    told = {"reader": 1, "job": "review"}
    first, verdict = run_records("pr-1", "bot:a", [INJECTION, LEAK, 3], at=time.time() - 86400, **told)
    seen = fates_record(verdict, ["dismissed", "fixed", "fixed"], basis="edit")
    seen["findings"][0]["basis"] = "tool"
    third = verdict["findings"][2]
    by_model = reading(read(first, [found(INJECTION, "fixed"), found(LEAK, "left"), third]), session="pr-1")
    history.store([session_of("pr-1", "pr"), first, verdict, seen, by_model])
    history.store(run_records("pr-1", "bot:b", [INJECTION], **told))
    assert columns("fate", "fate_basis", "convergence") == [
        ("dismissed", "tool", 2),
        ("left", "model", 1),
        ("fixed", "edit", 1),
        ("dismissed", "tool", 2),
    ]
    assert Review.objects.get().source == Use.objects.get().source == "pr"


@pytest.mark.parametrize("order", [1, -1])
def test_a_bots_fix_after_a_local_review_of_its_branch_was_caught_later(history, order):
    def review(session, source, branch, hours_ago):
        told = {"branch": branch, "at": time.time() - hours_ago * 3600, "fates": ["fixed", "open"]}
        return [session_of(session, source), *run_records(session, "fd-a", [1, 2], **told)]

    local = review("early", "local", "cart", 9) + review("last", "local", "cart", 5) + review("x", "local", "cart", 1)
    for records in [local, review("pr-1", "pr", "cart", 3) + review("pr-2", "pr", "unseen", 3)][::order]:
        history.store(records)
    caught = Finding.objects.get(missed_by__isnull=False)
    assert (caught.run.session_id, caught.fate, caught.missed_by.session_id) == ("pr-1", "fixed", "last")
    mark_finding(caught, "left", "Ada")
    assert not Finding.objects.filter(missed_by__isnull=False)


@pytest.mark.parametrize(("own", "job"), [([LEAK], "review"), ([], "other")])
def test_what_the_main_thread_repeats_of_a_subagent_counts_once(history, own, job):
    told = {"reader": 1, "job": "review"}
    history.store(run_records("s", "main:review", [INJECTION, *own], at=time.time() - 10, **told))
    history.store(run_records("s", "fd-a", [INJECTION], **told))
    for _ in range(2):
        assert columns("agent", "title", "convergence") == [("fd-a", INJECTION.title, 1)] + [
            ("main:review", LEAK.title, 1)
        ] * len(own)
        assert Run.objects.get(agent="main:review").job == job
        rebuild_project(history.project)


def test_a_session_stored_as_local_never_becomes_cis(history):
    for source in ("local", "ci"):
        history.store([session_of("s", source), *run_records("s", "fd-a", [1], fates="fixed", job="review")])
    assert columns("source", "fate") == [("local", "fixed")] * 2


def test_a_call_id_that_a_gateway_repeats_joins_nothing(history):
    history.store([record for _ in range(2) for record in run_records("s", "fd-a", [1], tool_use_id="call_0")])
    assert (Run.objects.count(), Finding.objects.count()) == (2, 2)
