"""What only the client itself can show about the wiring and the plugin."""

import re
import shutil

import pytest

from hooks.wiring.slash_commands import PLUGIN
from tests.hooks.real_client import needs_client
from tests.support.client import run_client, run_client_command, tool
from tests.support.paths import ROOT

AWKWARD = """it's a "$HOME" $1 folder"""
ONE_TURN = ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]
ASKING = ["--permission-mode", "manual"]
pytestmark = needs_client


def command_shown(run):
    """The line that a slash command told the model to run."""
    messages = [message["content"] for message in run.requests[0]["body"]["messages"]]
    texts = [block.get("text", "") for content in messages if isinstance(content, list) for block in content]
    return re.search(r"in the project's folder:\n\n +(.*)", "".join(texts))[1]


def follow(sandbox, prompt):
    """Has the model do as a slash command says, with no permission but the command's own."""
    command = command_shown(run_client(sandbox, {}, prompt)).replace("'AGENT' [--reason='TEXT']", "'fd-safety'")
    return run_client(sandbox, {"project's folder": [[tool("Bash", command=command)], "Done."]}, prompt, args=ASKING)


def install_plugin(sandbox, copy):
    for part in ("hooks/plugin", ".claude-plugin"):
        shutil.copytree(ROOT / part, copy.folder / part)
    for command in (["marketplace", "add", copy.folder], ["install", "interverse@interverse"]):
        assert run_client_command(sandbox, "plugin", *command).returncode == 0


@pytest.mark.parametrize("path", [ROOT, PLUGIN], ids=["marketplace", "plugin"])
def test_strict_validation_accepts_the(sandbox, path):
    done = run_client_command(sandbox, "plugin", "validate", "--strict", path)
    assert done.returncode == 0 and "Validation passed" in done.stdout, done.stdout


def test_user_and_project_wiring_together_handle_each_event_once(sandbox, wire, new_copy):
    old, new = new_copy("old"), new_copy(AWKWARD)
    wire(old)
    wire(new, sandbox.project)
    run_client(sandbox, {}, "hello")
    assert (old.events(), new.events()) == ([], ONE_TURN)


def test_a_deleted_launcher_does_not_block_the_prompt(sandbox, wire, new_copy):
    copy = new_copy("gone")
    wire(copy)
    (copy.folder / "manage.py").unlink()
    assert run_client(sandbox, {"hello": ["Still here."]}, "hello").stdout.strip() == "Still here."


@pytest.mark.parametrize("in_project", [False, True], ids=["user", "project"])
def test_the_slash_commands_resolve_and_revert_is_not_the_models_to_invoke(sandbox, wire, in_project):
    wire(project=sandbox.project if in_project else None)
    run = run_client(sandbox, {}, "/interverse:correct fd-safety it's !`echo $((6*7))x`")
    assert run.saw("Their words: fd-safety it's") and not run.saw("42x")
    assert " correct 'AGENT' --reason REASON" in command_shown(run)
    assert run.saw("- interverse:status") and not run.saw("- interverse:revert")


def test_a_slash_command_runs_without_asking(sandbox, wire, new_copy):
    copy = new_copy("a clone")
    wire(copy)
    follow(sandbox, "/interverse:revert fd-safety")
    assert ["override", "revert", "fd-safety"] in [call["arguments"] for call in copy.calls()]


def test_a_dollar_in_the_path_is_not_taken_for_an_argument(sandbox, wire, new_copy):
    copy = new_copy(AWKWARD)
    wire(copy)
    command = command_shown(run_client(sandbox, {}, "/interverse:status one two"))
    run_client(sandbox, {"go on": [[tool("Bash", command=command)], "Done."]}, "go on", args=["--allowedTools", "Bash"])
    assert ["status"] in [call["arguments"] for call in copy.calls()]


def test_the_installed_plugin_sends_each_event_and_runs_its_commands(sandbox, new_copy):
    copy = new_copy("a clone")
    install_plugin(sandbox, copy)
    run_client(sandbox, {}, "hello")
    assert copy.events() == ONE_TURN
    assert {tuple(call["arguments"]) for call in copy.calls()} == {("hook", "--plugin")}
    follow(sandbox, "/interverse:status")
    assert ["status"] in [call["arguments"] for call in copy.calls()]
