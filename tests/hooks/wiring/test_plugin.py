import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from hooks.wiring.entries import hook_groups
from hooks.wiring.installer import install
from hooks.wiring.slash_commands import PLUGIN, PLUGINS_PROGRAM
from signals.base.files import read_settings
from signals.companions.ecosystem import MANIFEST, OWN_MANIFEST_PATH
from tests.support.paths import ROOT, payload

START = payload("session_start_startup_print")


@pytest.fixture
def launch(tmp_path, user_home):
    """Runs the plugin's launcher from a copy of the plugin, inside a clone or far from any."""

    def run(*arguments, root=tmp_path / "cache", path="", stdin=START):
        shutil.copytree(PLUGIN, root / "hooks/plugin", dirs_exist_ok=True)
        command = ["/bin/sh", root / "hooks/plugin/scripts/interverse.sh", *arguments]
        environment = {"HOME": str(user_home), "PATH": f"{path}:/usr/bin:/bin"}
        return subprocess.run(command, input=json.dumps(stdin), env=environment, capture_output=True, text=True)

    return run


def console_script(copy, first_line, body):
    script = copy.python.with_name("interverse")
    script.write_text(f"#!{first_line}\n{body}\n")
    script.chmod(0o755)
    return script.parent


def test_the_plugin_listens_to_what_install_does():
    hooks = hook_groups(f"{PLUGINS_PROGRAM} hook --plugin || true")
    assert read_settings(PLUGIN / "hooks/hooks.json") == {"hooks": hooks}


def test_the_plugins_manifests_describe_this_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    manifest = read_settings(PLUGIN / ".claude-plugin/plugin.json")
    [listed] = read_settings(ROOT / ".claude-plugin/marketplace.json")["plugins"]
    for key in ("name", "description", "version", "license"):
        assert manifest[key] == project[key]
    assert listed == {"name": project["name"], "description": project["description"], "source": "./hooks/plugin"}
    assert read_settings(PLUGIN / MANIFEST) == read_settings(OWN_MANIFEST_PATH)


def test_the_launcher_uses_the_clone_that_holds_it(launch, new_copy):
    copy = new_copy("it's a $clone")
    launch("hook", "--plugin", root=copy.folder)
    launch("correct", "a b", root=copy.folder)
    assert [call["arguments"] for call in copy.calls()] == [["hook", "--plugin"], ["correct", "a b"]]
    assert copy.events() == ["SessionStart"]


def test_the_launcher_goes_straight_to_an_installed_package(launch, new_copy):
    copy = new_copy("pipx")
    main = copy.folder / ".venv/lib/python3.11/site-packages/interverse_site/__main__.py"
    main.parent.mkdir(parents=True)
    main.write_text("import sys; print(sys.flags.no_site, *sys.argv[1:])")
    folder = console_script(copy, copy.python, "print('the slow way')")
    assert launch("hook", "--plugin", path=folder).stdout == "1 hook --plugin\n"


def test_any_other_script_on_the_path_is_run_and_cannot_block_a_hook(launch, new_copy):
    folder = console_script(new_copy("shim"), "/bin/sh", 'echo "$@"; exit 2')
    done = launch("hook", "--plugin", path=folder)
    assert (done.returncode, done.stdout) == (0, "hook --plugin\n")
    assert launch("status", path=folder).returncode == 2


def test_a_missing_package_is_reported_only_as_a_session_starts(launch):
    done = launch("hook")
    assert done.returncode == 0 and "cannot find the interverse package" in json.loads(done.stdout)["systemMessage"]
    for name in ("session_start_compact", "post_tool_use_bash", "stop"):
        done = launch("hook", stdin=payload(name))
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "cannot find" in launch("status").stderr


def test_a_missing_package_goes_unmentioned_where_install_has_wired_the_hooks(launch):
    install(None)
    assert launch("hook").stdout == ""


def test_standing_down_and_greeting_import_nothing_slow(user_home):
    modules = "hooks.wiring.entries, signals.companions.greeting, signals.companions.ecosystem"
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import {modules}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-ES", "-c", code], env={"HOME": str(user_home)}, capture_output=True)
    loaded = set(done.stdout.decode().split())
    assert "hooks.wiring.entries" in loaded
    assert not loaded & {"json", "re", "typing", "pathlib", "collections", "enum", "contextlib"}
