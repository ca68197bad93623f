import pytest

from tests.support.admin import signed_in


@pytest.fixture
def boss(history):
    return signed_in("boss")


@pytest.fixture
def canary(history):
    history.session({"fd-safety": [1], "fd-style": [3]})
    return history.exclude("fd-style")
