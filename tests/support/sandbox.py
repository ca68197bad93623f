"""A user's machine in a scratch folder: its own HOME, a cleared environment and a real git repository."""

import atexit
import fcntl
import functools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.databases import query
from tests.support.forking import run_forked
from tests.support.paths import ROOT


def git(folder, *arguments, check=True):
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *map(str, arguments)], cwd=folder, env=environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_repository(folder, origin=None):
    """A copy of one that is made once, since nearly every test needs one."""
    shutil.copytree(_first_repository(), folder, copy_function=shutil.copy)
    git(folder, "update-index", "--refresh")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder.resolve()


@functools.cache
def _first_repository():
    scratch = tempfile.mkdtemp(prefix="interverse-tests-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    folder = Path(scratch, "shop")
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.invalid")
    (folder / "cart.py").write_text("def total(items):\n    return sum(i.price for i in items)\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    for sample in folder.glob(".git/hooks/*.sample"):
        sample.unlink()
    return folder


def _needs_a_fresh_python(command, env):
    is_ours = command[:2] == [sys.executable, str(ROOT / "manage.py")]
    is_quick_anyway = command[2:3] in (["hook"], ["statusline"])
    return not is_ours or is_quick_anyway or any(name.startswith(("PYTHON", "LC_", "TZ")) for name in env)


def _is_held(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Sandbox:
    def __init__(self, root, origin=None):
        self.root = Path(root)
        self.user_home = self.root / "home"
        self.user_home.mkdir(parents=True)
        self.home = self.user_home / ".interverse"
        self.project = make_repository(self.root / "shop", origin)
        self.env = {"HOME": str(self.user_home), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}

    def rows(self, sql):
        """Straight from its database, once the backlog is stored."""
        self.run("record_sample")
        return query(self.env.get("DATABASE_URL") or self.home / "interverse.db", sql)

    def command(self, *arguments):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]

    def run(self, *arguments, stdin=b"", env=None, cwd=None, check=True):
        """Run `manage.py` in the project. `stdin` may be bytes, text, a JSON object or a file descriptor."""
        if isinstance(stdin, dict):
            stdin = json.dumps(stdin)
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        command = self.command(*arguments)
        options = {"cwd": cwd or self.project, "env": self.env | (env or {}), "timeout": 180}
        if isinstance(stdin, int):
            done = subprocess.run(command, stdin=stdin, capture_output=True, **options)
        elif _needs_a_fresh_python(command, options["env"]):
            done = subprocess.run(command, input=stdin, capture_output=True, **options)
        else:
            done = run_forked(command, input=stdin, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        self.wait_for_worker()  # on a busy machine it may take longer than a command waits
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def hook(self, payload, env=None):
        """Send one hook event as the client does, and return its JSON answer, if any."""
        done = self.run("hook", stdin=payload, env={"CLAUDE_PROJECT_DIR": str(self.project)} | (env or {}))
        return json.loads(done.stdout) if done.stdout.strip() else None

    def wait_for_worker(self):
        """It polls. Queued for the lock, it would take it from a worker that lets go to look at the spool again."""
        lock = self.home / "locks" / "worker"
        while lock.exists() and _is_held(lock):
            time.sleep(0.02)

    def log(self):
        path = self.home / "hooks.log"
        return path.read_text() if path.exists() else ""
