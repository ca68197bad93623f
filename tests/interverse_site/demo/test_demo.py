import signal
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from canaries.models import Canary, Proposal
from canaries.reporting.quality import summary_report
from canaries.watch.outcome import beside_peers
from evidence.models import Evidence, Fate, Finding, Project, Session
from evidence.quality import agent_quality
from evidence.wire.records import REASONS
from interverse_site.demo import __main__ as process
from interverse_site.demo import live
from interverse_site.demo.history import simulate_history
from interverse_site.server import PortTaken
from signals.live.live_sessions import live_sessions
from tests.support.databases import embedded_only, query
from tests.support.demo import Demo
from tests.support.sandbox import git

pytestmark = embedded_only

OUTCOMES = [
    ("fd-game-design", "exclude", "passed"),
    ("fd-architecture", "model", "passed"),
    ("fd-performance", "observed", "alert"),
    ("fd-correctness", "exclude", "alert"),
    ("fd-user-product", "exclude", "active"),
]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["2026-03-29T00:00:01", "2028-02-29T23:59:59", "2031-01-04T06:30:00"])
def test_its_story_holds_at_any_date_and_hour(transactional_db, clock, tmp_path, moment):
    now = datetime.fromisoformat(moment).replace(tzinfo=UTC)
    clock.move_to(now)

    simulate_history(tmp_path, now.timestamp())

    passed, cheaper, edited, alert, active = canaries = list(Canary.objects.order_by("applied_at"))
    assert [(canary.group_id, canary.kind, canary.status) for canary in canaries] == OUTCOMES
    assert alert.is_open_alert and alert.cause == "override" and edited.is_open_alert
    assert active.uses_so_far > 0 and active.days_left > 7
    assert passed.closed_at < alert.applied_at < alert.closed_at < active.applied_at
    own = beside_peers(cheaper)[0]
    assert own.after.cost_usd < own.before.cost_usd
    assert list(Proposal.objects.values_list("name", "kind", "status")) == [("bug-hunter", "exclude", "open")]
    assert not Evidence.objects.filter(ts__gt=now).exists()
    assert Session.objects.earliest("start_ts").start_ts < now - timedelta(weeks=6)
    assert not Session.objects.exclude(session_id__startswith="simulated-").exists()
    reviewers = {quality.key: quality for quality in agent_quality(Project.objects.all())}
    assert reviewers["bug-hunter"].score.value < reviewers["role:reuse"].score.value
    for quality in reviewers.values():
        assert quality.totals["readable"] + quality.totals["unfinished"] == quality.totals["runs"]
        assert quality.cost_usd and not quality.unpriced_runs
    assert values_of("severity") == {0, 1, 2, 3} and values_of("fate") == set(Fate.values)
    assert values_of("mark") == {"", *REASONS} and values_of("source") == {"local", "ci", "pr"}
    assert "" not in values_of("detail") and True in values_of("is_useful") and 2 in values_of("convergence")
    assert values_of("fate_evidence__by") == {None, "model", "person", "edit"}
    assert not Finding.objects.filter(fate__in=["fixed", "dismissed"], fate_evidence=None).exists()
    assert "" not in Finding.objects.filter(source="pr").values_list("url", flat=True)
    assert sorted(key.partition(":")[0] for key in reviewers if key.startswith(("bot:", "main:"))) == [
        "bot",
        "bot",
        "main",
    ]
    report = summary_report(list(Project.objects.all()))
    assert report["caught_later_count"] and report["unresolved_count"] and report["not_counted"]["unread_reviews"] == 1


def values_of(field):
    return set(Finding.objects.values_list(field, flat=True))


def test_its_live_sessions_show_every_level(clock):
    live.publish_signals()

    sessions = live_sessions(time.time())
    assert {session.level for session in sessions} == {"green", "yellow", "orange", "red"}
    assert sum(session.budget_percent is not None for session in sessions) == 3


@pytest.mark.slow
def test_revert_works_in_it_and_nothing_of_the_users_is_touched(tmp_path):
    demo = Demo(tmp_path)
    user = demo.sandbox
    hook = user.user_home / "git-hooks" / "pre-commit"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {user.user_home}/hook-ran\nexit 1\n")
    hook.chmod(0o755)
    (user.user_home / ".gitconfig").write_text(f"[core]\nhooksPath = {hook.parent}\n[commit]\ngpgsign = true\n")
    user.home.mkdir()
    (user.home / ".env").write_text("INTERVERSE_URL=not a URL\n")
    user.env |= {
        "INTERVERSE_HOME": str(user.home),
        "DATABASE_URL": "a database of another application",
        "INTERVERSE_SERVER": "not a URL",
        "INTERVERSE_NOTIFY_EMAILS": "team@example.invalid",
        "INTERVERSE_EMAIL_URL": f"filemail:///{user.user_home}/mail",
        "INTERBAND_ROOT": str(user.user_home / "interband"),
        "CLAUDE_CONFIG_DIR": str(user.user_home / "client"),
        "FLUX_ROUTING_OVERRIDES_PATH": "elsewhere.json",
        "GIT_CONFIG_GLOBAL": str(user.user_home / ".gitconfig"),
        "GIT_DIR": str(user.project / ".git"),
    }
    before = contents(user.user_home), contents(user.project)

    with demo:
        database = demo.repository.parent / ".interverse" / "interverse.db"
        assert query(database, "SELECT group_id, kind, status FROM canary ORDER BY applied_at") == OUTCOMES
        demo.sign_in()
        assert "simulated-shop" in demo.get("/admin/canaries/canary/").text
        [(override,)] = query(database, "SELECT modification_id FROM canary WHERE group_id = 'fd-correctness'")
        head = git(demo.repository, "rev-parse", "HEAD")

        demo.submit(f"/overrides/{override}/revert/")

        assert git(demo.repository, "rev-parse", "HEAD~") == head
        assert git(demo.repository, "show", "--name-only", "--format=") == ".claude/routing-overrides.json"
        assert "fd-correctness" not in (demo.repository / ".claude" / "routing-overrides.json").read_text()
        assert query(database, "SELECT count(*) FROM notifications") == [(0,)]
        demo.process.terminate()
        assert demo.process.wait(60) == 0

    assert (contents(user.user_home), contents(user.project)) == before
    assert not contents(demo.scratch)
    assert "Traceback" not in demo.output.read_text()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_it_while_it_starts_leaves_nothing(tmp_path, stop):
    demo = Demo(tmp_path)
    command, pipe = demo.sandbox.command("demo", "--port", 0), subprocess.PIPE
    with subprocess.Popen(command, env=demo.sandbox.env, cwd=tmp_path, stdout=pipe, stderr=pipe) as started:
        assert b"Simulating" in started.stdout.readline()
        assert contents(demo.scratch)
        started.send_signal(stop)
        errors = started.communicate(timeout=60)[1]

    assert (started.returncode, errors) == (0, b"")
    assert not contents(demo.scratch)


@pytest.mark.slow
def test_a_port_that_was_asked_for_and_is_taken_is_refused(tmp_path):
    demo = Demo(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = demo.sandbox.run("demo", "--port", taken.getsockname()[1], check=False)

    assert done.returncode == 1 and "Choose another port" in done.stderr
    assert not contents(demo.scratch)


def test_it_takes_a_free_port_when_the_default_is_taken(monkeypatch, tmp_path):
    tried = []

    def serve(port, _say):
        tried.append(port)
        if port:
            raise PortTaken("Cannot listen")

    monkeypatch.setattr("interverse_site.server.serve", serve)
    process.serve_demo(tmp_path, None)

    assert tried == [8000, 0]
