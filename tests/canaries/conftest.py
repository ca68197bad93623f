import pytest

from tests.canaries.histories import Reviews, store_quietly


@pytest.fixture
def shop(laptop):
    """A laptop whose project has had one review."""
    other = {"found": None, "job": "other"}
    store_quietly(laptop, 1, {"fd-safety": [1], "fd-style": [3], "fd-docs": [], "Explore": other})
    return laptop


@pytest.fixture
def reviews(history):
    return Reviews(history)
