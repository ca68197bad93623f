"""A new laptop whose server is still at the first release."""

import pytest

from hooks.team.versions import for_first_version
from tests.hooks.team.conftest import enrol, files_in
from tests.released.conftest import release_archive, released_without_database  # noqa: F401
from tests.support.sandbox import Sandbox
from tests.support.server import Server
from tests.support.sessions import Session, report


@pytest.mark.slow
def test_what_an_older_server_does_not_know_is_sent_once_it_is_upgraded(released_without_database, tmp_path):  # noqa: F811
    laptop = Sandbox(tmp_path / "new", "https://git.example.com/acme/shop")
    with Server(released_without_database) as server:
        enrol(laptop, server, server.token("laptop"), "--project", laptop.project)
        Session(laptop, env={"CI": "true"}).play({"fd-safety": report(1)})
        laptop.wait_for_worker()
        marked = laptop.run("correct", "fd-safety", "--reason", "useful", "--finding", "F1", check=False)
        assert "must be upgraded" in marked.stderr
        laptop.run("record_sample")
        assert server.rows("SELECT count(*) FROM findings") == [(1,)]
        assert files_in(laptop, "held") and not files_in(laptop, "outbox") + files_in(laptop, "set-aside")
        assert "runs an older Interverse" in laptop.run("doctor").stdout

        server.kill()
        released_without_database.upgrade()
        server.start()
        laptop.run("record_sample")

        assert [run["source"] for run in laptop.json("runs")["runs"]] == ["ci"]
        assert server.rows("SELECT is_useful FROM findings") == [(1,)]
        assert not files_in(laptop, "held") + files_in(laptop, "outbox") + files_in(laptop, "set-aside")


def test_an_older_laptop_hears_only_of_exclusions_alerts():
    alerts = [{"kind": kind} for kind in ("exclude", "model", "observed")]
    answer = for_first_version({"notices": {"alerts": alerts, "reverted": ["a"]}})
    assert answer == {"notices": {"alerts": alerts[:1], "reverted": ["a"]}}
