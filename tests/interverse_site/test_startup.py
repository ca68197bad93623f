"""A first run, and settings that are wrong."""

import re
import socket

import pytest

from tests.support.databases import embedded_only
from tests.support.server import Server

pytestmark = embedded_only


def test_the_first_serve_makes_an_administrator_and_a_secret_key_and_the_second_keeps_them(sandbox):
    with Server(sandbox) as server:
        assert server.get("/").status == 302
        server.sign_in()
        assert server.get("/static/admin/css/base.css").status == 200
        assert "URLconf" not in server.get("/no/such/page").text
        server.kill()
        assert server.start().get("/admin/").status == 200
    assert len(re.findall(r"Password: \S{20}", server.output.read_text())) == 1
    for name in ("secret_key", "interverse.db"):
        assert (sandbox.home / name).stat().st_mode & 0o777 == 0o600


def test_a_port_in_use_is_refused_before_a_password_is_spent(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = sandbox.run("serve", "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 1 and "--port" in done.stderr
    assert sandbox.rows("SELECT count(*) FROM auth_user") == [(0,)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://app:hunter2@localhost/shop"),
        ("DATABASE_URL", "hunter2"),
        ("DATABASE_URL", "sqlite://:memory:"),
        ("INTERVERSE_URL", "reviews.example.com"),
        ("INTERVERSE_EMAIL_URL", "pigeon://me:hunter2@localhost"),
        ("INTERVERSE_REQUESTS_A_SECOND", "many"),
    ],
)
def test_a_bad_setting_is_refused_by_name_without_showing_a_password(sandbox, name, value):
    done = sandbox.run("status", env={name: value}, check=False)
    assert done.returncode == 1 and name in done.stderr and "hunter2" not in done.stderr


def test_the_env_file_can_shield_interverse_from_another_applications_database_url(sandbox):
    sandbox.home.mkdir()
    (sandbox.home / ".env").write_bytes(b"\xef\xbb\xbf# ours\r\n\r\nexport INTERVERSE_DATABASE_URL = \r\n")
    assert sandbox.json("status", env={"DATABASE_URL": "mysql://localhost/shop"})["canaries"] == []


def test_commands_that_need_no_database_make_no_home(sandbox):
    for command in (["help"], ["judge"], ["status", "--help"], ["check"]):
        sandbox.run(*command)
    assert not sandbox.home.exists()


def test_a_terminal_that_is_not_utf8_gets_plain_text(sandbox):
    sandbox.run("override", "apply", "fd-café", "--yes")
    assert "fd-caf?" in sandbox.run("override", "list", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_the_migrations_match_the_models(sandbox):
    assert "No changes" in sandbox.run("makemigrations", "--check", "--dry-run").stdout
