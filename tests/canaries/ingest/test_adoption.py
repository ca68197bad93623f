import time

import pytest

from canaries.deciding.decisions import block_agent
from canaries.ingest.storing import store_records
from canaries.models import BlacklistEntry, Checkout, Modification
from canaries.overrides import lift_blacklisting, revert_override
from canaries.routing.routing_entries import entry_id
from evidence.models import Project
from signals.base.notices import read_notices
from tests.canaries.checkouts import BY_HAND, commits, dispatched, entries, overrides, statuses, write_routing
from tests.support.sandbox import git
from tests.support.sessions import Session

ON_HAIKU = {"agent": "fd-style", "action": "model", "model": "haiku", "created": "2026-05-01T00:00:00Z"}


def test_an_entrys_id_is_the_one_that_the_release_stored():
    assert entry_id(BY_HAND | {"agent": "interflux:FD-Style"}) == "fd-style@4b66708c"


def test_a_reverted_entry_stays_lifted_when_its_branch_is_squashed(shop):
    git(shop.project, "switch", "-qc", "feature")
    shop.run("override", "apply", "fd-style")
    git(shop.project, "switch", "-q", "main")
    shop.run("override", "revert", "fd-style")
    shop.clock.shift(3600)
    git(shop.project, "merge", "--squash", "feature")
    git(shop.project, "commit", "-qm", "Feature")
    assert "still listed" in shop.run("status")
    assert statuses() == ["reverted"] and dispatched(shop, "fd-style")


def test_an_apply_in_the_second_of_a_reverted_one_does_not_revive_its_entry(history):
    first = history.exclude("fd-style").modification
    revert_override(history.target(), "fd-style")
    history.clock.shift(-1)
    history.exclude("fd-style")
    assert read_notices(history.project.key)["reverted"] == first.entry_ids


def test_apply_starts_its_canary_after_the_clock_is_put_back(shop):
    shop.clock.shift(-3600)
    assert "started its canary" in shop.run("override", "apply", "fd-style")
    assert statuses() == ["active"] and shop.json("status")["pending"] == []


def test_a_look_that_waited_in_the_outbox_does_not_replace_a_newer_one(history):
    earlier = history.file.observe()
    history.exclude("fd-style")
    history.store([earlier])
    assert len(Checkout.objects.get().entries) == 1


def test_an_entry_is_adopted_from_a_laptop_whose_clock_has_gone_back(history):
    history.file.edit(lambda _: False, [BY_HAND])
    history.store([history.file.observe() | {"at": time.time() - 3600}])
    assert statuses() == ["active"]


def test_a_new_entry_for_a_blacklisted_agent_never_holds(shop):
    block_agent(Project.objects.get(), "fd-style", "Test")
    write_routing(shop, BY_HAND)
    assert dispatched(shop, "fd-style")
    assert "still listed" in shop.run("status") and overrides() == [("exclude", "reverted")]


def test_an_override_knows_when_it_was_in_force_and_its_scope(shop):
    write_routing(shop, BY_HAND | {"scope": {"domains": ["web"]}})
    Session(shop).start()
    shop.clock.shift(600)
    shop.run("override", "revert", "fd-style")
    shop.run("override", "apply", "fd-style")
    first, second = Modification.objects.periods()
    assert first.override.is_scoped and 600 <= (first.end - first.start).total_seconds() < 610
    assert not second.override.is_scoped and second.start > first.end and second.end is None


class TestHandWrittenAdjustments:
    def test_one_is_adopted_once(self, shop):
        write_routing(shop, adjustments=[ON_HAIKU | {"model": " Haiku"}])
        Session(shop).start()
        Session(shop).start()
        assert Modification.objects.get().change == {"model": "haiku"} and statuses() == ["active"]

    def test_one_that_only_a_newer_laptop_accepts_does_not_cost_the_rest(self, history):
        history.file.edit(lambda _: False, [BY_HAND | {"agent": "fd-docs"}, ON_HAIKU])
        seen = history.file.observe()
        [known] = seen["adjustments"]
        history.store([seen | {"adjustments": [known | {"action": "effort"}, known | {"change": {"model": "new"}}]}])
        assert overrides() == [("exclude", "applied")]

    def test_an_edit_supersedes_it_and_so_does_editing_it_back(self, shop):
        for model in ("haiku", "sonnet", "haiku"):
            write_routing(shop, adjustments=[ON_HAIKU | {"model": model}])
            Session(shop).start()
        assert statuses() == ["inconclusive", "inconclusive", "active"]
        assert Modification.objects.live().get().change == {"model": "haiku"}

    def test_two_branches_do_not_take_turns_and_one_revert_lifts_both(self, shop):
        shop.run("override", "model", "fd-style", "--to", "haiku")
        git(shop.project, "switch", "-qc", "other")
        write_routing(shop, BY_HAND)
        git(shop.project, "commit", "-qam", "Exclude instead")
        for branch in ("other", "main", "other", "main", "other"):
            git(shop.project, "switch", "-q", branch)
            Session(shop).start()
        assert overrides() == [("model", "superseded"), ("exclude", "applied")]
        shop.run("override", "revert", "fd-style")
        git(shop.project, "switch", "-q", "main")
        assert "model" not in dispatched(shop, "fd-style")

    def test_a_revert_lifts_a_second_entry_of_the_kind_too(self, shop):
        write_routing(shop, adjustments=[ON_HAIKU, ON_HAIKU | {"model": "opus"}])
        shop.run("override", "revert", "fd-style")
        assert entries(shop, "adjustments") == []

    def test_a_revert_says_when_an_entry_of_another_kind_takes_over(self, shop):
        write_routing(shop, BY_HAND, adjustments=[ON_HAIKU])
        shop.run("override", "revert", "fd-style")
        assert "another entry" in shop.warnings.getvalue()
        assert overrides() == [("exclude", "reverted"), ("model", "applied")]


class TestInCI:
    @pytest.fixture(autouse=True)
    def in_ci(self, shop, monkeypatch):
        shop.run("override", "guide", "fd-style", "--text", "Skip naming.")
        monkeypatch.setenv("CI", "true")

    def test_entries_are_enforced_but_nothing_is_adopted_or_superseded(self, shop):
        write_routing(shop, BY_HAND | {"agent": "fd-docs"}, adjustments=[ON_HAIKU])
        Session(shop).start()
        assert dispatched(shop, "fd-docs") is None and dispatched(shop, "fd-style")["model"] == "haiku"
        shop.run("status")
        shop.run("override", "sync")
        assert overrides() == [("guidance", "applied")]

    def test_a_scope_that_may_never_be_merged_is_not_taken_in(self, shop):
        shop.run("override", "apply", "fd-docs")
        write_routing(shop, entries(shop)[0] | {"scope": {"domains": ["web"]}})
        shop.run("override", "sync")
        assert not Modification.objects.get(agent="fd-docs").is_scoped

    def test_a_decision_that_a_job_makes_itself_counts(self, shop):
        assert "started its canary" in shop.run("override", "apply", "fd-docs")
        assert statuses() == ["active"] * 2 and commits(shop) == 3


class TestARevertThatArrivesLate:
    def revert(self, history, **fields):
        record = {"kind": "revert", "at": time.time() - 300, "agent": "fd-style", "by": "Ana", "blacklist": True}
        assert not store_records(history.project, [record | fields])["rejected"]

    def test_it_reaches_its_entry_whatever_its_clock_says(self, history):
        self.revert(history, entries=history.exclude("fd-style").modification.entry_ids)
        assert statuses() == ["reverted"] and BlacklistEntry.objects.exists()

    def test_one_from_an_older_laptop_reaches_what_its_checkout_held(self, history):
        history.exclude("fd-style")
        self.revert(history)
        assert statuses() == ["reverted"]

    def test_it_does_not_reach_a_newer_override(self, history):
        first = history.exclude("fd-style").modification
        revert_override(history.target(), "fd-style")
        history.exclude("fd-style")
        self.revert(history, entries=first.entry_ids, at=time.time() + 300)
        assert statuses() == ["reverted", "active"] and not BlacklistEntry.objects.exists()

    def test_sent_again_it_does_not_undo_an_unblocking(self, history):
        lifted = history.exclude("fd-style").modification.entry_ids
        self.revert(history, entries=lifted)
        lift_blacklisting(history.target(), "fd-style")
        self.revert(history, entries=lifted, at=time.time() + 300)
        assert not BlacklistEntry.objects.exists()

    def test_it_lifts_an_entry_that_is_first_reported_after_it(self, history):
        self.revert(history, entries=[entry_id(BY_HAND)], blacklist=False)
        history.file.edit(lambda _: False, [BY_HAND])
        history.look()
        assert overrides() == [("exclude", "reverted")]
