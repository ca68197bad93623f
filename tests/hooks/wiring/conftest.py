import json
import subprocess
import sys

import pytest

from signals.base import home
from tests.support.paths import ROOT
from tests.support.sandbox import make_repository

# Stands in for manage.py, to show exactly how, and how often, the client starts it.
RECORDER = """\
import json, os, sys
with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as log:
    log.write(json.dumps({"arguments": sys.argv[1:], "stdin": "" if sys.argv[1] != "hook" else input()}) + "\\n")
"""


class Copy:
    """Another copy of Interverse, which only records its calls."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / ".venv/bin/python"
        self.python.parent.mkdir(parents=True)
        self.python.symlink_to(sys.executable)
        (folder / "manage.py").write_text(RECORDER)

    def calls(self):
        log = self.folder / "calls"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def events(self):
        return [json.loads(call["stdin"])["hook_event_name"] for call in self.calls() if call["stdin"]]


@pytest.fixture(autouse=True)
def outside_this_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def settings(user_home):
    return user_home / ".claude/settings.json"


@pytest.fixture
def project(tmp_path):
    return make_repository(tmp_path / "project")


@pytest.fixture
def new_copy(tmp_path):
    return lambda name: Copy(tmp_path / name)


@pytest.fixture
def run_from(new_copy, monkeypatch):
    """From here on, `install` believes that it lives in a folder of this name."""

    def move(name):
        copy = new_copy(name)
        monkeypatch.setattr(home, "CODE_ROOT", str(copy.folder))
        monkeypatch.setattr(sys, "executable", str(copy.python))
        return copy

    return move


@pytest.fixture
def wire(sandbox):
    """Runs the installer as the sandbox's user, as if from `copy`."""

    def run(copy=None, project=None):
        moved = f"home.CODE_ROOT, sys.executable = {str(copy.folder)!r}, {str(copy.python)!r}" if copy else ""
        lines = [
            "import sys, pathlib",
            "from signals.base import home",
            "from hooks.wiring.installer import install",
            moved,
        ]
        code = "\n".join([*lines, f"install(pathlib.Path({str(project)!r}))" if project else "install(None)"])
        environment = sandbox.env | {"PYTHONPATH": str(ROOT)}
        subprocess.run([sys.executable, "-c", code], env=environment, cwd=sandbox.project, check=True)

    return run


@pytest.fixture
def managed(user_home):
    """The folder that `user_home` puts in place of the machine's own for managed settings."""
    return user_home / "managed"
