import functools
import json
import subprocess
import sys

import pytest

from tests.support.databases import own_database
from tests.support.paths import ROOT
from tests.support.sandbox import Sandbox

FIRST, SECOND = "b237750", "f3c22e2"  # versions 0.1.0 and 0.2.0
ORIGIN, SHOP = "git@git.example.invalid:Acme/Shop.git", "git.example.invalid/acme/shop"  # never contacted
PACKAGES = ("manage.py", "canaries", "evidence", "hooks", "interverse_site", "signals")


class ReleasedSandbox(Sandbox):
    """It runs the released code until `upgrade` puts today's in its place. Hooks are the lines that `install` wrote."""

    def __init__(self, root, release, origin=None):
        super().__init__(root, origin)
        self.release = release
        self.code = self.root / "interverse"
        self.code.mkdir()
        subprocess.run(["tar", "-x"], input=release_archive(release), cwd=self.code, check=True)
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


@functools.cache
def release_archive(release):
    command = ["git", "-c", "safe.directory=*", "archive", release, *PACKAGES]
    done = subprocess.run(command, cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.skip(f"needs commit {release} in the checkout's history")
    return done.stdout


@pytest.fixture
def released(tmp_path, request):
    """At the first release, or at the one given as its parameter. On PostgreSQL when the suite is."""
    machine = ReleasedSandbox(tmp_path / "old", getattr(request, "param", FIRST))
    with own_database() as env:
        machine.env |= env
        yield machine
        machine.wait_for_worker()


@pytest.fixture
def machine_at(tmp_path):
    """Makes a machine with a clone of the shop, at that release or, with None, at today's code."""
    made = []

    def make(release):
        root = tmp_path / f"machine-{len(made)}"
        made.append(ReleasedSandbox(root, release, ORIGIN) if release else Sandbox(root, ORIGIN))
        return made[-1]

    yield make
    for machine in made:
        machine.wait_for_worker()
