import shutil
import time
from random import Random

import pytest

from canaries.deciding.decisions import block_agent
from canaries.deciding.proposals import propose_agent
from canaries.ingest.storing import store_records
from canaries.marks import mark_finding
from canaries.models import BlacklistEntry, Canary, Checkout, Decision, Modification, Proposal
from canaries.overrides import revert_override
from canaries.routing.survey import observe
from canaries.upkeep.merging import merge_projects
from evidence.ingest.corrections import correction_record
from evidence.ingest.projects import project_for
from evidence.models import DAY_COUNTS, AgentDay, Evidence, Finding, Project, Session, Use
from hooks.pipeline.event_records import session_record
from signals.base.notices import read_notices
from signals.base.refusal import Refusal
from tests.canaries.histories import Reviews
from tests.support.history import History, run_records
from tests.support.paths import payload
from tests.support.sandbox import make_repository

AGENTS = ("fd-safety", "fd-style", "Explore")


@pytest.fixture
def other(history, tmp_path):
    return History(make_repository(tmp_path / "moved"), history.clock)


def store(project, records):
    assert not store_records(project, records, from_hooks=True)["rejected"]


def state(project):
    """All that the project holds, without ids."""
    tables = {
        AgentDay: ("day", "agent", "name", *DAY_COUNTS),
        Session: ("session_id", "start_ts", "end_ts", "start_seen", "checkout"),
        Evidence: ("session_id", "ts", "agent", "event", "override_reason", "key", "run_id"),
        Finding: ("agent", "ts", "severity", "title", "convergence", "mark"),
        Use: ("session_id", "number", "started_at", "settles_at", "tallies"),
    }
    return {
        model.__name__: list(model.objects.filter(project=project).order_by(*names[:-1]).values_list(*names))
        for model, names in tables.items()
    }


def assert_merges_like_one_project(ours, theirs):
    """Returns the merged project."""
    into, source, whole = (project_for(f"example.com/team/{name}") for name in ("into", "source", "whole"))
    for project, records in ((into, ours), (source, theirs), (whole, ours), (whole, theirs)):
        store(project, records)

    merge_projects(source, into, "Test")

    assert state(into) == state(whole)
    return into


def random_session(rng, name, at):
    """Groups of records, each of which may reach either project or both."""
    yield [session_record(name, at, "started", "/checkout")]
    for number in range(rng.randint(0, 5)):
        agent, start = rng.choice(AGENTS), at + 60 * (number + 1) + rng.choice((0, 0, 5 * 3600))
        run, verdict = run_records(name, agent, rng.choices((0, 1, 2, 3, None), k=rng.randint(0, 3)), at=start)
        yield [run | {"tokens": None, "ended_at": None}]
        yield [run, verdict]
        if rng.random() < 0.3:
            yield [correction_record(agent, "agent_wrong", "Test", start + 40) | {"session": name}]
    yield [session_record(name, at + 6 * 3600, "ended")]


@pytest.mark.parametrize("seed", range(5))
def test_the_result_equals_one_project_that_received_everything(db, clock, seed):
    rng, ours, theirs = Random(seed), [], []
    for number in range(25):
        ways = rng.choice(([[ours]], [[theirs]], [[ours], [theirs], [ours, theirs]]))
        for group in random_session(rng, f"session-{number}", time.time() - 86400 - number * 20_000):
            for records in rng.choice(ways):
                records += group

    merged = assert_merges_like_one_project(ours, theirs)

    assert sum(day.runs for day in merged.agentday_set.all()) > 25


@pytest.mark.parametrize("order", [1, -1])
class TestTwoAccountsOfOneRun:
    def test_the_bash_plugins_row_and_the_transcripts_count_once(self, db, clock, order):
        old = {"kind": "imported", "session": "s", "at": time.time(), "agent": "fd-safety", "context": {"a": 1}}
        rows = [old | {"id": event, "event": event} for event in ("agent_dispatch", "verdict_outcome", "tool_error")]

        merged = assert_merges_like_one_project(*[rows, run_records("s", "fd-safety", [1])][::order])

        assert list(merged.agentday_set.values_list("runs", "verdicts", "tokens")) == [(1, 1, 1000)]

    def test_one_without_the_id_of_its_call_counts_once(self, db, clock, order):
        [run] = run_records("s", "fd-safety")

        merged = assert_merges_like_one_project(*[[run | {"tool_use_id": ""}], [run | {"tokens": None}]][::order])

        assert list(merged.agentday_set.values_list("runs", "tokens")) == [(1, 1000)]

    def test_the_better_verdict_stands(self, db, clock, order):
        run, verdict = run_records("s", "fd-safety", [0, 2])
        vague = verdict | {"basis": "verdict file", "findings": None}

        merged = assert_merges_like_one_project(*[[run, vague], [run, verdict]][::order])

        assert merged.finding_set.count() == 2

    def test_a_correction_stays_with_its_finding_and_the_later_one_stands(self, history, other, order):
        records = run_records("s", "fd-safety", [0, 1, 2])
        first, second = [history, other][::order]
        for each, marks in ((first, {"F1": "agent_wrong", "F2": "agent_wrong"}), (second, {"F2": "already_fixed"})):
            each.store(records)
            each.clock.shift(60)
            for label, reason in marks.items():
                mark_finding(each.project.finding_set.get(label=label), reason, "Test")

        merge_projects(other.project, history.project, "Test")

        marks = dict(Finding.objects.values_list("label", "mark"))
        assert marks == {"F1": "agent_wrong", "F2": "already_fixed", "F3": ""}
        assert list(AgentDay.objects.values_list("overrides", "agent_wrong", "serious")) == [(2, 1, 1)]


def test_later_events_of_the_old_key_arrive_in_the_merged_project(sandbox, tmp_path):
    def dispatch(session, folder):
        event = payload("post_tool_use_agent_foreground", session_id=session, tool_use_id=f"toolu_{session}")
        sandbox.hook(event, env={"CLAUDE_PROJECT_DIR": str(folder)})

    moved = make_repository(tmp_path / "moved")
    dispatch("first", sandbox.project)
    dispatch("second", moved)
    assert sandbox.rows("SELECT count(*) FROM projects") == [(2,)]
    merge = "merge_projects(*Project.objects.order_by('name'), 'Test')"
    sandbox.run("shell", "-c", f"from canaries.upkeep.merging import merge_projects; {merge}")

    dispatch("third", moved)

    arrived = "SELECT p.name, count(*) FROM projects p LEFT JOIN sessions s ON s.project_id = p.id GROUP BY p.name"
    assert sandbox.rows(arrived) == [("shop", 3)]
    assert [agent["runs"] for agent in sandbox.json("quality", cwd=moved)["agents"]] == [3]


def test_keys_follow_through_a_second_merge(history, other):
    third = project_for("example.com/team/shop")

    merge_projects(other.project, history.project, "Test")
    merge_projects(history.project, third, "Test")

    assert project_for(other.project.key) == project_for(history.project.key) == Project.objects.get() == third
    assert Project.objects.get().settings_at is not None
    assert list(Decision.objects.values_list("action", "actor")) == [("merged", "Test")] * 2


def test_a_running_canary_moves_gains_the_joint_baseline_and_can_be_reverted_for_both(history, other):
    for each in (history, other):
        with each.at_once():
            for _ in range(8):
                each.session({"fd-safety": [1], "fd-style": [3]})
    canary = other.exclude("fd-style")
    assert canary.baseline_means is None

    merge_projects(other.project, history.project, "Test")

    canary = Canary.objects.get()
    assert canary.project == canary.modification.project == history.project
    assert len(canary.baseline) == 16 and canary.baseline_means
    revert_override(history.target(), "fd-style")
    assert read_notices(other.project.key)["reverted"] == canary.modification.entry_ids


def test_a_change_that_both_projects_observed_is_watched_once(history, other):
    ours = Reviews(history)
    both = ours, Reviews(other, ours.numbers)
    for sessions, version in ((15, "v1"), (2, "v2")):
        for reviews in both:
            reviews.play(sessions, {"fd-style": [1]}, prompt_version=version)
    assert Canary.objects.active().count() == 2

    merge_projects(other.project, history.project, "Test")

    assert Canary.objects.get().uses_so_far == 4


@pytest.mark.parametrize(
    "statuses", [("alert", "alert"), ("passed", "passed"), ("passed", "alert"), ("active", "alert")]
)
def test_a_closed_canary_or_an_alert_that_both_have_is_kept_once(history, other, statuses):
    ours = Reviews(history)
    for sessions, version in ((15, "v1"), (2, "v2")):
        for reviews in (ours, Reviews(other, ours.numbers)):
            reviews.play(sessions, {"fd-quality": [1]}, prompt_version=version)
    history.exclude("fd-style")
    share_routing_file(history, other)
    for each, status in zip((history, other), statuses, strict=True):
        assert each.project.canary_set.update(status=status) == 2

    merge_projects(other.project, history.project, "Test")

    assert sorted(Canary.objects.values_list("kind", "status")) == [("exclude", statuses[1]), ("observed", statuses[1])]
    assert len(read_notices(history.project.key)["alerts"]) == 2 * (statuses[1] == "alert")


def test_what_both_projects_hold_is_kept_once(history, other):
    history.clock.shift(60)
    other.store([observe(history.file) | {"branch": "newer"}])
    for project in (history.project, other.project):
        block_agent(project, "fd-safety", "Test")
        propose_agent(project, "fd-style", "Test", "Noisy", confirmed=True)
    block_agent(other.project, "fd-quality", "Test")

    merge_projects(other.project, history.project, "Test")

    assert sorted(BlacklistEntry.objects.values_list("pattern_key", flat=True)) == ["fd-quality", "fd-safety"]
    assert sorted(Proposal.objects.values_list("status", flat=True)) == ["open", "withdrawn"]
    assert dict(Checkout.objects.values_list("path", "branch")) == {str(history.root): "newer", str(other.root): "main"}


def test_two_live_overrides_of_one_agent_stop_the_merge_and_nothing_moves(history, other):
    for each in (history, other):
        each.session({"fd-style": [3]})
        each.exclude("fd-style")
    before = state(history.project), state(other.project)

    with pytest.raises(Refusal, match="Both projects exclude fd-style"):
        merge_projects(other.project, history.project, "Test")

    assert (state(history.project), state(other.project)) == before


def test_a_project_is_merged_neither_into_itself_nor_twice(history, other):
    with pytest.raises(Refusal, match="into itself"):
        merge_projects(history.project, history.project, "Test")
    merge_projects(other.project, history.project, "Test")
    with pytest.raises(Refusal, match="meanwhile"):
        merge_projects(other.project, history.project, "Test")


def share_routing_file(one, other):
    shutil.copytree(one.root / ".claude", other.root / ".claude", dirs_exist_ok=True)
    other.clock.shift(60)
    other.look()


@pytest.mark.parametrize("order", [1, -1])
class TestOverridesOfOneAgent:
    def test_two_of_one_entry_become_the_one_that_was_decided(self, history, other, order):
        canary = history.exclude("fd-style")
        share_routing_file(history, other)

        merge_projects(*[other.project, history.project][::order], "Test")

        assert Modification.objects.get() == canary.modification and Canary.objects.get() == canary
        assert sorted(canary.modification.decision_set.values_list("action", flat=True)) == ["adopted", "applied"]
        assert read_notices(other.project.key)["reverted"] == []

    def test_an_entry_that_one_project_reverted_stays_reverted(self, history, other, order):
        lifted = history.exclude("fd-style").modification.entry_ids
        share_routing_file(history, other)
        revert_override(history.target(), "fd-style", blacklist=True)

        [said] = merge_projects(*[other.project, history.project][::order], "Test")

        assert said.startswith("Reverted the exclusion of fd-style")
        assert Modification.objects.get().status == "reverted" and BlacklistEntry.objects.exists()
        assert read_notices(other.project.key)["reverted"] == lifted

    @pytest.mark.parametrize("is_blacklisted_last", [True, False])
    def test_of_a_blacklisting_and_an_exclusion_the_later_stands(self, history, other, order, is_blacklisted_last):
        steps = [lambda: history.exclude("fd-style"), lambda: block_agent(other.project, "fd-style", "Test")]
        for step in steps if is_blacklisted_last else reversed(steps):
            history.clock.shift(60)
            step()

        assert merge_projects(*[other.project, history.project][::order], "Test")

        assert BlacklistEntry.objects.exists() is is_blacklisted_last
        assert Modification.objects.live().exists() is not is_blacklisted_last


def test_a_no_to_details_of_either_project_holds(history, other):
    other.store([{"kind": "settings", "at": time.time(), "values": {"store_finding_details": False}}])
    merge_projects(other.project, history.project, "Ana")
    assert not Project.objects.get().confidence.store_finding_details
