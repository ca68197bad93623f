import pytest

from tests.evidence.fates.story import Story


@pytest.fixture
def story(tmp_path):
    """A session whose one reviewer has just reported three findings."""
    return Story(tmp_path).review()
