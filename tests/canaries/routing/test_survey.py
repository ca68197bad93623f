"""Whose settings are the project's."""

import json

import pytest

from canaries.git import GitFile
from evidence.project_files import CONFIDENCE_FILE
from tests.support.sandbox import git


@pytest.fixture
def commit(history, monkeypatch):
    def commit(day, **settings):
        write(history, **settings)
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            monkeypatch.setenv(name, f"2026-01-{day:02}T12:00:00Z")
        GitFile(str(history.root), CONFIDENCE_FILE).commit("Settings")

    return commit


def write(history, **settings):
    (history.root / CONFIDENCE_FILE).parent.mkdir(parents=True, exist_ok=True)
    (history.root / CONFIDENCE_FILE).write_text(json.dumps(settings))


def reported(history):
    history.clock.shift(1)
    history.look()
    return history.project.confidence


def test_a_branch_changes_no_setting_until_it_is_merged(history, commit):
    git(history.root, "switch", "-qc", "feature")
    commit(1, min_events=8, canary_auto_revert=True)
    assert reported(history).min_events == 5
    git(history.root, "branch", "-f", "main")
    commit(2, min_events=9)
    assert (reported(history).min_events, history.project.confidence.canary_auto_revert) == (8, True)


def test_a_checkout_that_has_not_pulled_changes_none_back(history, commit):
    commit(1, min_events=7)
    commit(2, min_events=8)
    assert reported(history).min_events == 8
    git(history.root, "reset", "-q", "--hard", "HEAD~")
    assert reported(history).min_events == 8


def test_an_edit_that_is_not_committed_counts_on_the_default_branch_until_it_is_undone(history, commit):
    commit(1, min_events=7)
    write(history, min_events=9)
    assert reported(history).min_events == 9
    git(history.root, "checkout", "--", CONFIDENCE_FILE)
    assert reported(history).min_events == 7


def test_a_file_that_git_does_not_keep_counts_on_any_branch(history):
    git(history.root, "switch", "-qc", "feature")
    write(history, min_events=9)
    assert reported(history).min_events == 9


def test_a_branch_can_turn_details_off_and_only_the_default_one_on(history, commit):
    git(history.root, "switch", "-qc", "feature")
    commit(1, store_finding_details=False)
    assert not reported(history).store_finding_details
    commit(2, store_finding_details=True)
    assert not reported(history).store_finding_details
    git(history.root, "branch", "-f", "main")
    assert reported(history).store_finding_details
