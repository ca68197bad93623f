import pytest

from tests.support.admin import signed_in


@pytest.fixture
def boss(history):
    return signed_in("boss")


@pytest.fixture
def canary(history):
    history.session({"fd-safety": [1], "fd-style": [3]})
    return history.exclude("fd-style")


@pytest.fixture
def alert(history):
    settings = history.root / ".clavain" / "interspect" / "confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"canary_judge": "threshold", "canary_window_uses": 2, "canary_min_baseline": 1}')
    history.session({"fd-safety": [1], "fd-style": [1]})
    canary = history.exclude("fd-style")
    with history.at_once():
        for _ in range(2):
            history.session({"fd-safety": []})
    canary.refresh_from_db()
    assert canary.is_open_alert
    return canary
