import time

import pytest

from canaries.deciding.decisions import block_agent
from canaries.ingest.storing import store_records
from canaries.models import BlacklistEntry, Checkout, Modification
from canaries.overrides import lift_blacklisting, revert_override
from canaries.routing.routing_entries import Entry
from canaries.routing.survey import observe
from evidence.models import Project
from signals.base.notices import read_notices, write_notices
from tests.canaries.checkouts import BY_HAND, ROUTING, commits, dispatched, entries, overrides, statuses, write_routing
from tests.support.sandbox import git
from tests.support.sessions import Session

ON_HAIKU = {"agent": "fd-style", "action": "model", "model": "haiku", "created": "2026-05-01T00:00:00Z"}


def test_an_entrys_id_is_the_one_that_the_release_stored():
    assert Entry(BY_HAND | {"agent": "interflux:FD-Style"}).id == "fd-style@4b66708c"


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
    earlier = observe(history.file)
    history.exclude("fd-style")
    history.store([earlier])
    assert len(Checkout.objects.get().entries) == 1


def test_an_entry_is_adopted_from_a_laptop_whose_clock_has_gone_back(history):
    history.file.edit(lambda _: False, [BY_HAND])
    history.store([observe(history.file) | {"at": time.time() - 3600}])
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
        seen = observe(history.file)
        [known] = seen["adjustments"]
        history.store([seen | {"adjustments": [known | {"action": "effort"}, known | {"change": {"model": "new"}}]}])
        assert overrides() == [("exclude", "applied")]

    def test_an_edit_supersedes_it_and_so_does_editing_it_back(self, shop):
        for model in ("haiku", "sonnet", "haiku"):
            write_routing(shop, adjustments=[ON_HAIKU | {"model": model}])
            Session(shop).start()
        assert statuses() == ["inconclusive", "inconclusive", "active"]
        assert Modification.objects.live().get().change == {"model": "haiku"}

    def test_two_clones_do_not_take_turns_and_one_revert_lifts_both(self, history):
        history.file.edit(lambda _: False, [ON_HAIKU])
        stale = observe(history.file) | {"checkout": "/another/clone"}
        history.look()
        history.file.edit(lambda _: True, [BY_HAND])
        for _ in range(2):
            history.store([observe(history.file), stale | {"at": time.time()}])
        assert overrides() == [("model", "superseded"), ("exclude", "applied")]
        revert_override(history.target(), "fd-style")
        assert Entry(ON_HAIKU).id in read_notices(history.project.key)["reverted"]

    def test_a_revert_lifts_a_second_entry_of_the_kind_too(self, shop):
        write_routing(shop, adjustments=[ON_HAIKU, ON_HAIKU | {"model": "opus"}])
        shop.run("override", "revert", "fd-style")
        assert entries(shop, "adjustments") == []

    def test_a_revert_says_when_an_entry_of_another_kind_takes_over(self, shop):
        write_routing(shop, BY_HAND, adjustments=[ON_HAIKU])
        shop.run("override", "revert", "fd-style")
        assert "another entry" in shop.warnings.getvalue()
        assert overrides() == [("exclude", "reverted"), ("model", "applied")]


class TestOnAnotherBranch:
    @pytest.fixture(autouse=True)
    def branch(self, shop):
        shop.run("override", "model", "fd-style", "--to", "haiku")
        git(shop.project, "switch", "-qc", "other")
        write_routing(shop, BY_HAND, BY_HAND | {"agent": "fd-docs"}, {"agent": "fd-safety", "action": "propose"})
        git(shop.project, "commit", "-qam", "Exclude instead")
        Session(shop).start()

    def test_entries_hold_there_and_are_the_projects_once_merged(self, shop):
        assert dispatched(shop, "fd-style") is None and dispatched(shop, "fd-docs") is None
        git(shop.project, "switch", "-q", "--detach")
        assert shop.json("status")["proposals"] == [] and overrides() == [("model", "applied")]
        git(shop.project, "branch", "-f", "main", "other")
        Session(shop).start()
        assert overrides() == [("model", "superseded"), ("exclude", "applied"), ("exclude", "applied")]

    def test_one_can_be_reverted_there(self, shop):
        assert "Reverted the override of fd-docs" in shop.run("override", "revert", "fd-docs")
        assert dispatched(shop, "fd-docs") and overrides() == [("model", "applied"), ("exclude", "reverted")]

    def test_the_origin_says_which_branch_is_the_default(self, shop):
        git(shop.project, "update-ref", "refs/remotes/origin/other", "main")
        git(shop.project, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/other")
        Session(shop).start()
        assert overrides()[0] == ("model", "superseded")


class TestInCI:
    @pytest.fixture(autouse=True)
    def in_ci(self, shop, monkeypatch):
        shop.run("override", "guide", "fd-style", "--text", "Skip naming.")
        monkeypatch.setenv("CI", "true")

    def test_entries_are_enforced_but_nothing_is_adopted_or_superseded(self, shop):
        write_routing(shop, BY_HAND | {"agent": "fd-docs"}, adjustments=[ON_HAIKU])
        Session(shop).start()
        assert dispatched(shop, "fd-docs") is None and "Skip naming." in dispatched(shop, "fd-style")["prompt"]
        shop.run("status")
        shop.run("override", "sync")
        assert overrides() == [("guidance", "applied")]

    @pytest.mark.parametrize("known_from", ["git", "the database"])
    @pytest.mark.parametrize("how", ["removed", "broken", "switched off"])
    def test_a_change_cannot_switch_off_the_base_branchs_overrides(self, shop, monkeypatch, known_from, how):
        git(shop.project, "switch", "-qc", "change")
        if how == "removed":
            (shop.project / ROUTING).unlink()
        elif how == "broken":
            shop.write(ROUTING, "{,")
        else:
            shop.write(".clavain/interspect/confidence.json", '{"enforce_overrides": false}')
        monkeypatch.setenv("GITHUB_BASE_REF", "main" if known_from == "git" else "not-fetched")
        shop.run("install", "--no-import")
        if known_from == "git":
            write_notices(Project.objects.get().key, {})
        assert "Skip naming." in dispatched(shop, "fd-style")["prompt"]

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
        self.revert(history, entries=[Entry(BY_HAND).id], blacklist=False)
        history.file.edit(lambda _: False, [BY_HAND])
        history.look()
        assert overrides() == [("exclude", "reverted")]
