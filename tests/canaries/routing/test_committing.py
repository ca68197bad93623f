import json

import pytest
from django.core.management import CommandError

from canaries.ledger import main_routing_file
from canaries.models import Checkout
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import observe
from evidence.models import Project
from tests.canaries.checkouts import BY_HAND, ROUTING, commits, entries, limit_commits_to, statuses, write_routing
from tests.support.sandbox import git, make_repository
from tests.support.sessions import Session


def drift(shop):
    return [item["kind"] for item in shop.json("status")["pending"]]


def test_a_git_revert_that_waits_for_its_conflict_survives(shop):
    for text in ("a", "bb", "ccc"):
        shop.write("cart.py", text + "\n")
        git(shop.project, "commit", "-qam", text)
    git(shop.project, "revert", "HEAD~1", check=False)
    shop.run("override", "apply", "fd-style")
    assert "in the middle of a revert" in shop.warnings.getvalue()
    git(shop.project, "revert", "--abort")
    assert Session(shop).is_denied("fd-style")


@pytest.mark.parametrize("job", ["sleep 5 &", "sleep 5"], ids=["in the background", "past the limit"])
def test_a_commit_that_a_post_commit_hook_outlasts_is_reported_and_stays(shop, monkeypatch, job):
    shop.write(".git/hooks/post-commit", f"#!/bin/sh\n{job}\n").chmod(0o755)
    limit_commits_to(monkeypatch, 1)
    assert shop.json("override", "apply", "fd-style")["commit"] == git(shop.project, "rev-parse", "HEAD")
    assert commits(shop) == 2 and git(shop.project, "status", "--porcelain") == ""


def test_a_refused_commit_is_shown_until_a_retry_makes_it(shop):
    hook = shop.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint is unhappy\nexit 1\n")
    hook.chmod(0o755)
    shop.run("override", "apply", "fd-style")
    assert git(shop.project, "status", "--porcelain") == "?? .claude/"
    Session(shop).start()
    assert "up to date" not in shop.run("override", "sync")
    assert drift(shop) == ["uncommitted"] and "lint is unhappy" in shop.run("status")
    hook.unlink()
    assert "Committed" in shop.run("override", "sync")
    assert drift(shop) == []


def test_what_a_pre_commit_hook_makes_of_our_change_is_no_edit_of_the_users(shop):
    hook = shop.write(".git/hooks/pre-commit", f"#!/bin/sh\necho >> {ROUTING}\nexit 1\n")
    hook.chmod(0o755)
    shop.run("override", "apply", "fd-style")
    hook.unlink()
    assert "Committed" in shop.run("override", "sync")


def test_an_entry_that_is_committed_again_has_the_later_commit(shop):
    write_routing(shop, BY_HAND)
    for _ in range(2):
        commit = shop.json("override", "sync", "--yes")["commit"]
        assert observe(RoutingFile(str(shop.project)))["exclusions"][0]["commit"] == commit
        git(shop.project, "reset", "-q", "HEAD~")
        git(shop.project, "commit", "-q", "--allow-empty", "-m", "Other work")


def test_a_refused_commit_that_the_user_makes_is_no_longer_shown(shop):
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    shop.run("override", "apply", "fd-style")
    git(shop.project, "add", ROUTING)
    git(shop.project, "commit", "-qnm", "Mine")
    assert drift(shop) == []


def test_a_file_that_git_ignores_has_no_commit_to_retry(shop):
    shop.write(".gitignore", ".claude/\n")
    shop.run("override", "apply", "fd-style")
    assert drift(shop) == []


def detach(shop):
    git(shop.project, "switch", "-q", "--detach")


def edit_by_hand(shop):
    write_routing(shop, owner="me")


@pytest.mark.parametrize(("prepare", "caution"), [(detach, "HEAD is detached"), (edit_by_hand, "edit of your own")])
def test_a_commit_waits_until_the_person_has_heard_the_caution(shop, prepare, caution):
    prepare(shop)
    assert caution in RoutingFile(str(shop.project)).commit_cautions()[0]
    for action in (["apply", "fd-style", "--yes"], ["apply", "fd-docs"], ["sync"]):
        shop.run("override", *action)
        assert caution in shop.warnings.getvalue() and "sync --yes" in shop.warnings.getvalue()
    assert commits(shop) == 1 and statuses() == ["active"] * 2 and drift(shop) == ["uncommitted"]
    shop.run("override", "sync", "--yes")
    assert commits(shop) == 2 and drift(shop) == []


def test_reverting_an_entry_that_was_never_committed_commits_nothing_unasked(shop):
    write_routing(shop, BY_HAND)
    shop.run("override", "revert", "fd-style")
    assert entries(shop) == [] and commits(shop) == 1


def test_another_layout_and_our_own_uncommitted_change_are_no_edit_of_the_users(shop):
    shop.run("override", "apply", "fd-style")
    write_routing(shop, *entries(shop))
    shop.run("override", "revert", "fd-style", "--no-commit")
    assert "Committed" in shop.run("override", "apply", "fd-docs")
    assert "earlier changes" in git(shop.project, "log", "-1", "--format=%b")


@pytest.mark.parametrize("written", ['{"overrides": []}', '{"version": "1", "overrides": []}'])
def test_a_file_that_we_write_has_version_1(shop, written):
    path = shop.write(ROUTING, written)
    shop.run("override", "apply", "fd-style")
    assert json.loads(path.read_text())["version"] == 1


def test_history_is_searched_once_for_an_entry(shop, monkeypatch):
    write_routing(shop, BY_HAND)
    git(shop.project, "add", ROUTING)
    git(shop.project, "commit", "-qm", "Exclude")
    added = git(shop.project, "rev-parse", "HEAD")
    file = RoutingFile(str(shop.project))
    observe(file)
    git(shop.project, "commit", "-q", "--allow-empty", "-m", "Later")
    monkeypatch.setattr("canaries.git.run_program", lambda *_: pytest.fail("git was run"))
    assert observe(file)["exclusions"][0]["commit"] == added


def test_the_web_acts_on_a_worktree_where_the_repository_is_bare(laptop):
    top = laptop.root / "bare"
    git(laptop.root, "clone", "-q", "--bare", laptop.project, top / ".git")
    git(top, "worktree", "add", "-q", "main", "main")
    Session(laptop, folder=top / "main").start()
    assert Checkout.objects.count() == 1
    assert main_routing_file(Project.objects.get()).root == str(top / "main")


def test_a_file_outside_a_sparse_checkout_is_not_replaced_by_a_new_one(shop):
    shop.run("override", "apply", "fd-style")
    git(shop.project, "sparse-checkout", "set", "src")
    with pytest.raises(CommandError, match="sparse-checkout add"):
        shop.run("override", "apply", "fd-docs")
    shop.run("override", "revert", "fd-style")
    assert commits(shop) == 2 and statuses() == ["reverted"] and not (shop.project / ROUTING).exists()


@pytest.mark.parametrize(("link", "to"), [(".claude", "shared"), (ROUTING, "../shared/routing-overrides.json")])
def test_the_file_behind_a_link_is_committed(shop, link, to):
    shop.write("shared/routing-overrides.json", "{}")
    (shop.project / link).parent.mkdir(exist_ok=True)
    (shop.project / link).symlink_to(to)
    git(shop.project, "add", "--all")
    git(shop.project, "commit", "-qm", "Link")
    assert "Committed" in shop.run("override", "apply", "fd-style")
    assert "fd-style" in git(shop.project, "show", "HEAD:shared/routing-overrides.json")


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_file_that_git_overlooks_is_said_not_to_be_committed(shop, flag):
    shop.run("override", "apply", "fd-style")
    git(shop.project, "update-index", flag, ROUTING)
    shop.run("override", "apply", "fd-docs")
    assert "No commit was made: git has been told to overlook" in shop.warnings.getvalue()


def test_a_file_in_a_repository_of_its_own_is_said_not_to_be_committed(shop):
    make_repository(shop.project / ".claude")
    shop.run("override", "apply", "fd-style")
    assert "submodule" in shop.warnings.getvalue() and Session(shop).is_denied("fd-style")


def test_no_commit_is_promised_for_a_file_that_git_would_ignore(shop):
    file = RoutingFile(str(shop.project))
    assert file.what_follows().startswith("This will commit")
    shop.write(".gitignore", ".claude/\n")
    assert file.what_follows().startswith(f"No commit will be made, since {ROUTING} is ignored by git.")
