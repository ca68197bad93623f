import json
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from django.core.management import CommandError
from django.utils import timezone

from canaries.deciding.decisions import NewerOverride, block_agent
from canaries.deciding.requests import Request
from canaries.deciding.safeguards import blacklisting_of
from canaries.git import GitFile
from canaries.ledger import Target
from canaries.models import BlacklistEntry, Canary, Decision, Modification, Proposal
from canaries.overrides import apply_override, revert_override
from evidence.confidence import check_confidence
from evidence.models import Project, Run
from evidence.roles.limits import MAIN_THREAD
from evidence.wire.fields import BadRecord
from hooks.api.operations import LocalBackend
from tests.canaries.checkouts import BY_HAND, ROUTING, commits, entries, limit_commits_to, statuses, write_routing
from tests.canaries.histories import store_quietly
from tests.support.sandbox import git, make_repository
from tests.support.sessions import Session


def test_apply_and_revert_each_commit_one_file_and_leave_staged_work_staged(shop):
    shop.write("cart.py", "staged\n")
    git(shop.project, "add", "cart.py")
    for count, action in ((2, "apply"), (3, "revert")):
        shop.run("override", action, "fd-style", "--reason", "$(touch x) `id`")
        assert commits(shop) == count
        assert git(shop.project, "show", "--name-only", "--format=") == ROUTING
        assert git(shop.project, "status", "--porcelain") == "M  cart.py"
    assert entries(shop) == [] and statuses() == ["reverted"]
    assert list(Decision.objects.order_by("id").values_list("action", "actor")) == [
        ("applied", "Test"),
        ("reverted", "Test"),
    ]


def start_a_merge(shop):
    git(shop.project, "switch", "-qc", "other")
    git(shop.project, "commit", "-q", "--allow-empty", "-m", "Other")
    git(shop.project, "switch", "-q", "main")
    git(shop.project, "merge", "--no-ff", "--no-commit", "other")


def fail_pre_commit(shop):
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint is unhappy\nexit 1\n").chmod(0o755)


def hold_the_index(shop):
    shop.write(".git/index.lock", "")


@pytest.mark.parametrize(
    ("obstruct", "why"),
    [(start_a_merge, "merge"), (fail_pre_commit, "lint is unhappy"), (hold_the_index, "index.lock")],
)
def test_a_revert_stands_where_git_refuses_and_says_why(shop, obstruct, why):
    shop.run("override", "apply", "fd-style")
    obstruct(shop)
    shop.run("override", "revert", "fd-style")
    assert "No commit was made" in shop.warnings.getvalue() and why in shop.warnings.getvalue()
    assert commits(shop) == 2 and entries(shop) == [] and statuses() == ["reverted"]
    assert not Session(shop).is_denied("fd-style")


def test_an_ignored_routing_file_is_written_but_not_committed(shop):
    shop.write(".gitignore", ".claude/\n")
    shop.run("override", "apply", "fd-style")
    assert "ignored" in shop.warnings.getvalue()
    assert commits(shop) == 1 and statuses() == ["active"] and Session(shop).is_denied("fd-style")


def test_a_folder_that_is_no_repository_can_have_overrides(shop):
    folder = shop.root / "plain"
    folder.mkdir()
    shop.run("override", "apply", "fd-style", "--yes", cwd=folder)
    assert "not a git repository" in shop.warnings.getvalue()
    assert Session(shop, folder=folder).is_denied("fd-style") and not Session(shop).is_denied("fd-style")


def test_entries_and_keys_that_we_do_not_know_are_kept(shop):
    foreign = [
        {"agent": "skill:x", "kind": "skill_tune", "patch": {"é": 1}},
        "junk",
        {"agent": "fd-x", "action": "new"},
    ]
    write_routing(shop, *foreign, overlays=[1])
    shop.run("override", "apply", "fd-style")
    shop.run("override", "revert", "fd-style")
    assert json.loads((shop.project / ROUTING).read_text()) == {"version": 1, "overrides": foreign, "overlays": [1]}


def test_a_file_that_does_not_parse_is_never_rewritten_yet_a_revert_succeeds(shop):
    shop.run("override", "apply", "fd-style")
    good = (shop.project / ROUTING).read_text()
    path = shop.write(ROUTING, "<<<<<<< HEAD\n" + good)
    with pytest.raises(CommandError, match="cannot be read as JSON"):
        shop.run("override", "apply", "fd-docs")
    assert "override sync" in shop.run("override", "revert", "fd-style")
    assert path.read_text().startswith("<<<") and statuses() == ["reverted"]

    path.write_text(good)
    assert not Session(shop).is_denied("fd-style")
    assert str(shop.project) in shop.json("status")["pending"][0]["checkouts"]
    shop.run("override", "sync")
    assert entries(shop) == [] and shop.json("status")["pending"] == []


@pytest.mark.parametrize(
    ("agent", "caution"), [("fd-stile", "never been seen"), ("explore", "built into"), ("x:FD-Safety", "cross-cutting")]
)
def test_a_risky_exclusion_needs_yes(shop, agent, caution):
    with pytest.raises(CommandError, match=f"{caution}.*--yes"):
        shop.run("override", "apply", agent)
    assert not Modification.objects.exists()
    shop.run("override", "apply", agent, "--yes")
    assert Session(shop).is_denied(agent.upper())


def test_the_last_reviewer_needs_yes(shop):
    shop.run("override", "apply", "fd-safety", "--yes")
    shop.run("override", "apply", "fd-docs")
    with pytest.raises(CommandError, match="last reviewer"):
        shop.run("override", "apply", "fd-style")


def test_an_excluded_or_blacklisted_agent_is_refused_until_unblocked(shop):
    shop.run("override", "apply", "fd-style")
    with pytest.raises(CommandError, match="already excluded"):
        shop.run("override", "apply", "FD-Style", "--yes")
    shop.run("override", "revert", "fd-style", "--blacklist")
    with pytest.raises(CommandError, match="blacklisted"):
        shop.run("override", "apply", "fd-style", "--yes")
    assert "Blacklisted: fd-style" in shop.run("override", "list")
    shop.run("override", "unblock", "fd-style")
    shop.run("override", "apply", "fd-style")
    assert statuses() == ["reverted", "active"] and Session(shop).is_denied("fd-style")


def test_reverting_twice_is_harmless(shop):
    shop.run("override", "apply", "fd-style")
    shop.run("override", "revert", "fd-style")
    assert "already reverted" in shop.run("override", "revert", "fd-style")
    assert commits(shop) == 3


def test_no_commit_leaves_the_change_for_sync_to_commit(shop):
    shop.run("override", "apply", "fd-style", "--no-commit")
    assert commits(shop) == 1 and statuses() == ["active"]
    shop.run("override", "sync")
    assert Canary.objects.get().commit_sha == git(shop.project, "rev-parse", "HEAD") and commits(shop) == 2


def test_a_hand_made_entry_is_denied_at_once_and_adopted_once(shop):
    write_routing(shop, BY_HAND)
    assert Session(shop).is_denied("interflux:review:fd-style")
    Session(shop).start()
    assert statuses() == ["active"] and Modification.objects.get().origin == "adopted"


@pytest.mark.parametrize("change", [{"scope": {"domains": ["web"]}}, {"action": "propose"}])
def test_a_scoped_or_proposed_entry_denies_nothing(shop, change):
    write_routing(shop, BY_HAND | change)
    assert not Session(shop).is_denied("fd-style")


def test_denial_can_be_switched_off(shop):
    shop.run("override", "apply", "fd-style")
    shop.configure(enforce_overrides=False)
    assert not Session(shop).is_denied("fd-style")


def test_a_reverted_entry_that_lingers_in_a_worktree_is_neither_denied_nor_adopted(shop):
    shop.run("override", "apply", "fd-style")
    worktree = shop.root / "feature"
    git(shop.project, "worktree", "add", "-q", worktree)
    assert Session(shop, folder=worktree).is_denied("fd-style")
    shop.run("override", "revert", "fd-style")
    Session(shop, folder=worktree).start()
    assert not Session(shop, folder=worktree).is_denied("fd-style")
    assert statuses() == ["reverted"] and str(worktree) in shop.run("status")


def test_a_new_entry_after_a_revert_is_adopted(shop):
    write_routing(shop, BY_HAND)
    shop.run("override", "revert", "fd-style")
    shop.clock.shift(60)
    write_routing(shop, BY_HAND | {"created": "2026-06-01T13:00:00Z"})
    Session(shop).start()
    assert statuses() == ["reverted", "active"] and Session(shop).is_denied("fd-style")


def test_an_entry_that_has_gone_is_flagged_not_closed(shop):
    shop.run("override", "apply", "fd-style")
    write_routing(shop)
    assert "has gone from the routing file" in shop.run("status")
    assert statuses() == ["active"]


def test_a_project_can_be_named_from_anywhere(shop):
    shop.run("override", "apply", "fd-style", "--project", "shop", cwd=shop.user_home)
    assert [entry["agent"] for entry in entries(shop)] == ["fd-style"]
    assert shop.json("status", cwd=shop.user_home)["canaries"][0]["agent"] == "fd-style"
    with pytest.raises(CommandError, match="neither a folder nor"):
        shop.run("status", "--project", "nowhere")


def test_commands_at_once_lose_no_entry_and_commit_each_change_once(sandbox):
    def at_once(action, agents):
        with ThreadPoolExecutor(len(agents)) as pool:
            list(pool.map(lambda agent: sandbox.run("override", action, agent, "--yes"), agents))

    at_once("apply", ["fd-a", "fd-b", "fd-c"])
    at_once("revert", ["fd-a", "fd-a", "fd-a"])
    assert sorted(entry["agent"] for entry in entries(sandbox)) == ["fd-b", "fd-c"]
    assert commits(sandbox) == 5


def test_a_pre_commit_hook_that_hangs_is_ended_and_leaves_no_lock(shop, monkeypatch):
    shop.run("override", "apply", "fd-style")
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\nsleep 600\n").chmod(0o755)
    limit_commits_to(monkeypatch, 0.3)
    shop.run("override", "revert", "fd-style")
    assert "did not finish" in shop.warnings.getvalue() and entries(shop) == []
    assert not (shop.project / ".git/index.lock").exists()


def test_a_new_entry_after_a_revert_without_a_commit_is_adopted(shop):
    shop.run("override", "apply", "fd-style")
    shop.run("override", "revert", "fd-style", "--no-commit")
    write_routing(shop, BY_HAND)
    Session(shop).start()
    assert statuses() == ["reverted", "active"] and Session(shop).is_denied("fd-style")


def test_a_project_that_gains_an_origin_keeps_its_history_and_its_reverts(shop):
    shop.run("override", "apply", "fd-style")
    git(shop.project, "branch", "old")
    shop.run("override", "revert", "fd-style")
    git(shop.project, "remote", "add", "origin", "git@example.invalid:Team/Shop.git")
    git(shop.project, "switch", "-q", "old")
    Session(shop).start()
    assert not Session(shop).is_denied("fd-style") and statuses() == ["reverted"]
    assert Project.objects.get().name == "Shop" and shop.json("quality")["agents"]


@pytest.mark.parametrize("value", [b'"Ren\xe9"', b"1e999", b"NaN"])
def test_a_file_that_a_rewrite_would_damage_is_left_alone(shop, value):
    path, content = write_routing(shop), b'{"version": 1, "overrides": [], "owner": %s}' % value
    path.write_bytes(content)
    with pytest.raises(CommandError, match="not valid JSON"):
        shop.run("override", "apply", "fd-style")
    assert path.read_bytes() == content


def test_sync_drops_the_entry_of_a_proposal_that_was_closed_elsewhere(shop):
    shop.run("override", "propose", "fd-style", "--yes")
    Proposal.objects.update(status="kept", decided_at=timezone.now())
    shop.run("override", "sync")
    assert entries(shop) == []


def test_a_command_outside_any_project_makes_none_and_next_steps_name_theirs(shop):
    shop.run("override", "propose", "fd-style", "--yes")
    with pytest.raises(CommandError, match="is not a project"):
        shop.run("override", "approve", "fd-style", cwd=shop.user_home)
    assert f"approve fd-style --project {shop.project}" in shop.run("override", "propose", cwd=shop.user_home)


def test_a_checkout_with_odd_spaces_in_its_path_is_found_again(shop):
    odd = make_repository(shop.root / "my  cart ")
    shop.run("override", "apply", "fd-x", "--yes", cwd=odd)
    assert "Committed" in shop.run("override", "revert", "fd-x", "--project", "my  cart ")


def test_a_revert_from_a_stale_page_changes_nothing_and_names_the_newer_override(history):
    old = history.exclude("fd-style").modification
    revert_override(history.target(), "fd-style")
    apply_override(history.target(commit=False), "fd-style", confirmed=True)
    before = git(history.root, "rev-parse", "HEAD")

    with pytest.raises(NewerOverride, match=r"Nothing was changed.*fd-style is excluded") as raised:
        revert_override(history.target(), "fd-style", blacklist=True, override_id=old.pk)

    assert raised.value.override_id == Modification.objects.live().get().pk
    assert not BlacklistEntry.objects.exists() and git(history.root, "rev-parse", "HEAD") == before


def test_an_apply_that_is_reverted_while_it_commits_says_so(history, monkeypatch):
    commit_file = GitFile.commit

    def revert_meanwhile(*arguments):
        history.target().decide(Request(action="revert", agent="fd-style", blacklist=True))
        return commit_file(*arguments)

    monkeypatch.setattr("canaries.git.GitFile.commit", revert_meanwhile)
    result = apply_override(history.target(), "fd-style", confirmed=True)

    assert "reverted while it was being applied" in result.messages[0]
    assert list(Modification.objects.values_list("status", flat=True)) == ["reverted"]


@pytest.mark.parametrize("was_written", [True, False])
def test_a_revert_with_no_checkout_speaks_of_an_entry_only_if_there_was_one(history, was_written):
    no_checkout = Target(history.project.key, "Ana", None)
    apply_override(history.target() if was_written else no_checkout, "fd-style", confirmed=True)
    said = " ".join(revert_override(no_checkout, "fd-style").messages)
    assert "Reverted" in said and ("may still be in the routing file" in said) is was_written


def test_an_action_that_is_not_known_is_refused_and_unblocks_nobody(history):
    block_agent(history.project, "fd-style", "Test")
    with pytest.raises(BadRecord, match="action must be one of"):
        LocalBackend(history.project.key).call("decide", action="silence", agent="fd-style")
    assert BlacklistEntry.objects.exists()


def test_a_short_name_is_taken_where_it_fits_one_agent(shop):
    store_quietly(shop, 1, {"kit:code-reviewer": [1], "kit:tester": [2], "lab:tester": [2]})
    with pytest.raises(CommandError, match="kit:tester, lab:tester"):
        shop.run("override", "apply", "tester")
    assert "Excluded kit:code-reviewer" in shop.run("override", "apply", "code-reviewer")
    shop.run("override", "revert", "code-reviewer", "--blacklist")
    assert "kit:code-reviewer is no longer" in shop.run("override", "unblock", "code-reviewer")


def test_every_spelling_of_an_agent_has_the_one_override(shop):
    write_routing(shop, BY_HAND | {"agent": "FD Style"})
    with pytest.raises(CommandError, match="already excluded"):
        shop.run("override", "apply", "fd_style", "--yes")
    assert Canary.objects.get().group_id == "fd-style"
    shop.run("override", "revert", "fd-style", "--blacklist")
    assert entries(shop) == []
    with pytest.raises(CommandError, match="blacklisted"):
        shop.run("override", "apply", "FDStyle", "--yes")


def test_the_settings_are_checked_once_however_many_names_are_compared(history):
    project = history.project
    for agent in ("fd-style", "fd-docs", "fd-safety"):
        block_agent(project, agent, "Test")
    with mock.patch("evidence.models.project.check_confidence", wraps=check_confidence) as check:
        assert blacklisting_of(project, "FD Style").count() == 1
    assert check.call_count <= 1


def test_apply_says_where_the_client_cannot_stop_the_agent(shop):
    runs = Run.objects.filter(agent="fd-style")
    runs.update(workflow=MAIN_THREAD)
    with pytest.raises(CommandError, match=r"reach none of its runs.*claude --agent"):
        shop.run("override", "apply", "fd-style", "--yes")
    store_quietly(shop, 1, {"fd-style": [1]})
    shop.run("override", "apply", "fd-style")
    assert "no hook can reach" in shop.warnings.getvalue() and "no hook can reach" in shop.run("override", "list")
