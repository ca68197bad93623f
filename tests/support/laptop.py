"""A user's machine inside the test's own process, so that the frozen clock holds for hooks, worker and commands."""

import io
import json
import os
import time
from contextlib import chdir
from pathlib import Path
from unittest import mock

from django.core.management import call_command

from hooks.fast.handler import run_hook
from hooks.pipeline.worker import run_worker
from tests.support.sandbox import make_repository


class Laptop:
    def __init__(self, root, clock, capfd):
        self.clock, self._capfd = clock, capfd
        self.root, self.user_home = root, Path(os.environ["HOME"])
        self.home = self.user_home / ".interverse"
        self.project = make_repository(root / "shop")

    def hook(self, payload, env=None):
        """Each event takes a second. The worker runs before the next, as if a command had asked for it."""
        self._capfd.readouterr()
        with mock.patch.dict(os.environ, env or {}), mock.patch("hooks.queue.spool.wake_worker") as woken:
            run_hook([], json.dumps(payload).encode())
        answer = self._capfd.readouterr().out
        if woken.called or payload.get("hook_event_name") == "SubagentStop":
            with chdir(self.home):
                assert run_worker() == []
        self.clock.shift(1)
        assert " ERROR " not in self.log()
        return json.loads(answer) if answer else None

    def run(self, *arguments, cwd=None):
        """A command's output and warnings. A refusal raises CommandError."""
        output, self.warnings = io.StringIO(), io.StringIO()
        with chdir(cwd or self.project):
            run_worker()
            call_command(*map(str, arguments), stdout=output, stderr=self.warnings)
        self.clock.shift(1)
        return output.getvalue()

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def configure(self, **settings):
        self.write(".clavain/interspect/confidence.json", json.dumps(settings))

    def write(self, name, text):
        """A file in the project, stamped with the frozen clock's time."""
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (time.time(), time.time()))
        return path

    def log(self):
        path = self.home / "hooks.log"
        return path.read_text() if path.exists() else ""
