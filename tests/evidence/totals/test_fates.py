"""Faults, and the fates that their findings share."""

import itertools
import time
from dataclasses import replace

import pytest

from canaries.marks import mark_finding, unmark_finding
from evidence import reports
from evidence.models import Finding, Session, Use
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


def test_a_persons_mark_comes_first_and_undoing_it_brings_back_what_the_session_showed(history):
    history.session({"fd-a": [INJECTION], "fd-b": [REWORDED]}, fates={"fd-a": "fixed"})
    finding = Finding.objects.get(agent="fd-b")
    mark_finding(finding, "agent_wrong", "Ada")
    assert fates() == [("dismissed", "person")] * 2
    assert [quality.totals["overrides"] for quality in agent_quality([history.project], agent="fd-a")] == [0]
    unmark_finding(finding, "Ada")
    assert fates() == [("fixed", "edit+words")] * 2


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
    assert not any(Session.objects.values_list("early_fates", flat=True))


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
