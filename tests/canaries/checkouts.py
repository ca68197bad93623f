"""What the tests of overrides ask of a checkout."""

import json
from contextlib import contextmanager
from unittest import mock

from canaries import git as our_git
from canaries.models import Canary, Modification
from hooks.api.backend import Unavailable
from tests.support.sandbox import git
from tests.support.sessions import Session

ROUTING = ".claude/routing-overrides.json"
BY_HAND = {"agent": "fd-style", "action": "exclude", "reason": "Noisy", "created": "2026-05-01T00:00:00Z"}
PROMPT = "Review the change."


def entries(shop, section="overrides"):
    return json.loads((shop.project / ROUTING).read_text())[section]


def write_routing(shop, *overrides, **more):
    return shop.write(ROUTING, json.dumps({"version": 1, "overrides": list(overrides), **more}))


def commits(shop):
    return int(git(shop.project, "rev-list", "--count", "HEAD"))


def statuses():
    return list(Canary.objects.filter(modification__isnull=False).order_by("id").values_list("status", flat=True))


def overrides():
    return list(Modification.objects.order_by("id").values_list("kind", "status"))


def dispatched(shop, agent, description="Review", **session):
    """The input that the agent is called with, or None if it is denied."""
    asked = {"subagent_type": agent, "description": description, "prompt": PROMPT}
    answer = Session(shop, **session).send("pre_tool_use_agent_background_plugin", tool_input=asked)
    output = answer["hookSpecificOutput"] if answer else {}
    return None if output.get("permissionDecision") == "deny" else output.get("updatedInput", asked)


def limit_commits_to(monkeypatch, seconds):
    """Other git commands keep their time limit, which a busy machine may need."""
    run_program = our_git.run_program

    def run(command, environment, limit):
        return run_program(command, environment, seconds if "commit" in command else limit)

    monkeypatch.setattr(our_git, "run_program", run)


@contextmanager
def database_away():
    outage = mock.Mock(side_effect=Unavailable("The database is locked."))
    with mock.patch.multiple("hooks.api.operations.LocalBackend", call=outage, send=outage, decide=outage):
        yield
