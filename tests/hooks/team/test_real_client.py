"""The real client on a team's laptop and in a CI job. It has no network, so its worker finds the server away."""

import json
import shutil

import pytest

from tests.hooks.real_client import needs_client
from tests.hooks.team.conftest import ORIGIN, count, enrol, files_in, has_database, settings_for
from tests.support.client import define_agent, run_client, tool
from tests.support.databases import embedded_only
from tests.support.sandbox import Sandbox, git

pytestmark = [needs_client, embedded_only, pytest.mark.slow]

ROUTING = ".claude/routing-overrides.json"
FINDINGS = "1. **High**: `total` accepts negative prices (cart.py:2)\n2. **Low**: the module has no docstring"


@pytest.fixture
def server(real_server):
    return real_server


def dispatch(agent):
    prompt = f"Review cart.py as {agent}"
    return tool("Agent", subagent_type=agent, description="Review", prompt=prompt, run_in_background=False)


def review(machine, agents, afterwards=("Done.",), env=None):
    """Returns the agents that ran."""
    script = {"begin now": [[dispatch(agent) for agent in agents], *afterwards]}
    for agent in agents:
        define_agent(machine, agent)
        script[f"Review cart.py as {agent}"] = [FINDINGS]
    run = run_client(machine, script, "begin now", args=["--allowedTools", "Agent,Read,Edit"], env=env)
    assert run.returncode == 0, run.stderr
    return {request["key"].split()[-1] for request in run.requests if str(request["key"]).startswith("Review")}


def test_an_enrolled_laptops_review_reaches_the_server_with_its_fates(server, north):
    enrol(north, server, server.token("north"), "--project", north.project)
    cart = str(north.project / "cart.py")
    edit = tool("Edit", file_path=cart, old_string="i.price", new_string="max(i.price, 0)")
    afterwards = [[tool("Read", file_path=cart)], [edit], "Fixed the negative prices. Skipping the second."]

    assert review(north, ["fd-safety"], afterwards) == {"fd-safety"}

    findings = sorted(north.json("findings")["findings"], key=lambda finding: finding["id"])
    assert [finding["fate"] for finding in findings] == ["fixed", "open"]  # words alone decide nothing
    north.run("override", "apply", "fd-safety", "--yes")
    assert review(north, ["fd-safety", "fd-style"]) == {"fd-style"}
    north.wait_for_worker()
    north.run("record_sample")
    assert count(server, "findings") == 4 and not has_database(north) and not files_in(north, "outbox")


@pytest.fixture
def job(tmp_path):
    return Sandbox(tmp_path / "job", ORIGIN)


def finish(job, env, check=True):
    done = job.run("import_transcripts", env=env, check=check)
    job.wait_for_worker()
    shutil.rmtree(job.user_home)
    return done


def test_a_job_with_no_hooks_sends_its_runs_in_one_step(server, job):
    token = server.sandbox.run("token", "create", "ci", "--record-only").stdout.strip()
    env = settings_for(server, token) | {"CI": "true"}
    review(job, ["fd-safety"], env=env)
    own_database = env | {"INTERVERSE_SERVER": "", "INTERVERSE_HOME": str(job.root / "summary")}
    job.run("import_transcripts", env=own_database)
    assert "negative prices" in job.run("findings", "--markdown", env=own_database).stdout

    finish(job, env)

    [run] = server.sandbox.json("runs", "--all")["runs"]
    assert (run["agent"], run["source"], run["finding_count"]) == ("fd-safety", "ci", 2)
    assert [finding["fate"] for finding in server.sandbox.json("findings", "--all")["findings"]] == ["open"] * 2


def test_a_job_enforces_its_checkouts_overrides_less_the_reverted_and_adopts_none(server, north, job):
    enrol(north, server, server.token("north"), "--project", north.project)
    north.run("override", "apply", "fd-style", "--yes")
    routing = json.loads((north.project / ROUTING).read_text())
    north.run("override", "revert", "fd-style")
    routing["overrides"].append({"agent": "fd-slow", "action": "exclude", "reason": "On an unmerged branch"})
    (job.project / ".claude").mkdir()
    (job.project / ROUTING).write_text(json.dumps(routing))
    git(job.project, "add", ".")
    git(job.project, "commit", "-qm", "Exclude two")
    token = server.sandbox.run("token", "create", "ci", "--record-only").stdout.strip()
    env = settings_for(server, token) | {"CI": "true"}

    job.run("install", "--project", ".", "--no-import", env=env)
    assert review(job, ["fd-style", "fd-slow"], env=env) == {"fd-style"}
    finish(job, env)

    assert [(run["agent"], run["source"]) for run in server.sandbox.json("runs", "--all")["runs"]] == [
        ("fd-style", "ci")
    ]
    assert count(server, "findings") == 2
    assert server.rows("SELECT group_id, status FROM modifications") == [("fd-style", "reverted")]


def test_with_the_server_away_the_last_step_says_so_and_fails(server, job):
    env = settings_for(server, server.token("ci")) | {"CI": "true"}
    review(job, ["fd-safety"], env=env)
    server.kill()

    done = finish(job, env, check=False)

    assert done.returncode == 1 and "cannot be reached" in done.stderr
