import pytest

from tests.support.console import member


@pytest.fixture
def reviewer(history):
    return member("rita", "reviewer")
