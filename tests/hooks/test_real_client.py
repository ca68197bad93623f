"""The canary loop and the review loop, driven by the real client."""

import json
import shutil

import pytest

from hooks.wiring.slash_commands import PLUGIN
from signals.base.home import shell_quote
from tests.hooks.real_client import needs_client
from tests.support.client import define_agent, define_plugin_agent, run_client, tool
from tests.support.databases import embedded_only
from tests.support.sandbox import Sandbox
from tests.support.server import Server
from tests.support.sessions import Session, report

pytestmark = [needs_client, embedded_only]  # the client runs under a cleared environment

ALLOWED = ["--allowedTools", "Agent,Write"]
FINDINGS = '### Findings Index\n- P1 | S1 | "Cart" | Negative prices are accepted\n- P3 | S2 | "Cart" | Vague name'


def dispatch(agent, prompt):
    return tool("Agent", subagent_type=agent, description="Review", prompt=prompt)


def review(sandbox, agent="fd-safety", args=()):
    script = {"review the cart": [[dispatch(agent, "check cart.py")], "Waiting."], "check cart.py": [FINDINGS]}
    run = run_client(sandbox, script, "review the cart", args=[*ALLOWED, *args])
    assert run.returncode == 0, run.stderr
    return run


def watch_an_exclusion(sandbox):
    """One earlier use with six rows, so that the next, with two, raises the threshold rule's alert."""
    settings = sandbox.project / ".clavain/interspect/confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"canary_judge": "threshold", "canary_min_baseline": 1, "canary_window_uses": 1}))
    session = Session(sandbox)
    session.start()
    for agent, message in {"fd-safety": report(1), "fd-quality": report(2), "fd-style": report()}.items():
        session.finish(session.launch(agent, model="claude-opus-5-6"), message)  # another model would be a change
    session.end()
    for agent in ("fd-safety", "fd-style"):
        define_agent(sandbox, agent)
    sandbox.run("override", "apply", "fd-style")


def rows_since_the_override(sandbox):
    return sandbox.rows("SELECT event, source FROM evidence WHERE ts > (SELECT applied_at FROM canary) ORDER BY event")


def test_a_session_becomes_a_sample_whose_alert_reaches_the_model(sandbox):
    sandbox.run("install")
    watch_an_exclusion(sandbox)

    review(sandbox)
    [canary] = sandbox.json("status")["canaries"]
    assert rows_since_the_override(sandbox) == [("agent_dispatch", "fd-safety"), ("verdict_recorded", "fd-safety")]
    assert (canary["sample_count"], canary["status"]) == (1, "alert")

    denied = review(sandbox, "fd-style")
    assert json.dumps(denied.requests[-1]["body"]).count("Interverse canary alert") == 1
    assert denied.saw("finding_density: 6.0 → 2.0") and denied.saw("/interverse:revert fd-style")
    assert denied.saw("has chosen to exclude fd-style")
    assert "check cart.py" not in [request["key"] for request in denied.requests]
    assert len(rows_since_the_override(sandbox)) == 2

    sandbox.run("override", "revert", "fd-style")
    allowed = review(sandbox, "fd-style")
    assert "check cart.py" in [request["key"] for request in allowed.requests]
    assert not allowed.saw("Interverse canary alert")
    assert sandbox.log() == ""


def test_record_sample_as_the_only_hook_gets_the_dispatches_and_the_sample(sandbox):
    watch_an_exclusion(sandbox)
    hook = {"type": "command", "command": " ".join(map(shell_quote, sandbox.command("record_sample")))}
    (sandbox.user_home / ".claude/settings.json").write_text(json.dumps({"hooks": {"SessionEnd": [{"hooks": [hook]}]}}))

    review(sandbox)

    assert sandbox.json("status")["canaries"][0]["sample_count"] == 1
    assert rows_since_the_override(sandbox) == [("agent_dispatch", "fd-safety"), ("verdict_recorded", "fd-safety")]


def test_the_plugin_beside_the_installed_hooks_doubles_nothing(sandbox):
    sandbox.run("install")
    define_agent(sandbox, "fd-safety")
    review(sandbox, args=["--plugin-dir", PLUGIN])
    [agent] = sandbox.json("quality")["agents"]
    assert (agent["runs"], agent["p1"], agent["p3"], agent["tokens"]) == (1, 1, 1, 3250)


def test_a_background_reviewer_and_a_synthesis_give_verdicts_and_an_import_agrees(sandbox):
    sandbox.run("install")
    folder = sandbox.project / "docs" / "review"
    folder.mkdir(parents=True)
    (folder / "fd-stale.md").write_text(report(0, 0))
    for agent in ("fd-safety", "fd-quality"):
        define_agent(sandbox, agent)
    plugin = define_plugin_agent(sandbox, "intersynth:synthesize-review")
    merged = {"severity": "P1", "title": "Negative prices are accepted", "agent": "fd-safety", "convergence": 2}
    script = {
        "review the cart": [
            [dispatch("fd-safety", "check cart.py"), dispatch("fd-quality", "check style")],
            "Waiting.",
        ],
        "check cart.py": [FINDINGS],
        "check style": [[tool("Write", file_path=str(folder / "fd-quality.md"), content=report(2))], "It is written."],
        "now merge": [[dispatch("intersynth:synthesize-review", "OUTPUT_DIR=docs/review")], "Waiting."],
        "OUTPUT_DIR": [
            [tool("Write", file_path=str(folder / "findings.json"), content=json.dumps({"findings": [merged]}))],
            "Verdict: needs-changes",
        ],
    }
    run_client(sandbox, script, "review the cart", args=[*ALLOWED, *plugin])
    run_client(sandbox, script, "now merge", args=["--continue", *ALLOWED, *plugin])

    before = sandbox.json("quality")
    figures = {a["agent"]: (a["runs"], a["findings"], a["unique_findings"], a["tokens"]) for a in before["agents"]}
    assert figures == {
        "fd-safety": (1, 2, 1, 3250),
        "fd-quality": (1, 1, 1, 6500),
    }
    assert not any(sandbox.json("import_transcripts")["added"].values())
    assert sandbox.json("quality") == before
    assert sandbox.log() == ""


def ci_job(folder, *args):
    """A fresh clone and HOME with no hooks, in which the client has reviewed once. Gives it and the client's output."""
    job = Sandbox(folder, "https://git.example.invalid/acme/shop.git")
    define_agent(job, "fd-safety")
    return job, review(job, args=args).stdout


@pytest.mark.slow
def test_a_ci_jobs_last_step_leaves_its_runs_on_the_server_or_fails(sandbox, tmp_path):
    job, _ = ci_job(tmp_path / "job")
    with Server(sandbox) as server:
        token = sandbox.run("token", "create", "ci", "--record-only").stdout.strip()
        env = {"CI": "true", "INTERVERSE_SERVER": server.url, "INTERVERSE_TOKEN": token}
        server.kill()
        away = job.run("import_transcripts", env=env, check=False)
        assert away.returncode == 1 and server.url in away.stderr
        server.start()
        job.run("import_transcripts", env=env)
        assert "Added: nothing." in job.run("import_transcripts", env=env).stdout
        assert not (job.home / "interverse.db").exists()
        shutil.rmtree(job.user_home)

    [run] = sandbox.json("runs", "--all")["runs"]
    assert (run["agent"], run["source"], run["finding_count"], run["tokens"]) == ("fd-safety", "ci", 2, 3250)
    assert [finding["fate"] for finding in sandbox.json("findings", "--all")["findings"]] == ["open", "open"]


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["stream", "execution file"])
def test_the_clients_output_gives_the_run_that_its_transcript_does(sandbox, tmp_path, layout):
    job, output = ci_job(tmp_path / "job", "--output-format", "stream-json", "--verbose")
    if layout == "execution file":
        output = json.dumps([json.loads(line) for line in output.splitlines()], indent=2)
    (tmp_path / "output").write_text(output)
    sandbox.run("import_transcripts", tmp_path / "output")
    [streamed] = sandbox.json("runs", "--all")["runs"]
    assert (streamed["agent"], streamed["finding_count"], streamed["tokens"]) == ("fd-safety", 2, None)

    sandbox.run("import_transcripts", job.user_home / ".claude/projects")
    [whole] = sandbox.json("runs", "--all")["runs"]
    assert (whole["run_id"], whole["finding_count"], whole["tokens"]) == (streamed["run_id"], 2, 3250)


@pytest.mark.slow
def test_a_resumed_reviewer_and_one_at_its_turn_limit_are_recorded_as_an_import_has_them(sandbox):
    sandbox.run("install")
    define_agent(sandbox, "fd-safety")
    brief = sandbox.user_home / ".claude/agents/fd-brief.md"
    brief.write_text("---\nname: fd-brief\ndescription: Reviews code\nmaxTurns: 1\n---\nReview.\n")
    first = tool("Agent", subagent_type="fd-safety", description="Review", prompt="check cart.py", name="ann")
    first["input"]["run_in_background"] = False
    script = {
        "review the cart": [
            [first, dispatch("fd-brief", "check briefly")],
            [tool("SendMessage", to="ann", summary="Again", message="now the other file")],
            "Waiting.",
        ],
        "check cart.py": [FINDINGS],
        "now the other file": [report(2)],
        "check briefly": [[FINDINGS, tool("Read", file_path=str(sandbox.project / "cart.py"))]],
    }
    run_client(sandbox, script, "review the cart", args=["--allowedTools", "Agent,Read,SendMessage"])

    runs = (
        "SELECT agent, finding_count, unfinished, tokens, length(prompt_version) FROM runs ORDER BY agent, started_at"
    )
    expected = [("fd-brief", None, 1, 3250, 12), ("fd-safety", 2, 0, 3250, 12), ("fd-safety", 1, 0, 3250, 12)]
    assert sandbox.rows(runs) == expected
    shutil.rmtree(sandbox.home)
    sandbox.run("import_transcripts")
    assert sandbox.rows(runs) == expected
