import json

import pytest
from django.core.management import CommandError

from canaries.models import Canary, Modification, Notification
from tests.support.interspect import APPLIED, ROUTING
from tests.support.sandbox import git
from tests.support.sessions import Session, report


def commit_entry(laptop, agent="fd-style"):
    entry = {"agent": agent, "action": "exclude", "reason": "Noisy", "created": APPLIED, "created_by": "interspect"}
    laptop.write(ROUTING, json.dumps({"version": 1, "overrides": [entry]}))
    git(laptop.project, "add", ROUTING)
    git(laptop.project, "commit", "-qm", "[interspect] Exclude")
    return git(laptop.project, "rev-parse", "HEAD")


def overrides(laptop):
    return [(row["status"], row["canary"]) for row in laptop.json("override", "list")["overrides"]]


def test_a_closed_canary_keeps_its_outcome_and_is_not_reported_as_news(laptop, old):
    old.samples(old.override("fd-style", canary="alert", verdict_reason="override_rate: 1 -> 2; "), range(20), 2.0)
    laptop.run("import_interspect", old.path)
    (canary,) = laptop.json("status")["canaries"]
    figures = ("status", "verdict_reason", "sample_count", "baseline_override_rate", "avg_override_rate")
    assert [canary[name] for name in figures] == ["alert", "override_rate: 1 -> 2", 20, 1.0, 2.0]
    assert "override revert fd-style" in laptop.run("status")
    assert laptop.run("evaluate_canaries") == ""
    assert "fd-style" in json.dumps(Session(laptop).start())


def test_an_active_canary_goes_on_with_new_sessions(laptop, old):
    old.samples(old.override("fd-style", canary="active", window_uses=3), range(2))
    laptop.run("import_interspect", old.path)
    (row,) = laptop.json("evaluate_canaries")
    assert (row["status"], row["sample_count"]) == ("monitoring", 2)
    assert row["metrics"]["baseline"] == {"override_rate": 1.0, "fp_rate": 0.5, "finding_density": 3.0}
    Session(laptop).play({"fd-safety": report(1), "fd-quality": report()})
    (row,) = laptop.json("evaluate_canaries")
    assert (row["status"], row["sample_count"]) == ("passed", 3)


def test_a_second_import_takes_in_new_samples_and_decides_without_a_notification(laptop, old, settings):
    settings.INTERVERSE_NOTIFY_EMAILS = ["team@example.invalid"]
    canary_id = old.override("fd-style", canary="active", window_uses=5)
    old.samples(canary_id, range(2), 2.0)
    laptop.run("import_interspect", old.path)
    old.samples(canary_id, range(2, 5), 2.0)
    outcome = laptop.json("import_interspect", old.path)
    assert (outcome["added"]["samples"], outcome["already_there"]["samples"]) == (3, 2)
    assert "override_rate: 1.0 → 2.0 (+100%)" in laptop.run("evaluate_canaries")
    assert not Notification.objects.exists()


def test_a_canary_that_the_plugin_could_never_resolve_comes_to_an_end(laptop, old):
    canary_id = old.override("fd-style", canary="active", baseline_fp_rate=None, window_expires_at=APPLIED)
    old.samples(canary_id, range(3))
    old.override("fd-docs", canary="active", window_expires_at=APPLIED)
    laptop.run("import_interspect", old.path)
    statuses = dict(Canary.objects.values_list("group_id", "status"))
    assert statuses == {"fd-style": "inconclusive", "fd-docs": "expired_unused"}


@pytest.mark.parametrize("is_same_commit", [True, False])
@pytest.mark.parametrize("file_first", [True, False])
def test_an_override_and_its_entry_are_one_and_can_be_reverted(laptop, old, file_first, is_same_commit):
    commit = commit_entry(laptop)
    old.override("fd-style", commit=commit if is_same_commit else "5quashed", canary="alert")
    if file_first:
        assert overrides(laptop) == [("applied", "active")]
    laptop.run("import_interspect", old.path)
    assert overrides(laptop) == [("applied", "alert")]
    assert (Canary.objects.count(), laptop.json("status")["pending"]) == (1, [])
    assert Session(laptop).is_denied("fd-style")
    laptop.run("override", "revert", "fd-style")
    laptop.run("import_interspect", old.path)
    assert overrides(laptop) == [("reverted", "reverted")]
    assert json.loads((laptop.project / ROUTING).read_text())["overrides"] == []
    assert not Session(laptop).is_denied("fd-style")


def test_an_entry_reverted_before_the_import_stays_reverted(laptop, old):
    old.override("fd-style", commit=commit_entry(laptop), canary="active")
    laptop.run("override", "revert", "fd-style")
    laptop.run("import_interspect", old.path)
    assert overrides(laptop) == [("reverted", "reverted")]


@pytest.mark.parametrize("file_first", [True, False])
def test_the_entry_of_an_override_that_the_plugin_reverted_does_not_hold(laptop, old, file_first):
    old.override("fd-style", commit=commit_entry(laptop), canary="reverted")
    if file_first:
        laptop.run("status")
    laptop.run("import_interspect", old.path)
    assert overrides(laptop) == [("reverted", "reverted")]
    assert not Session(laptop).is_denied("fd-style")


def test_a_revert_in_the_plugin_since_the_last_import_is_taken_in(laptop, old):
    old.override("fd-style", canary="active")
    laptop.run("import_interspect", old.path)
    old.execute("UPDATE modifications SET status = 'reverted'")
    laptop.run("import_interspect", old.path)
    assert overrides(laptop) == [("reverted", "reverted")]


@pytest.mark.parametrize("last", ["applied", "reverted"])
def test_only_an_agents_latest_override_can_stand(laptop, old, last):
    old.override("fd-style", at="2026-05-01T09:00:00Z", commit="aaa", canary="alert")
    old.override("fd-style", commit=None, status=last, canary="passed")
    laptop.run("import_interspect", old.path)
    assert overrides(laptop) == [(last, "passed"), ("superseded", "alert")]
    assert not Canary.objects.open_alerts().exists()


def test_an_override_applied_with_interverse_is_not_displaced(laptop, old):
    laptop.run("override", "apply", "fd-style", "--yes")
    old.override("fd-style", canary="active")
    laptop.run("import_interspect", old.path)
    assert overrides(laptop) == [("applied", "active"), ("superseded", "inconclusive")]


def test_other_modifications_and_stray_canaries_are_kept_and_exclude_nobody(laptop, old):
    old.override("fd-style/overlay-1", kind="prompt_tuning", canary="active")
    old.override("_system", kind="system_breaker", at="2026-05-25T11:00:00+02:00")
    old.insert("canary", group_id="tool/Bash/1", applied_at="?", window_uses=0, status="disabled")
    outcome = laptop.json("import_interspect", old.path)
    assert (outcome["added"]["modifications"], outcome["added"]["canaries"], outcome["skipped"]) == (2, 2, {})
    assert not Modification.objects.live().exists()
    assert laptop.run("status").count("No longer watched") == 2


def test_the_blacklist_holds_until_a_person_lifts_it(laptop, old):
    old.insert("blacklist", pattern_key="fd-style", blacklisted_at=APPLIED, reason="Needed")
    assert laptop.json("import_interspect", old.path)["added"]["blacklist entries"] == 1
    with pytest.raises(CommandError, match="blacklisted"):
        laptop.run("override", "apply", "fd-style", "--yes")
    laptop.run("override", "unblock", "fd-style")
    laptop.run("import_interspect", old.path)
    assert laptop.json("override", "list")["blacklist"] == []
