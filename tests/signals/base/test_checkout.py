import pytest

from signals.base.checkout import find_checkout
from tests.support.sandbox import git, make_repository


@pytest.mark.parametrize(
    "origin",
    [
        "git@example.invalid:Team/Shop.git",
        "https://me:p@ss@example.invalid/team/shop/",
        "ssh://git@example.invalid:2222/team/shop.git",
    ],
)
def test_every_spelling_of_an_origin_is_one_project_without_credentials(tmp_path, origin):
    assert find_checkout(str(make_repository(tmp_path / "clone", origin))).project_key == "example.invalid/team/shop"


def test_a_subfolder_a_worktree_and_a_local_clone_belong_to_the_main_checkout(tmp_path):
    main = make_repository(tmp_path / "shop")
    (main / "src").mkdir()
    git(main, "worktree", "add", "-q", "-b", "fix/it", tmp_path / "tree")
    git(main, "clone", "-q", main, tmp_path / "clone")
    found = [find_checkout(str(folder)) for folder in (main / "src", tmp_path / "tree", tmp_path / "clone")]
    assert {checkout.project_key for checkout in found} == {str(main)}
    assert [checkout.branch for checkout in found] == ["main", "fix/it", "main"]


def test_the_worktrees_of_a_bare_repository_are_one_project(tmp_path):
    bare = tmp_path / "shop.git"
    git(make_repository(tmp_path / "first"), "clone", "-q", "--bare", ".", bare)
    git(bare, "remote", "remove", "origin")
    for name in ("a", "b"):
        git(bare, "worktree", "add", "-q", tmp_path / name)
    assert {(c.project_key, c.name) for c in map(find_checkout, (tmp_path / "a", tmp_path / "b"))} == {
        (str(bare), "shop")
    }
