import tomllib

import pytest
from django.core.management import get_commands

from interverse_site.startup import COMMANDS
from tests.support.databases import embedded_only
from tests.support.paths import ROOT

pytestmark = embedded_only
PACKAGES = ("canaries", "evidence", "hooks", "interverse_site", "signals")
LISTED = [name for commands in COMMANDS.values() for name in commands]


def test_each_of_our_commands_is_listed_once():
    assert sorted(LISTED) == sorted(name for name, app in get_commands().items() if app in PACKAGES)


@pytest.mark.parametrize("words", [[], ["--help"], ["-h"], ["help"]])
def test_help_lists_our_commands_a_line_each_and_not_djangos(sandbox, words):
    lines = sandbox.run(*words).stdout.splitlines()
    assert [line.split()[0] for line in lines if line.startswith("  ")] == LISTED
    assert "See how reviewers do:" in lines


def test_help_for_all_adds_djangos_commands_and_one_commands_help_is_its_own(sandbox):
    assert {"createsuperuser", "migrate", "quality"} <= set(sandbox.run("help", "--all").stdout.split())
    assert "--username" in sandbox.run("help", "createsuperuser").stdout
    assert not sandbox.home.exists()


@pytest.mark.parametrize("words", [["--version"], ["version"], ["status", "--version"]])
def test_the_version_is_ours(sandbox, words):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert sandbox.run(*words).stdout == f"{version}\n"
