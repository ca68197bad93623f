import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signals.base.checkout import find_checkout
from signals.base.notices import write_notices
from signals.base.origins import canonical_key, origin_key, parse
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


def key_of(folder):
    return find_checkout(str(folder)).project_key


ADDRESS = "https://example.invalid/team/shop.git"


@pytest.mark.parametrize(
    ("own", "users"),
    [
        (f'[remote "origin"]\n\turl = {ADDRESS} # moved in May\n', ""),
        (f'[REMOTE "origin"] URL = "{ADDRESS}" ; quoted\r\n', ""),
        (f"[remote.origin]\nurl={ADDRESS[:20]}\\\n{ADDRESS[20:]}\n", ""),
        (f'[remote "fork"]\nurl = ex:me/shop\n[remote "origin"]\nurl = {ADDRESS}\nurl = ex:mirror/shop\n', ""),
        (
            '[remote "origin"]\nurl = ex:shop\n',
            '[url "https://other.invalid/"]\ninsteadOf = e\n[url "ssh://git@example.invalid/team/"]\ninsteadOf = ex:\n',
        ),
        ("[include]\npath = ../../remote.inc\n", ""),
        ('[remote "origin"]\nurl = inc:team/shop\n', '[includeIf "gitdir:**/clone/"]\npath = ~/short.inc\n'),
        (f'[remote "origin"]\nurl = {ADDRESS}\n', '[includeIf "gitdir:/elsewhere/"]\npath = ~/mirror.inc\n'),
    ],
)
def test_the_origin_is_the_one_that_git_gives(tmp_path, user_home, own, users):
    clone = make_repository(tmp_path / "clone")
    (tmp_path / "remote.inc").write_text(f'[remote "origin"]\nurl = {ADDRESS}\n')
    (user_home / "short.inc").write_text('[url "https://example.invalid/"]\ninsteadOf = inc:\n')
    (user_home / "mirror.inc").write_text('[url "https://mirror.invalid/"]\ninsteadOf = https://example.invalid/\n')
    (user_home / ".gitconfig").write_text(users)
    with (clone / ".git/config").open("a") as config:
        config.write(own)
    asked = subprocess.check_output(["git", "remote", "get-url", "origin"], cwd=clone, text=True)
    assert key_of(clone) == origin_key(asked.strip(), "/") == "example.invalid/team/shop"


def test_includes_that_form_a_circle_come_to_an_end(tmp_path):
    clone = make_repository(tmp_path / "clone", ADDRESS)
    with (clone / ".git/config").open("a") as config:
        config.write("[include]\npath = config\npath = config\n")
    assert key_of(clone) == "example.invalid/team/shop"


def test_a_clone_of_a_clone_and_one_whose_only_remote_has_another_name_share_the_project(tmp_path):
    first = make_repository(tmp_path / "first", ADDRESS)
    git(first, "clone", "-q", first, tmp_path / "second")
    git(first, "remote", "rename", "origin", "upstream")
    assert key_of(first) == key_of(tmp_path / "second") == "example.invalid/team/shop"


REPOSITORIES = [
    [
        "https://acme@dev.azure.com/acme/web/_git/shop",
        "git@ssh.dev.azure.com:v3/acme/web/shop",
        "https://acme.visualstudio.com/DefaultCollection/web/_git/shop",
        "acme@vs-ssh.visualstudio.com:v3/acme/web/shop",
    ],
    ["https://dev.azure.com/acme/_git/shop", "git@ssh.dev.azure.com:v3/acme/shop/shop"],
    ["https://www.github.com/acme/till", "ssh://git@ssh.github.com:443/acme/till.git", "git@github-work:acme/till"],
    ["https://git.example.com/bitbucket/scm/WEB/cart.git", "ssh://git@git.example.com:7999/web/cart.git"],
    ["https://gitlab.com/web/cart", "ssh://git@altssh.gitlab.com:443/web/cart.git"],
    ["https://gitlab.com/scm/web/cart", "git@gitlab.com:scm/web/cart.git"],
]


def test_a_forges_addresses_of_one_repository_give_one_key_and_no_other_repositorys(user_home):
    (user_home / ".ssh").mkdir()
    hosts = "Host github-work\n  HostName github.com\nHost git.example.com\n  HostName vpn.internal\n"
    (user_home / ".ssh/config").write_text(hosts)
    keys = [{origin_key(address, "/") for address in addresses} for addresses in REPOSITORIES]
    assert [len(found) for found in keys] == [1] * len(REPOSITORIES)
    assert len(set.union(*keys)) == len(REPOSITORIES)
    assert all(canonical_key(key) == key for key in set.union(*keys))


@given(st.text('ab/:@.[]"\\ \n=#?', max_size=30))
def test_no_address_or_configuration_is_an_error(text):
    assert isinstance(origin_key(text, "/"), str) and isinstance(parse(text), list)


def test_a_remembered_checkout_keeps_its_project_until_another_repository_takes_its_folder(tmp_path):
    clone = make_repository(tmp_path / "clone", ADDRESS)
    git(clone, "worktree", "add", "-q", tmp_path / "tree")
    find_checkout(str(clone)).remember()
    git(clone, "remote", "set-url", "origin", "https://example.invalid/new/shop")
    assert key_of(clone) == key_of(tmp_path / "tree") == "example.invalid/team/shop"
    shutil.rmtree(clone)
    assert key_of(make_repository(clone, "https://example.invalid/me/diary")) == "example.invalid/me/diary"


def test_a_key_that_the_first_release_gave_stays_in_use(tmp_path):
    clone = make_repository(tmp_path / "clone", "git@ssh.dev.azure.com:v3/acme/web/shop")
    assert key_of(clone) == "dev.azure.com/acme/web/_git/shop"
    write_notices("ssh.dev.azure.com/v3/acme/web/shop", {"reverted": ["fd-style@1"]})
    assert key_of(clone) == "ssh.dev.azure.com/v3/acme/web/shop"
