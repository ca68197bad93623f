import pytest

from tests.support.interspect import OldDatabase


@pytest.fixture
def old(tmp_path):
    database = OldDatabase(tmp_path / "old" / "interspect.db")
    yield database
    database.close()
