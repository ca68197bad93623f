import pytest

from tests.support.sessions import Session, report


@pytest.fixture
def shop(laptop):
    Session(laptop).play({"fd-safety": report(1), "fd-style": report(3), "fd-docs": report(), "Explore": "Found it."})
    return laptop
