import io
import json
import os
import re
import socket
import sqlite3
import time
from contextlib import chdir, closing, suppress
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from canaries.models import Notification
from evidence.ingest.projects import project_for
from evidence.models import Project
from hooks.backends import backend_for
from hooks.models import Token
from hooks.queue import outbox
from hooks.queue.spool import has_backlog
from hooks.team.enrolment import Enrolment
from interverse_site.doctor.machine import ENV_FILE_SETTINGS
from interverse_site.doctor.storage import check_project
from signals.base.checkout import find_checkout
from signals.base.log import log_error, log_warning
from tests.support.databases import embedded_only, postgresql_only, query
from tests.support.interspect import ROUTING
from tests.support.paths import ROOT
from tests.support.plugins import cache_plugin
from tests.support.sandbox import Sandbox, make_repository
from tests.support.server import Server
from tests.support.sessions import Session


def troubles(report):
    """By check, its first error or warning. Each has a remedy."""
    found = [check for check in report["checks"] if check["level"] in ("error", "warning")]
    assert all(check["remedy"] for check in found)
    assert report["ok"] == all(check["level"] != "error" for check in found)
    return {check["check"]: f"{check['level']}: {check['message']} {check['remedy']}" for check in reversed(found)}


def examined(folder):
    output = io.StringIO()
    with chdir(folder), suppress(SystemExit):
        call_command("doctor", "--json", stdout=output)
    return json.loads(output.getvalue())


def run_doctor(sandbox, **env):
    done = sandbox.run("doctor", "--json", check=False, env=env)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    assert {"wiring", "backlog", "settings", "companions"} <= {check["check"] for check in report["checks"]}
    return troubles(report)


@pytest.fixture
def doctor(laptop):
    """Of a laptop that is wired and has recorded a session."""
    laptop.run("install", "--no-import")
    Session(laptop).play({"fd-style": "No findings."})
    return lambda: troubles(examined(laptop.project))


def test_a_working_installation_has_no_troubles_from_any_folder(laptop, doctor):
    assert doctor() == troubles(examined(laptop.user_home)) == {}
    assert laptop.run("doctor").endswith("\n0 errors, 0 warnings.\n")


def test_install_and_doctor_say_which_reviews_are_not_seen(laptop):
    for said in (laptop.run("install", "--no-import"), laptop.run("doctor")):
        assert "other coding agents" in said and "`import_pull_requests`" in said
    imported = {"kind": "session", "session": "pr-1", "at": time.time(), "state": "ended", "source": "pr"}
    backend_for(find_checkout(str(laptop.project)).project_key, "").send([imported])
    said = laptop.run("doctor")
    assert "other coding agents" in said and "import_pull_requests" not in said


def test_a_fresh_machine_is_told_to_install_and_nothing_is_created(tmp_path):
    sandbox = Sandbox(tmp_path / "fresh")
    done = sandbox.run("doctor", check=False)
    assert done.returncode == 1
    assert re.search(r"\[ERROR\] wiring: .* not wired .*\n    Run .* install\n", done.stdout)
    assert "[ok] routing file: This checkout has none." in done.stdout
    assert os.listdir(sandbox.user_home) == []


@pytest.mark.parametrize(
    ("spoil", "level"),
    [
        (lambda text: text.replace("{", '{"disableAllHooks": true,', 1), "error"),
        (lambda text: text.replace(str(ROOT), "/moved"), "error"),
        (lambda text: text.replace('"SubagentStop"', '"Other"'), "error"),
        (lambda text: text[:-5], "error"),
        (lambda text: text.replace('"statusLine"', '"other"'), "warning"),
    ],
)
def test_wiring_is_an_error_only_where_events_are_lost(laptop, doctor, spoil, level):
    settings = laptop.user_home / ".claude/settings.json"
    settings.write_text(spoil(settings.read_text()))
    assert doctor()["wiring"].startswith(level)


def test_a_server_and_a_folder_outside_the_wired_projects_need_no_wiring(laptop):
    laptop.run("install", "--no-import", "--project", laptop.project)
    assert "wiring" not in troubles(examined(laptop.root))
    laptop.run("uninstall", "--project", laptop.project)
    assert "wiring" in troubles(examined(laptop.root))
    Token.objects.create(name="member", digest="0")
    assert "wiring" not in troubles(examined(laptop.root))


def test_a_long_silence_is_a_warning(laptop, doctor):
    laptop.clock.shift(20 * 86400)
    assert doctor()["last event"].startswith("warning: The last hook event in shop came 20 days ago.")


@pytest.mark.parametrize("folder", ["outbox", "held"])
def test_a_backlog_becomes_an_error_when_it_is_stuck(laptop, doctor, folder):
    outbox.post(outbox.Parcel("shop", "", []))
    (laptop.home / "outbox").rename(laptop.home / folder)
    assert has_backlog()
    os.utime(next((laptop.home / folder).iterdir()), (time.time(),) * 2)
    assert doctor()["backlog"].startswith("warning: Not stored yet: 0 events in the spool and 1 file")
    laptop.clock.shift(3600)
    assert re.match("error: .* 1 hour ago.*record_sample", doctor()["backlog"])


def test_set_aside_entries_and_recent_errors_are_shown(laptop, doctor):
    outbox.set_aside_record("shop", {}, "session must be an id")
    laptop.clock.shift(8 * 86400)
    log_warning("Only waiting")
    assert set(doctor()) == {"set aside"}
    assert "The latest: session must be an id" in doctor()["set aside"]
    log_error("The hook failed")
    (laptop.home / "hooks.log").rename(laptop.home / "hooks.log.1")
    log_error("The hook failed")
    assert doctor()["hook errors"].startswith("warning: The hook failed (2 times, last just now)")


def test_a_deleted_project_is_said_to_be_kept_out(laptop, doctor):
    laptop.run("forget", "--yes")
    assert doctor()["project"].startswith("warning: shop was deleted, and is kept out.")


def test_the_readers_variables_belong_in_the_env_file(laptop, doctor):
    (laptop.home / ".env").write_text("INTERVERSE_READER_MODEL=haiku\nINTERVERSE_READER_DOLLARS_A_DAY=2\n")
    assert doctor() == {}


def test_settings_that_are_not_taken_as_written_are_named_without_their_secrets(laptop, doctor, monkeypatch):
    laptop.configure(canary_window_uses=0)
    (laptop.home / ".env").write_text("# ours\nINTERVERSE_TOKN=hunter2\nhunter2\nINTERVERSE_SECRET_KEY=hunter2\n")
    monkeypatch.setenv("INTERVERSE_SECRET_KEY", "hunter3")
    assert set(doctor()) == {"settings"}
    said = laptop.run("doctor")
    assert all(part in said for part in ("canary_window_uses is 0", "mean INTERVERSE_TOKEN?", "Line 3", "overruled"))
    assert "hunter" not in said


def test_it_knows_every_setting_that_the_env_file_can_hold():
    read = re.findall(r'env(?:\.str\(|, )"(\w+)"', (ROOT / "interverse_site/settings.py").read_text())
    assert set() < set(read) - {"INTERVERSE_DEMO"} <= set(ENV_FILE_SETTINGS)


def test_a_home_open_to_others_is_a_warning(laptop, doctor):
    laptop.home.chmod(0o755)
    assert f"chmod 700 {laptop.home}" in doctor()["home folder"]


def test_a_hand_edit_is_drift_and_a_file_that_does_not_parse_an_error(laptop, doctor):
    laptop.run("override", "apply", "fd-style", "--yes")
    assert doctor() == {}
    laptop.write(ROUTING, '{"version": 1, "overrides": []}')
    assert re.match("warning: fd-style has gone .*override revert fd-style", doctor()["routing file"])
    laptop.write(ROUTING, "<<<<<<< HEAD")
    assert re.match("error: .*cannot be read as JSON", doctor()["routing file"])


def test_a_missing_companion_is_only_a_note(laptop, doctor):
    cache_plugin(laptop.user_home, "interflux", ["interwatch"])
    assert re.search(r"\[note\] companions: .*interwatch", laptop.run("doctor"))
    assert doctor() == {}


def test_failing_notifications_are_reported_until_one_gets_through(laptop, doctor, settings):
    settings.INTERVERSE_NOTIFY_EMAILS = ["team@example.invalid"]
    message = {"project": project_for("shop"), "destination": "mail to team@example.invalid"}
    later = timezone.now() + timedelta(minutes=2)
    Notification.objects.create(**message, topic="1", last_error="Refused", next_attempt_at=later)
    assert re.match("warning: .*1 message not sent.*Refused.*INTERVERSE_EMAIL_URL", doctor()["notifications"])
    Notification.objects.update(next_attempt_at=None)
    assert doctor()["notifications"].startswith("error")
    laptop.clock.shift(60)
    Notification.objects.create(**message, topic="2", sent_at=timezone.now())
    assert doctor() == {}


def test_migrations_are_reported_and_not_applied(sandbox):
    database = sandbox.env.get("DATABASE_URL") or sandbox.home / "interverse.db"
    sandbox.run("status")
    sandbox.run("migrate", "hooks", "zero")
    assert re.match(r"warning: .*lacks \d+ migration", run_doctor(sandbox)["database"])
    assert query(database, "SELECT name FROM django_migrations WHERE app = 'hooks'") == []
    query(database, "INSERT INTO django_migrations VALUES (900, 'evidence', '9999_later', '2030-01-01')")
    assert re.match("error: .*newer Interverse", run_doctor(sandbox)["database"])


@embedded_only
@pytest.mark.slow
def test_a_locked_or_damaged_database_is_one_error_among_the_other_checks(sandbox):
    sandbox.env["DATABASE_URL"] = f"sqlite:///{sandbox.home / 'interverse.db'}?timeout=1"
    sandbox.run("status")
    with closing(sqlite3.connect(sandbox.home / "interverse.db")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert re.match("error: .*locked End the program", run_doctor(sandbox)["database"])
    (sandbox.home / "interverse.db").write_bytes(b"ruined" * 999)
    assert re.match("error: .*damaged.*restore FILE", run_doctor(sandbox)["database"])


@postgresql_only
def test_an_unreachable_database_is_reported_without_its_password(sandbox):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        found = run_doctor(sandbox, DATABASE_URL=f"postgres://me:hunter2@127.0.0.1:{unused.getsockname()[1]}/reviews")
    assert "Check that PostgreSQL is running" in found["database"]
    assert "hunter2" not in str(found)


def test_a_laptop_checks_its_server_and_token_and_gets_no_database(sandbox, tmp_path):
    laptop = Sandbox(tmp_path / "member")
    with Server(sandbox) as server:
        laptop.run("install", "--server", server.url, "--yes", env={"INTERVERSE_TOKEN": server.token("member")})
        Session(laptop).play({})
        laptop.run("record_sample")
        assert run_doctor(laptop) == {}
        sandbox.run("token", "revoke", "member")
        assert re.match("error: .*revoked.*install --project .* --server", run_doctor(laptop)["team server"])
    assert re.match("error: .*cannot be reached", run_doctor(laptop)["team server"])
    assert not (laptop.home / "interverse.db").exists()


def test_another_projects_failing_server_does_not_spare_this_routing_file_its_check(sandbox, tmp_path):
    laptop = Sandbox(tmp_path / "member")
    with Server(Sandbox(tmp_path / "gone")) as gone:
        other = ("--project", make_repository(tmp_path / "diary"), "--server", gone.url)
        laptop.run("install", *other, "--yes", env={"INTERVERSE_TOKEN": gone.token("member")})
    with Server(sandbox) as server:
        own = ("--project", laptop.project, "--server", server.url)
        laptop.run("install", *own, "--yes", env={"INTERVERSE_TOKEN": server.token("member")})
        checks = laptop.json("doctor", check=False)["checks"]
    assert {check["level"] for check in checks if check["check"] == "team server"} == {"ok", "error"}
    routing = [check["message"] for check in checks if check["check"] == "routing file"]
    assert routing == ["It agrees with the stored overrides."]


@pytest.mark.parametrize(
    "name", ["~/.interverse/team.json", "~/.interverse/wiring.json", ".clavain/interspect/confidence.json"]
)
def test_a_damaged_settings_file_is_an_error_that_names_it(laptop, doctor, name):
    laptop.write(os.path.expanduser(name), '{"a": 1,}')
    assert re.match(f"error: .*{os.path.basename(name)}", doctor()["settings"])


def test_two_projects_that_are_one_repository_are_named(doctor):
    for key in ("ssh.github.com/acme/till", "github.com/acme/till"):
        Project.objects.create(key=key, name="till")
    assert "are one repository. Merge" in doctor()["project"]


def test_a_project_that_is_not_set_up_for_the_laptops_team_is_named(laptop):
    enrolment = Enrolment.load()
    enrolment.enrol("other", "https://reviews.example.invalid", "")
    [result] = check_project(find_checkout(str(laptop.project)), enrolment, has_data=False)
    assert result.level == "warning" and f"--project {laptop.project}" in result.remedy


def test_nothing_is_advertised_to_someone_with_no_companion(laptop):
    assert "interflux" not in laptop.run("companions", "list") + json.dumps(examined(laptop.project))
