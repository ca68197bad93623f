import pytest


@pytest.fixture
def unevaluated(monkeypatch):
    """For tests of what is stored. Working out proposals and notices after each event would take half of their time."""
    monkeypatch.setattr("hooks.api.operations.evaluate_project", lambda project, announce: None)
