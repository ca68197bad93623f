"""A revert holds while the database is away, and whatever people then do with git and their clocks."""

import json
import shutil
from contextlib import nullcontext
from random import Random

import pytest
from django.core.management import CommandError

from canaries.models import BlacklistEntry, Canary, Modification
from canaries.notify.notices import publish_notices
from evidence.models import Project
from signals.base.notices import read_notices
from tests.canaries.checkouts import PROMPT, ROUTING, database_away, dispatched, entries, statuses
from tests.support.sandbox import Sandbox, git
from tests.support.sessions import Session

AGENTS = ("fd-style", "fd-docs")
WAYS_TO_APPLY = (["apply"], ["apply"], ["model", "--to", "haiku"], ["guide", "--text", "Skip naming."])
ORIGIN = "https://example.invalid/team/shop.git"


def test_a_revert_holds_while_the_database_is_away_and_is_stored_later(shop):
    shop.run("override", "model", "fd-style", "--to", "haiku")
    with database_away():
        assert "own model again" in shop.run("override", "revert", "fd-style", "--blacklist", "--reason", "Sloppy")
        assert "The revert holds here" in shop.warnings.getvalue() and entries(shop, "adjustments") == []
        with pytest.raises(CommandError, match="locked"):
            shop.run("override", "revert", "fd-docs")
    git(shop.project, "switch", "-q", "--detach", "HEAD~1")
    project = Project.objects.get()
    publish_notices(project)
    assert statuses() == ["active"] and "model" not in dispatched(shop, "fd-style")

    shop.run("status")

    assert Modification.objects.get().revert_reason == "Sloppy" and BlacklistEntry.objects.exists()
    assert "held" not in read_notices(project.key)


@pytest.mark.parametrize(
    "section, action", [("overrides", "exclude"), ("overrides", "propose"), ("adjustments", "model")]
)
def test_a_revert_holds_beside_more_entries_than_a_file_may_have(shop, section, action):
    shop.run("override", "apply", "fd-style")
    document = json.loads((shop.project / ROUTING).read_text())
    others = [{"agent": f"agent-{number}", "action": action, "model": "haiku"} for number in range(1001)]
    (shop.project / ROUTING).write_text(json.dumps(document | {section: document.get(section, []) + others}))

    assert "fd-style may run again" in shop.run("override", "revert", "fd-style")

    assert "more than the limit of 1,000 entries" in shop.warnings.getvalue()
    assert "reverted" in shop.run("status") and Modification.objects.get().status == "reverted"


def test_a_full_routing_file_is_not_made_unreadable(shop):
    (shop.project / ROUTING).parent.mkdir(exist_ok=True)
    (shop.project / ROUTING).write_text(json.dumps({"overrides": [{"note": "another plugin's"}] * 1000}))
    assert "is pending" in shop.run("override", "apply", "fd-style") and len(entries(shop)) == 1000
    assert "is full, at 1,000 entries; remove one" in shop.warnings.getvalue()


def test_a_revert_holds_when_the_database_cannot_be_opened(tmp_path):
    box = Sandbox(tmp_path / "laptop")
    box.run("override", "apply", "fd-style", "--yes")
    [database] = box.home.glob("*.db")
    sound = database.read_bytes()
    database.write_bytes(b"damaged" * 1000)
    assert "The revert holds here" in box.run("override", "revert", "fd-style").stderr
    assert entries(box) == []
    database.write_bytes(sound)
    assert box.json("override", "list")["overrides"][0]["status"] == "reverted"


class Team:
    """Two checkouts of one project, and what their users have been told."""

    def __init__(self, laptop, seed):
        self.laptop, self.random = laptop, Random(seed)
        git(laptop.project, "remote", "add", "origin", ORIGIN)
        self.checkouts = [laptop.project, laptop.root / "clone"]
        self.applied = {agent: [] for agent in AGENTS}
        self.reverted = []
        self.branches = 0
        self.clone(self.checkouts[1])

    def entries_of(self, checkout, agent):
        path = checkout / ROUTING
        document = json.loads(path.read_text()) if path.exists() else {}
        return [e for e in document.get("overrides", []) + document.get("adjustments", []) if e["agent"] == agent]

    def is_overridden(self, checkout, agent):
        plain = {"subagent_type": agent, "description": "Review", "prompt": PROMPT}
        return dispatched(self.laptop, agent, folder=checkout) != plain

    def apply(self, checkout):
        agent, (action, *more) = self.random.choice(AGENTS), self.random.choice(WAYS_TO_APPLY)
        try:
            answer = self.laptop.json("override", action, agent, *more, "--yes", cwd=checkout)
        except CommandError as refusal:
            assert "already" in str(refusal) and self.applied[agent]
            return
        assert "started its canary" in answer["messages"][0] and self.is_overridden(checkout, agent)
        assert Canary.objects.active().filter(group_id=agent).count() == 1
        assert answer["commit"] == git(checkout, "rev-parse", "HEAD")
        self.applied[agent].append(answer["entry"])

    def revert(self, checkout):
        if agents := [agent for agent in AGENTS if self.applied[agent]]:
            agent = self.random.choice(agents)
            with database_away() if self.random.random() < 0.3 else nullcontext():
                assert "Reverted" in self.laptop.run("override", "revert", agent, cwd=checkout)
            self.reverted += self.applied[agent]
            self.applied[agent] = []

    def branch(self, checkout):
        self.branches += 1
        start = self.random.choice(git(checkout, "rev-list", "--all").split())
        git(checkout, "switch", "-qc", f"branch-{self.branches}", start)

    def switch(self, checkout):
        git(checkout, "switch", "-q", self.random.choice(git(checkout, "branch", "--format=%(refname:short)").split()))

    def merge(self, checkout, *how):
        git(checkout, "fetch", "-q", "--update-shallow", self.random.choice(self.checkouts), "HEAD")
        git(checkout, "merge", "-q", "--allow-unrelated-histories", *how, "FETCH_HEAD", check=False)
        if git(checkout, "ls-files", "--unmerged", ROUTING):
            git(checkout, "checkout", "FETCH_HEAD", "--", ROUTING, check=False)
        git(checkout, "commit", "-qam", "Merge", "--allow-empty")

    def squash(self, checkout):
        self.merge(checkout, "--squash")

    def clone(self, _checkout):
        first, second = self.checkouts
        shutil.rmtree(second, ignore_errors=True)
        git(first, "clone", "-q", "--depth", self.random.choice(("1", "99")), f"file://{first}", second)
        git(second, "remote", "set-url", "origin", ORIGIN)
        git(second, "config", "user.name", "Test")
        git(second, "config", "user.email", "test@example.invalid")

    def shift_clock(self, _checkout):
        self.laptop.clock.shift(self.random.choice((-86400, -3600, -300, -3, 300, 3600)))

    def play_one(self):
        steps = [self.apply] * 3 + [self.revert] * 2
        steps += [self.branch, self.switch, self.merge, self.squash, self.clone, self.shift_clock]
        self.random.choice(steps)(self.random.choice(self.checkouts))

    def check(self):
        for checkout in self.checkouts:
            for agent in AGENTS:
                stands = any(entry not in self.reverted for entry in self.entries_of(checkout, agent))
                assert self.is_overridden(checkout, agent) == stands


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_reverted_entry_never_holds_again_and_every_success_is_true(laptop, seed):
    team = Team(laptop, seed)
    for _ in range(25):
        team.play_one()
        team.check()
        Session(laptop, folder=team.random.choice(team.checkouts)).start()
        team.check()
        live = Modification.objects.live().values_list("agent", flat=True)
        assert sorted(live) == sorted(agent for agent in AGENTS if team.applied[agent])
    assert team.reverted
