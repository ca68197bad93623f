import pytest

from tests.support.github import ORIGIN, GitHub, serving
from tests.support.sandbox import git


@pytest.fixture
def github(laptop, monkeypatch):
    """The laptop's project is on it, and its `gh` is signed in."""
    git(laptop.project, "remote", "add", "origin", ORIGIN)
    github = GitHub()
    with serving(github) as env:
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield github
