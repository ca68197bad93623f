import json
import shlex
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hooks.wiring import installer
from hooks.wiring.entries import HOOKED_EVENTS, all_hooks, installed_hooks_present, our_hooks, our_line, status_line
from hooks.wiring.installer import install, uninstall
from hooks.wiring.settings_file import backup_path
from signals.base.refusal import Refusal
from tests.support.plugins import cache_plugin, write_json
from tests.support.sandbox import git, make_repository

AWKWARD = """it's a "$HOME" $1 `x` folder"""
LINT = {"type": "command", "command": "lint.sh"}
THEIRS = {
    "model": "opus",
    "env": {"NAME": "Zoë"},
    "hooks": {"Stop": [{"hooks": [LINT]}], "Notification": [], "SessionEnd": []},
    "statusLine": {"type": "command", "command": 'echo "it\'s $PWD"', "padding": 2},
}


def read(path):
    return json.loads(path.read_text())


def commands(path):
    return {hook["command"] for *_, hook in all_hooks(read(path)) if hook != LINT}


def shell(command):
    return subprocess.run(["sh", "-c", command], input="{}", env={}, capture_output=True, text=True)


def local(project):
    return project / ".claude/settings.local.json"


def test_every_event_gets_one_synchronous_hook(settings):
    install(None)
    hooks = read(settings)["hooks"]
    assert {event: groups[0].get("matcher") for event, groups in hooks.items()} == HOOKED_EVENTS
    assert [set(hook) for *_, hook in all_hooks(read(settings))] == [{"type", "command", "timeout"}] * len(hooks)


def test_the_clients_folder_can_be_elsewhere(tmp_path, settings, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    install(None)
    assert our_hooks(read(tmp_path / "config/settings.json"))
    assert not settings.parent.exists()


def test_awkward_paths_survive_the_shell_and_keep_the_venvs_link(settings, run_from):
    copy = run_from(AWKWARD)
    install(None)
    (command,) = commands(settings)
    shell(command)
    assert copy.calls() == [{"arguments": ["hook"], "stdin": "{}"}]
    assert shlex.split(command)[0] == str(copy.python)


@pytest.mark.parametrize("gone", ["manage.py", ".venv/bin/python"])
def test_a_checkout_that_is_gone_does_not_block_the_client(settings, run_from, gone):
    copy = run_from("old")
    install(None)
    assert installed_hooks_present()
    (copy.folder / gone).unlink()
    done = shell(commands(settings).pop())
    assert (done.returncode, done.stdout, installed_hooks_present()) == (0, "", False)


def test_installing_twice_changes_nothing(settings):
    write_json(settings, THEIRS)
    install(None)
    first = settings.read_bytes()
    assert "already wired" in install(None)[0]
    assert settings.read_bytes() == first


def test_installing_from_a_moved_checkout_replaces_the_old_wiring(settings, run_from):
    original = write_json(settings, THEIRS).read_bytes()
    old = run_from(AWKWARD)
    install(None)
    shutil.rmtree(old.folder)
    run_from("new")
    install(None)
    assert len(our_hooks(read(settings))) == len(HOOKED_EVENTS)
    assert not any("`x`" in path.read_text() for path in [settings, *settings.parent.rglob("*.md")])
    assert backup_path(settings).read_bytes() == original


def test_the_users_settings_and_hooks_are_kept(settings):
    write_json(settings, THEIRS)
    install(None)
    wired = read(settings)
    assert (wired["model"], wired["hooks"]["Stop"][0], wired["statusLine"]["padding"]) == ("opus", {"hooks": [LINT]}, 2)
    assert "Zoë" in settings.read_text()


def test_a_hook_that_the_user_added_to_our_group_is_kept(settings, run_from):
    install(None)
    wired = read(settings)
    wired["hooks"]["PostToolUse"][0]["hooks"].append(LINT)
    write_json(settings, wired)
    run_from("new")
    install(None)
    uninstall(None)
    assert read(settings) == {"hooks": {"PostToolUse": [{"matcher": "*", "hooks": [LINT]}]}}


@pytest.mark.parametrize(
    "original",
    [
        json.dumps(THEIRS).encode(),
        json.dumps(THEIRS, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(THEIRS).encode("utf-16"),
        b'{"hooks": {}, "statusLine": {"padding": 0}, "odd": "\\ud83d"}',
        b"{}",
        b"",
    ],
    ids=["compact", "bom-crlf-tabs", "utf-16", "empty-parts", "empty-object", "blank"],
)
def test_uninstall_restores_the_very_bytes(settings, original):
    settings.parent.mkdir()
    settings.write_bytes(original)
    install(None)
    assert our_hooks(read(settings))
    uninstall(None)
    assert settings.read_bytes() == original
    assert list(settings.parent.iterdir()) == [settings]


def test_uninstall_keeps_what_changed_since(settings):
    write_json(settings, THEIRS)
    install(None)
    write_json(settings, read(settings) | {"model": "sonnet"})
    uninstall(None)
    assert read(settings) == THEIRS | {"model": "sonnet"}


def test_uninstall_needs_no_backup(settings):
    write_json(settings, {"statusLine": THEIRS["statusLine"]})
    install(None)
    backup_path(settings).unlink()
    uninstall(None)
    assert read(settings) == {"statusLine": THEIRS["statusLine"]}
    assert "not wired" in uninstall(None)[0]


def test_mode_indent_and_symlink_are_kept(settings, tmp_path):
    target = tmp_path / "dotfiles.json"
    target.write_text('{\n    "model": "opus"\n}\n')
    target.chmod(0o640)
    settings.parent.mkdir()
    settings.symlink_to(target)
    for step in (install, uninstall):
        step(None)
        assert settings.is_symlink() and target.stat().st_mode & 0o777 == 0o640
        assert target.read_text().startswith('{\n    "model"')


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"model": "opus",}', "not valid JSON"),
        (b"[]", "JSON object"),
        (b'{"hooks": []}', '"hooks" must be an object'),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop"),
        (b'{"hooks": {"Stop": [{"hooks": "x"}]}}', "hooks.Stop"),
        (b'{"statusLine": "x"}', "statusLine"),
        (b'{"name": "Zo\xeb"}', "utf-8"),
        (b'{"n": 1e999}', "finite"),
        (b'{"a":' * 200 + b"1" + b"}" * 200, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("step", [install, uninstall])
def test_a_file_that_cannot_be_understood_is_left_alone(settings, step, content, cause):
    settings.parent.mkdir()
    settings.write_bytes(content)
    with pytest.raises(Refusal, match=cause):
        step(None)
    assert settings.read_bytes() == content
    assert list(settings.parent.iterdir()) == [settings]


def test_a_read_only_file_and_a_missing_project_are_refused(settings, tmp_path):
    write_json(settings, {}).chmod(0o444)
    with pytest.raises(Refusal, match="read-only"):
        install(None)
    with pytest.raises(Refusal, match="not a folder"):
        install(tmp_path / "nowhere")
    assert list(settings.parent.iterdir()) == [settings]


def test_the_users_status_line_is_passed_on_as_one_word(settings, run_from):
    write_json(settings, THEIRS)
    copy = run_from(AWKWARD)
    install(None)
    shell(read(settings)["statusLine"]["command"])
    assert copy.calls()[0]["arguments"] == ["statusline", "--after", THEIRS["statusLine"]["command"]]


@given(st.text(min_size=1), st.booleans())
def test_any_wrapped_command_is_read_back_exactly(command, inherited):
    line = our_line({"command": status_line(command, inherited=inherited)}, "statusline")
    assert (line.wrapped, line.inherited) == (command, inherited)


@pytest.mark.parametrize("where", ["user", "wired user", "shared"])
def test_a_project_keeps_an_inherited_status_line_running(settings, project, run_from, where):
    write_json(project / ".claude/settings.json" if where == "shared" else settings, THEIRS)
    copy = run_from("copy")
    if where == "wired user":
        install(None)
    install(project)
    shell(read(local(project))["statusLine"]["command"])
    assert copy.calls()[0]["arguments"] == ["statusline", "--after", THEIRS["statusLine"]["command"]]
    assert read(local(project))["statusLine"]["padding"] == 2
    uninstall(project)
    assert not local(project).exists()


def test_a_project_install_is_invisible_to_git_and_leaves_no_trace(settings, project):
    exclude = (project / ".git/info/exclude").read_bytes()
    install(project)
    install(project)
    assert our_hooks(read(local(project))) and not settings.exists()
    assert git(project, "status", "--porcelain") == ""
    uninstall(project)
    assert not (project / ".claude").exists()
    assert (project / ".git/info/exclude").read_bytes() == exclude


@pytest.mark.parametrize("project_first", [True, False])
def test_wiring_from_two_copies_ends_up_identical(settings, project, run_from, project_first):
    for name, place in zip(["one", "two"], [project, None] if project_first else [None, project], strict=True):
        run_from(name)
        lines = install(place)
    assert commands(settings) == commands(local(project))
    assert any("into step" in line for line in lines)


def test_uninstall_says_where_wiring_remains(project):
    install(project)
    install(None)
    assert f"uninstall --project {project}" in uninstall(None)[-1]


def test_the_main_checkouts_wiring_counts_in_a_subfolder(project, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project / "src"))
    assert not installed_hooks_present()
    install(project)
    assert installed_hooks_present()


def test_a_slash_command_that_the_user_wrote_or_edited_is_never_touched(settings):
    folder = settings.parent / "commands/interverse"
    install(None)
    (folder / "status.md").write_text("mine")
    edited = (folder / "correct.md").read_text().replace("Report what", "Sing what")
    (folder / "correct.md").write_text(edited)
    assert sum("Kept your own" in line for line in install(None)) == 2
    uninstall(None)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"status.md": "mine", "correct.md": edited}


def test_the_bash_plugins_are_noticed(user_home, settings, project):
    for name in ("interspect", "interpulse", "interstat", "intercheck", "interflux"):
        cache_plugin(user_home, name)
    write_json(settings, {"enabledPlugins": {"interstat@market": False}})
    database = write_json(project / ".clavain/interspect/interspect.db", {})
    lines = install(project)
    assert lines[-3].endswith(f"import_interspect {database}")
    assert [line.rpartition("plugin disable ")[2] for line in lines[-2:]] == ["interspect@market", "interpulse@market"]


def test_the_uninstall_command_undoes_a_project_install(sandbox, wire):
    wire(project=sandbox.project)
    assert "Removed the hooks" in sandbox.run("uninstall", "--project", ".").stdout
    assert not local(sandbox.project).exists()
    assert "not a folder" in sandbox.run("uninstall", "--project", "nowhere", check=False).stderr


def test_the_wiring_of_a_submodule_stays_out_of_its_commits(project):
    inner = make_repository(project.parent / "inner")
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", inner, "lib")
    install(project / "lib")
    assert git(project / "lib", "status", "--porcelain", "--untracked-files=all") == ""


def test_an_earlier_versions_list_of_hidden_files_is_replaced_and_then_removed(project, monkeypatch):
    exclude = project / ".git/info/exclude"
    original = exclude.read_text()
    with monkeypatch.context() as patch:
        patch.setattr(installer, "WRITTEN", installer.WRITTEN[:-2])
        install(project)
    install(project)
    assert git(project, "status", "--porcelain") == "" and exclude.read_text().count("# interverse") == 1
    uninstall(project)
    assert exclude.read_text() == original


def test_the_users_own_lines_after_our_hidden_files_stay(project):
    exclude = project / ".git/info/exclude"
    original, theirs = exclude.read_text(), "/.claude/settings.local.json\nnotes.txt\n"
    exclude.chmod(0o664)
    install(project)
    exclude.write_text(exclude.read_text() + theirs)
    uninstall(project)
    assert (exclude.read_text(), exclude.stat().st_mode & 0o777) == (original + theirs, 0o664)


def test_the_slash_commands_start_this_copy_and_are_allowed_to(settings, run_from):
    copy = run_from('a "quoted" folder')
    install(None)
    program = f"'{copy.python}' '{copy.folder}/manage.py'"
    text = (settings.parent / "commands/interverse/revert.md").read_text()
    assert f"allowed-tools: {json.dumps([f'Bash({program} override revert:*)'])}\n" in text
    assert f"    {program} override revert 'AGENT'" in text and "CLAUDE_PLUGIN_ROOT" not in text


def test_a_wired_project_that_was_moved_behind_a_link_is_brought_into_step(project, tmp_path, run_from):
    install(project)
    project.rename(moved := tmp_path / "moved")
    project.symlink_to(moved)
    run_from("another copy")
    assert any("into step with this one" in line for line in install(None))
    assert git(moved, "status", "--porcelain") == ""
