import json

import pytest

from hooks.wiring.entries import HOOKED_EVENTS, hook_groups, hook_line
from hooks.wiring.installer import install
from hooks.wiring.problems import wiring_problems
from tests.support.plugins import cache_plugin, write_json


def only_problem(project=None):
    ((problem, remedy, _kind),) = wiring_problems(project)
    return f"{problem} {remedy}"


def test_no_wiring_is_a_problem_that_install_solves(project):
    assert "not wired" in only_problem(project)
    install(project)
    assert wiring_problems(project) == []
    assert "not wired" in only_problem()


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda wired: wired["hooks"].pop("SubagentStop"), "no Interverse hook for SubagentStop"),
        (lambda wired: wired.update(statusLine={"type": "command", "command": "date"}), "status line"),
    ],
)
def test_damaged_wiring_is_named_and_install_mends_it(settings, damage, expected):
    install(None)
    wired = json.loads(settings.read_text())
    damage(wired)
    write_json(settings, wired)
    assert expected in only_problem()
    install(None)
    assert wiring_problems(None) == []


def test_the_users_settings_are_known_as_such_however_their_folder_is_spelled(tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{tmp_path}/other/../config")
    install(None)
    settings = tmp_path / "config/settings.json"
    wired = json.loads(settings.read_text())
    del wired["hooks"]["SubagentStop"]
    write_json(settings, wired)
    assert "SubagentStop" in only_problem() and "--project" not in only_problem()


def test_another_copy_and_a_path_that_is_gone_are_named(project, run_from):
    old = run_from("old")
    install(project)
    run_from("new")
    assert "another copy" in only_problem(project)
    (old.folder / "manage.py").unlink()
    assert f"{old.folder}/manage.py cannot be found" in only_problem(project)
    assert only_problem(project).endswith(f"install --project {project}")


def test_differing_wiring_in_two_files_is_named(settings, project, run_from):
    run_from("old")
    install(None)
    old = settings.read_text()
    run_from("new")
    install(project)
    settings.write_text(old)
    assert any("handled twice" in problem for problem, *_ in wiring_problems(project))


def test_a_missing_slash_command_is_named(settings):
    install(None)
    (settings.parent / "commands/interverse/revert.md").unlink()
    assert "revert.md" in only_problem()


def test_hooks_switched_off_are_named_unless_a_later_file_switches_them_on(project):
    install(None)
    write_json(project / ".claude/settings.json", {"disableAllHooks": True})
    assert "disableAllHooks" in only_problem(project)
    write_json(project / ".claude/settings.local.json", {"disableAllHooks": False})
    assert wiring_problems(project) == []


def test_a_broken_file_is_named(project):
    install(None)
    write_json(project / ".claude/settings.json", {}).write_text("{,")
    assert "not valid JSON" in only_problem(project)


def test_a_hand_written_hook_is_wiring_alone_and_a_repeat_beside_ours(settings):
    hook = {"type": "command", "command": "python '/a b/manage.py' record_sample"}
    write_json(settings, {"hooks": {"SessionEnd": [{"hooks": [hook]}]}})
    assert wiring_problems(None) == []
    install(None)
    assert "hand-written" in only_problem()


def test_the_plugin_is_wiring_once_it_can_find_the_package(settings, new_copy, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    write_json(settings, {"enabledPlugins": {"interverse@team": True}})
    assert "cannot find the package" in only_problem()
    source = {"source": "directory", "path": str(new_copy("clone").folder)}
    write_json(settings.parent / "plugins/known_marketplaces.json", {"team": {"source": source}})
    assert wiring_problems(None) == []


def test_intercheck_doubles_our_work_only_in_versions_that_watch_the_context(user_home):
    install(None)
    folder = cache_plugin(user_home, "intercheck")
    assert wiring_problems(None) == []
    write_json(folder / "hooks/context-monitor.sh", {})
    assert "plugin disable intercheck@market" in only_problem()


def change(settings, edit):
    wired = json.loads(settings.read_text())
    edit(wired)
    write_json(settings, wired)


def guard(**changes):
    return {"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]} | changes


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda wired: wired["hooks"]["PreToolUse"].append(guard(matcher=["Bash"])), "matcher"),
        (lambda wired: wired["hooks"]["PreToolUse"].append(guard(hooks=[{"command": "true"}])), "type"),
        (lambda wired: wired["hooks"]["PreToolUse"][0]["hooks"][0].update(timeout="5"), "timeout"),
        (lambda wired: wired.update(permissions={"allow": "Bash"}), "permissions.allow"),
        (lambda wired: wired.update(permissions={"defaultMode": ["plan"]}), "defaultMode"),
        (lambda wired: wired.update(cleanupPeriodDays="90"), "cleanupPeriodDays"),
        (lambda wired: wired.update(env={"CLAUDE_CODE_SIMPLE": "1"}), "CLAUDE_CODE_SIMPLE"),
    ],
)
def test_a_setting_for_which_the_client_skips_our_hooks_is_an_error(settings, mistake, named):
    install(None)
    change(settings, mistake)
    assert named in only_problem() and wiring_problems(None)[0].kind == "losing events"


def test_a_mistake_that_the_client_skips_alone_is_no_problem(settings, project):
    install(None)
    change(settings, lambda wired: wired["hooks"]["Stop"].append(guard(matcher=["Bash"])))
    write_json(project / ".claude/settings.json", {"model": 1, "disableAllHooks": True})
    assert wiring_problems(project) == []


@pytest.mark.parametrize("name", ["managed-settings.json", "managed-settings.d/10-hooks.json"])
@pytest.mark.parametrize(
    "policy", [{"disableAllHooks": True}, {"allowManagedHooksOnly": True}, {"strictPluginOnlyCustomization": ["hooks"]}]
)
def test_managed_settings_that_stop_our_hooks_are_named(settings, managed, name, policy):
    install(None)
    change(settings, lambda wired: wired.update(disableAllHooks=False))
    write_json(managed / name, policy)
    assert str(managed / name) in only_problem() and next(iter(policy)) in only_problem()


def test_hooks_in_the_managed_settings_count_as_wiring(managed):
    write_json(managed / "managed-settings.json", {"allowManagedHooksOnly": True, "hooks": hook_groups(hook_line())})
    assert wiring_problems(None) == []


def test_hooks_that_an_earlier_version_wrote_are_named_for_what_they_miss(settings, monkeypatch):
    install(None)
    monkeypatch.setitem(HOOKED_EVENTS, "PreToolUse", HOOKED_EVENTS["PreToolUse"] + "|NewTool")
    monkeypatch.setitem(HOOKED_EVENTS, "NewEvent", None)
    assert "do not listen to NewEvent, PreToolUse of NewTool" in only_problem()
    install(None)
    assert wiring_problems(None) == []
