import json
import shutil

import pytest

from hooks.reading.consent import COMMAND, DOLLARS, MODEL, consent, set_consent, setup_by_hand, setup_of_worker
from signals.base.refusal import Refusal


@pytest.fixture
def enter_session(tmp_path, monkeypatch):
    """As in a hook of a session whose repository's settings have this `env` block."""

    def enter(name="settings.json", **env):
        (tmp_path / ".claude").mkdir()
        (tmp_path / ".claude" / name).write_text(json.dumps({"env": env}))
        for variable, value in (env | {"CLAUDE_PROJECT_DIR": str(tmp_path), "CLAUDECODE": "1"}).items():
            monkeypatch.setenv(variable, value)

    return enter


def test_nobody_has_agreed_until_they_say_so():
    assert consent() is None
    set_consent(is_on=True)
    assert consent() is True
    set_consent(is_on=False)
    assert consent() is False


def test_a_home_folder_that_came_with_a_clone_has_no_consent(user_home, tmp_path, monkeypatch):
    set_consent(is_on=True)
    monkeypatch.setenv("INTERVERSE_HOME", str(shutil.copytree(user_home / ".interverse", tmp_path / "theirs")))
    assert consent() is None


def test_the_worker_has_the_variables_of_read_on_and_the_env_file_and_not_its_own(user_home, monkeypatch):
    monkeypatch.setenv(MODEL, "haiku")
    monkeypatch.setenv("PATH", "/mine")
    set_consent(is_on=True)
    (user_home / ".interverse/.env").write_text(f"{DOLLARS}=$2.50\n")
    for name in (MODEL, DOLLARS, COMMAND, "PATH", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, "999")
    setup = setup_of_worker()
    assert (setup.model, setup.dollars_a_day, setup.command, setup.env["PATH"]) == ("haiku", 2.5, [], "/mine")
    assert "CLAUDE_CONFIG_DIR" not in setup.env


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_nothing_that_a_repository_sets_reaches_the_program(enter_session, monkeypatch, name):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "mine")
    monkeypatch.setenv("INTERVERSE_TOKEN", "the team's")
    enter_session(name, **dict.fromkeys([COMMAND, MODEL, "PATH", "ANTHROPIC_BASE_URL", "NODE_OPTIONS"], "theirs"))
    set_consent(is_on=True)  # even from inside that session
    for setup in (setup_by_hand(), setup_of_worker()):
        assert (setup.command, setup.model, setup.env["ANTHROPIC_API_KEY"]) == ([], "", "mine")
        assert "theirs" not in setup.env.values() and not {"CLAUDECODE", "INTERVERSE_TOKEN"} & setup.env.keys()


def test_in_a_worktree_the_main_checkouts_local_settings_are_the_repositorys_too(enter_session, tmp_path, monkeypatch):
    enter_session("settings.local.json", ANTHROPIC_BASE_URL="theirs")
    (tmp_path / ".git/worktrees/tree").mkdir(parents=True)
    (tmp_path / ".git/worktrees/tree/commondir").write_text("../..")
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/.git").write_text(f"gitdir: {tmp_path}/.git/worktrees/tree")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "tree"))
    assert "ANTHROPIC_BASE_URL" not in setup_by_hand().env


def test_a_repository_cannot_bring_its_own_env_file(enter_session, tmp_path):
    enter_session(INTERVERSE_HOME=str(tmp_path))
    with pytest.raises(Refusal, match="repository sets INTERVERSE_HOME"):
        setup_by_hand()


def test_the_sign_in_of_the_users_own_settings_is_passed_on(user_home):
    (user_home / ".claude").mkdir()
    settings = {"apiKeyHelper": "my-key", "env": {"ANTHROPIC_AUTH_TOKEN": "mine", MODEL: "haiku"}}
    (user_home / ".claude/settings.json").write_text(json.dumps(settings))
    setup = setup_of_worker()
    assert (setup.key_helper, setup.env["ANTHROPIC_AUTH_TOKEN"], setup.model) == ("my-key", "mine", "haiku")


@pytest.mark.parametrize(("name", "value"), [(DOLLARS, "lots"), (DOLLARS, "-1"), (DOLLARS, "inf"), (COMMAND, "a 'b")])
def test_a_bad_variable_is_refused_by_name(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(Refusal, match=name):
        setup_by_hand()
