"""A real `demo`, started on a user's machine."""

import re
from pathlib import Path

from tests.support.sandbox import Sandbox
from tests.support.server import Server


class _DemoSandbox(Sandbox):
    def command(self, _name, *options):
        return super().command("demo", *options)


class Demo(Server):
    def __init__(self, root):
        super().__init__(_DemoSandbox(root))
        self.scratch = self.sandbox.root / "tmp"
        self.scratch.mkdir()
        self.sandbox.env["TMPDIR"] = str(self.scratch)

    def submit(self, path, **fields):
        """The demo has cookies of its own, so that it signs nobody out of their real site."""
        self.cookies["interverse_csrf"] = self.cookies["interverse_demo_csrf"].value
        return super().submit(path, **fields)

    @property
    def repository(self):
        return Path(re.search(r"Its repository is (.+)", self.output.read_text())[1])
