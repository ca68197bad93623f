"""The real Claude Code client in a sandbox, talking to a scripted model with no network.

INTERVERSE_TEST_CLIENT names a scratch install of the client. A script maps text found in a prompt to the model's
turns, each a string, a list of strings and `tool(...)` calls, or a dict with `content` and `usage`.
"""

import functools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.paths import shared

SYSTEM_ONLY = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


@dataclass
class ClientRun:
    returncode: int
    stdout: str
    stderr: str
    requests: list
    seconds: float = 0.0

    def saw(self, text):
        """Whether any request to the model held this text."""
        return any(json.dumps(text)[1:-1] in json.dumps(request["body"]) for request in self.requests)


def run_client(sandbox, script, prompt, *, args=(), env=None):
    """One `claude -p` in the sandbox's project, to its end."""
    return _run(sandbox, script=script, prompt=prompt, args=list(map(str, args)), env=env)


def run_client_command(sandbox, *args, env=None):
    """One of the client's own commands, such as `plugin validate`."""
    return _run(sandbox, args=list(map(str, args)), env=env)


def tool(name, /, **tool_input):
    return {"type": "tool_use", "name": name, "input": tool_input}


def define_agent(sandbox, name):
    """Give the sandbox's user a subagent."""
    _write_agent(sandbox.user_home / ".claude", name)


def define_plugin_agent(sandbox, name):
    """Make a plugin with an agent such as `intersynth:synthesize-review`. Returns the `args` that load it."""
    plugin, _, agent = name.partition(":")
    folder = sandbox.root / "plugins" / plugin
    _write_agent(folder, agent)
    (folder / ".claude-plugin").mkdir(exist_ok=True)
    (folder / ".claude-plugin" / "plugin.json").write_text(json.dumps({"name": plugin}))
    return ["--plugin-dir", str(folder)]


def _write_agent(folder, name):
    (folder / "agents").mkdir(parents=True, exist_ok=True)
    (folder / "agents" / f"{name}.md").write_text(f"---\nname: {name}\ndescription: Reviews code\n---\nReview.\n")


def _run(sandbox, **job):
    job |= {"client": _client(), "project": str(sandbox.project), "home": str(sandbox.user_home)}
    driver = shared("client", "drive.py")
    if not _can_isolate():
        pytest.skip("needs network namespaces (`unshare` and `ip`) to cut the client off from the network")
    done = subprocess.run(
        [sys.executable, "-B", Path(__file__).with_name("isolated_client.py"), driver.parent],
        input=json.dumps(job),
        env=SYSTEM_ONLY,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stderr
    return ClientRun(**json.loads(done.stdout))


def _client():
    client = os.environ.get("INTERVERSE_TEST_CLIENT", "")
    if not os.path.isfile(client):
        pytest.skip("needs INTERVERSE_TEST_CLIENT, the path of a scratch install of Claude Code")
    return os.path.abspath(client)


@functools.cache
def _can_isolate():
    command = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "ip", "link", "set", "lo", "up"]
    try:
        return subprocess.run(command, env=SYSTEM_ONLY, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False
