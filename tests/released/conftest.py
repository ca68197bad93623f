import json
import subprocess
import sys

import pytest

from tests.support.databases import own_database
from tests.support.paths import ROOT
from tests.support.sandbox import Sandbox

RELEASE = "b237750"
PACKAGES = ("manage.py", "canaries", "evidence", "hooks", "interverse_site", "signals")


class ReleasedSandbox(Sandbox):
    """It runs the released code until `upgrade` puts today's in its place. Hooks are the lines that `install` wrote."""

    def __init__(self, root, archive, origin=None):
        super().__init__(root, origin)
        self.code = self.root / "interverse"
        self.code.mkdir()
        subprocess.run(["tar", "-x"], input=archive, cwd=self.code, check=True)
        self.is_upgraded = False

    def upgrade(self):
        self.wait_for_worker()
        self.code.rename(self.root / "replaced")
        self.code.symlink_to(ROOT)
        self.is_upgraded = True

    def command(self, *arguments):
        if self.is_upgraded:
            return super().command(*arguments)
        return [sys.executable, str(self.code / "manage.py"), *map(str, arguments)]

    def hook(self, payload, env=None):
        hooks = json.loads((self.user_home / ".claude/settings.json").read_text())["hooks"]
        line = hooks[payload["hook_event_name"]][0]["hooks"][0]["command"]
        assert str(self.code) in line
        options = {"cwd": self.project, "env": self.env | (env or {}), "capture_output": True, "text": True}
        done = subprocess.run(line, shell=True, input=json.dumps(payload), timeout=180, **options)
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else None


@pytest.fixture(scope="session")
def release_archive():
    command = ["git", "-c", "safe.directory=*", "archive", RELEASE, *PACKAGES]
    done = subprocess.run(command, cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.skip(f"needs commit {RELEASE} in the checkout's history")
    return done.stdout


@pytest.fixture
def released(tmp_path, release_archive):
    """On PostgreSQL when the suite is."""
    machine = ReleasedSandbox(tmp_path / "old", release_archive)
    with own_database() as env:
        machine.env |= env
        yield machine
        machine.wait_for_worker()


@pytest.fixture
def released_without_database(tmp_path, release_archive):
    machine = ReleasedSandbox(tmp_path / "old", release_archive, "git@git.example.com:Acme/Shop.git")
    yield machine
    machine.wait_for_worker()
