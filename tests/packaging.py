"""`python -m tests.packaging [PYTHON]` installs the product as a user would, outside the checkout, and runs it there.

It is no pytest file, because pip needs the environment that the suite clears.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.sandbox import Sandbox, git
from tests.support.server import Server
from tests.support.sessions import Session, report

PACKAGES = ("canaries", "evidence", "hooks", "interverse_site", "signals")


def run_tool(*command):
    """pip and build, which get this machine's configuration. The product never does."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(list(map(str, command)), env=env, cwd="/", capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


class InstalledSandbox(Sandbox):
    """Its commands are the installed script, and its hooks are the lines that `install` wrote."""

    def __init__(self, root, requirement, python):
        super().__init__(root)
        self.venv = self.root / "clean env"
        run_tool(python, "-m", "venv", "--without-pip", self.venv)
        pip = (sys.executable, "-m", "pip", "--python", self.venv / "bin/python")
        run_tool(*pip, "install", "--constraint", ROOT / "constraints.txt", requirement)

    def command(self, *arguments):
        return [str(self.venv / "bin/interverse"), *map(str, arguments)]

    def hook(self, payload, env=None):
        hooks = json.loads((self.user_home / ".claude/settings.json").read_text())["hooks"]
        line = hooks[payload["hook_event_name"]][0]["hooks"][0]["command"]
        assert str(self.venv) in line and str(ROOT / "manage.py") not in line
        options = {"cwd": self.project, "env": self.env | (env or {}), "capture_output": True, "text": True}
        done = subprocess.run(line, shell=True, input=json.dumps(payload), timeout=180, **options)
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else None


def copy_checkout(copy):
    """A repository with a copy of the checkout, without what git ignores."""
    listing = ("-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in git(ROOT, *listing).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git(copy, "init", "-q")
    git(copy, "add", ".")
    git(copy, "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Copy")
    return copy


def run_the_loop(machine):
    machine.run("install")
    Session(machine).play({"fd-safety": report(0), "fd-style": report(3)})
    assert "Committed" in machine.run("override", "apply", "fd-style").stdout
    assert Session(machine).is_denied("fd-style")
    Session(machine).play({"fd-safety": report(1)})
    assert [(c["status"], c["sample_count"]) for c in machine.json("status")["canaries"]] == [("active", 1)]
    machine.run("override", "revert", "fd-style")
    assert not Session(machine).is_denied("fd-style")
    assert machine.json("status")["canaries"][0]["status"] == "reverted"
    assert [run["finding_count"] for run in machine.json("runs")["runs"]] == [1, 1, 1]
    assert machine.json("quality")["agents"][0]["runs"] and len(machine.json("findings")["findings"]) == 3
    assert machine.log() == ""


def fetch_the_pages(machine):
    with Server(machine) as server:
        server.sign_in()
        for path in ("/", "/canaries/1/", "/agents/", "/admin/", "/admin/canaries/canary/"):
            page = server.get(path)
            assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
            assert page.status == 200 and any(asset.endswith(".css") for asset in assets), path
            for asset in assets:
                reply = server.get(asset)
                assert reply.status == 200 and reply.text, asset
                assert reply.headers["Content-Type"].startswith("text/css") == asset.endswith(".css")


def install_the_wheel(source, scratch, python):
    tracked = git(source, "ls-files", *PACKAGES).splitlines()
    run_tool(sys.executable, "-m", "build", "--outdir", scratch / "dist", source)
    (wheel,) = (scratch / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert not (differing := {name for name in held ^ set(tracked) if not name.startswith("hooks/plugin/")}), differing
    return InstalledSandbox(scratch / "machine", wheel, python)


def install_from_git(source, scratch, python):
    return InstalledSandbox(scratch / "machine", f"git+{source.as_uri()}", python)


def main(python=sys.executable):
    for install in (install_the_wheel, install_from_git):
        with tempfile.TemporaryDirectory(prefix="interverse-packaging-") as folder:
            source = copy_checkout(Path(folder, "source"))
            machine = install(source, Path(folder), python)
            shutil.rmtree(source)
            run_the_loop(machine)
            fetch_the_pages(machine)
            machine.wait_for_worker()
        print(f"{install.__name__}: the loop and the pages work on {python}")


if __name__ == "__main__":
    main(*sys.argv[1:])
