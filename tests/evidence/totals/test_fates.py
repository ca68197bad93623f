"""Faults, and the fates that their findings share."""

import itertools
import time
from dataclasses import replace

import pytest

from canaries.marks import mark_finding, rejoin_finding, separate_finding, unmark_finding
from canaries.upkeep.rebuilding import rebuild_project
from evidence import reports
from evidence.models import Finding, Run, Session, Use
from evidence.quality import agent_quality
from evidence.totals.tallies import FAULT_PARTS
from hooks.pipeline.event_records import session_record
from tests.support.history import fates_record, run_records

INJECTION = reports.Finding(0, "SQL injection in the order search", file="orders.py", line=40)
REWORDED = reports.Finding(1, "The order search allows SQL injection", file="orders.py", line=41)


def fates(**lookups):
    return list(Finding.objects.filter(**lookups).order_by("agent", "position").values_list("fate", "fate_basis"))


def test_a_fault_counts_once_for_a_reviewer_and_once_for_the_review(history):
    history.session({"fd-a": [REWORDED, INJECTION, 1], "fd-b": [REWORDED]}, fates={"fd-b": "fixed"})
    own = Finding.objects.filter(agent="fd-a").order_by("position")
    assert list(own.values_list("convergence", "is_repeat", "fate")) == [
        (2, True, "fixed"),
        (2, False, "fixed"),
        (1, False, "open"),
    ]
    tallies = Use.objects.get().tallies
    assert sum(tally["serious_parts"] for tally in tallies.values()) == 2 * FAULT_PARTS
    assert sum(tally["useful_parts"] for tally in tallies.values()) == FAULT_PARTS
    assert (tallies["fd-a"]["lost"], list(own.lost_without_agent())) == (1, [own[2]])


def test_saying_it_twice_earns_nothing(history):
    history.session({"fd-once": [INJECTION]}, fates={"fd-once": "fixed"})
    history.session({"fd-twice": [INJECTION, REWORDED]}, fates={"fd-twice": "fixed"})
    once, twice = agent_quality([history.project])
    assert once.score == twice.score and twice.totals["sole_serious"] == 1


@pytest.mark.parametrize(
    ("weaker", "stronger"),
    [
        (("left", ""), ("dismissed", "words")),
        (("fixed", "edit+words"), ("dismissed", "check")),
        (("dismissed", "check"), ("fixed", "tool")),
        (("dismissed", "words"), ("fixed", "edit+words")),
    ],
)
def test_a_faults_findings_share_its_best_evidenced_fate(history, weaker, stronger):
    for session, signs in enumerate(itertools.permutations((weaker, stronger))):
        for agent, (fate, basis) in zip(("fd-a", "fd-b"), signs, strict=True):
            records = run_records(f"s{session}", agent, [INJECTION])
            history.store([*records, fates_record(records[1], [fate], basis=basis)])
    assert fates() == [stronger] * 4


def test_a_mark_comes_first_but_leaves_another_reviewers_settled_finding_alone(history):
    history.session({"fd-a": [INJECTION], "fd-b": [REWORDED]}, fates={"fd-a": "fixed"})
    finding, shown = Finding.objects.get(agent="fd-b"), fates()
    mark_finding(finding, "agent_wrong", "Ada")
    assert fates() == [shown[0], ("dismissed", "person")] and shown[0][0] == "fixed"
    assert [quality.totals["overrides"] for quality in agent_quality([history.project], agent="fd-a")] == [0]
    unmark_finding(finding, "Ada")
    assert fates() == shown


def test_a_mark_reaches_the_open_findings_of_its_fault_until_they_are_separated(history):
    history.session({"fd-a": [INJECTION], "fd-b": [REWORDED]})
    ours, theirs = Finding.objects.order_by("agent")
    mark_finding(ours, "fixed", "Ada", "In the next commit")
    assert fates() == [("fixed", "person")] * 2
    assert Finding.objects.get(agent="fd-b").fate_evidence["quote"] == "In the next commit"
    for _ in range(2):
        separate_finding(theirs, "Ada")
    rebuild_project(history.project)
    assert fates() == [("fixed", "person"), ("open", "")]
    assert list(Finding.objects.order_by("agent").values_list("fault", "convergence")) == [(1, 1), (2, 1)]
    rejoin_finding(theirs, "Ada")
    assert fates() == [("fixed", "person")] * 2


def test_fixed_left_and_not_a_finding_correct_nobody_and_rate_the_run(history):
    history.session({"fd-a": [0, 1, 0]})
    for finding, mark in zip(Finding.objects.order_by("position"), ("fixed", "left", "not_a_finding"), strict=True):
        assert not Run.objects.get().is_rated
        mark_finding(finding, mark, "Ada")
    tally = Use.objects.get().tallies["fd-a"]
    counts = [
        tally.get(name, 0) for name in ("findings", "p0", "rated_fixed", "rated_settled", "dismissed", "overrides")
    ]
    assert counts == [2, 1, 1, 2, 0, 0] and sum(finding.is_serious for finding in Finding.objects.all()) == 2
    assert list(Run.objects.values_list("finding_count", "is_rated")) == [(2, True)]


def test_fates_hold_in_any_order_and_the_latest_wins(history):
    for number, order in enumerate(itertools.permutations(range(4))):
        run, verdict = run_records(f"s{number}", "fd-a", [1, 2])
        records = [
            run,
            verdict,
            fates_record(verdict, ["left", "dismissed"]),
            fates_record(verdict, ["fixed"], later=99),
        ]
        for index in order:
            history.store([records[index]])
        assert [fate for fate, _ in fates(run__session_id=f"s{number}")] == ["fixed", "dismissed"]
    assert not any(Session.objects.values_list("early_records", flat=True))


def test_a_fate_finds_its_finding_in_another_account_of_the_report(history):
    run, verdict = run_records("s", "fd-a", [reports.Finding(3, "Unused import"), INJECTION])
    seen = run_records("s", "fd-a", [replace(REWORDED, file="")], run_id=run["run_id"], tool_use_id=run["tool_use_id"])
    history.store([run, verdict, fates_record(seen[1], ["fixed"])])
    assert [fate for fate, _ in fates()] == ["open", "fixed"]


def test_findings_made_in_ci_stay_open_until_a_person_speaks(history):
    history.store(run_records("job", "fd-a", [1, 2], fates="left"))
    history.store(
        [session_record("job", time.time(), "seen") | {"source": "ci"}, session_record("job", time.time(), "seen")]
    )
    assert fates(source="ci") == [("open", "")] * 2
    mark_finding(Finding.objects.get(severity=1), "already_fixed", "Ada")
    assert fates(run__source="ci", run__review__source="ci") == [("fixed", "person"), ("open", "")]
