"""A server, and two laptops with their own homes and clones."""

import re
import time
from itertools import cycle, islice

import pytest

from tests.hooks.team.conftest import count, enrol, has_database
from tests.support.listener import Listener
from tests.support.sandbox import git
from tests.support.server import Server
from tests.support.sessions import Session, report

ROUTING = ".claude/routing-overrides.json"


@pytest.fixture
def webhook():
    with Listener() as listener:
        yield listener


@pytest.fixture
def real_server(sandbox, webhook):
    sandbox.env["INTERVERSE_NOTIFY_URLS"] = webhook.url.replace("http", "json")
    with Server(sandbox) as running:
        running.sign_in()
        yield running


def enrolled_laptops(server, new_laptop):
    north, south = new_laptop("north"), new_laptop("south")
    git(south.project, "fetch", north.project, "main")
    git(south.project, "reset", "--hard", "FETCH_HEAD")
    for laptop in (north, south):
        enrol(laptop, server, server.token(laptop.root.name))
    return north, south


def pull(laptop, source):
    git(laptop.project, "pull", "--ff-only", source.project, "main")


def review(laptop, messages):
    Session(laptop).play(messages)
    laptop.wait_for_worker()


def new_session(laptop):
    """Returns it, and what the user was told by its first prompt."""
    session = Session(laptop)
    answers = [session.start()]
    laptop.wait_for_worker()
    answers.append(session.prompt())
    return session, "\n".join(answer.get("systemMessage", "") for answer in answers if answer)


def wait_for_post(webhook, words):
    deadline = time.monotonic() + 90
    while not (found := [heard.json for heard in webhook.heard if words in heard.json["title"]]):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@pytest.mark.slow
def test_one_canary_goes_from_both_laptops_to_an_alert_a_revert_in_the_web_and_a_commit(
    real_server, new_laptop, webhook
):
    server = real_server
    north, south = laptops = enrolled_laptops(server, new_laptop)
    for laptop in islice(cycle(laptops), 16):
        review(laptop, {"fd-races": report(0, 1, 1), "fd-style": report(3)})
    north.run("override", "apply", "fd-races", "--reason", "Costly")
    pull(south, north)
    assert all(Session(laptop).is_denied("fd-races") for laptop in laptops)

    for laptop in islice(cycle(laptops), 20):
        review(laptop, {"fd-style": report(3)})
        if count(server, "canary WHERE status = 'alert'"):
            break
    (canary,) = south.json("status")["canaries"]
    assert (canary["status"], canary["judge"]) == ("alert", "statistical")
    sampled = server.rows("SELECT DISTINCT checkout FROM sessions JOIN canary_samples USING (session_id)")
    assert {checkout.partition(":")[2] for (checkout,) in sampled} == {str(laptop.project) for laptop in laptops}
    for laptop in laptops:
        assert new_session(laptop)[1].count("since the exclusion of fd-races") == 1

    (posted,) = wait_for_post(webhook, "canary for fd-races: alert")
    page = server.get(posted["message"].split()[-1].removeprefix(server.url))
    assert server.submit(re.search(r'action="([^"]*/revert/)"', page.text)[1], reason="It caught races").status == 302
    for laptop in laptops:
        assert not new_session(laptop)[0].is_denied("fd-races")
        assert "fd-races" not in new_session(laptop)[1]
        assert "fd-races" in (laptop.project / ROUTING).read_text()
    status = north.json("status")
    assert status["canaries"][0]["verdict_reason"].startswith("Reverted by admin: It caught races")
    assert [(item["kind"], len(item["checkouts"])) for item in status["pending"]] == [("lingering", 2)]

    assert "Committed" in south.run("override", "sync").stdout
    assert "fd-races" not in git(south.project, "show", f"HEAD:{ROUTING}")
    assert git(south.project, "status", "--porcelain") == ""
    pull(north, south)
    status = north.json("status")
    assert status["pending"] == [] and [canary["status"] for canary in status["canaries"]] == ["reverted"]
    assert len(wait_for_post(webhook, "canary for")) == 1
    assert not any(has_database(laptop) or laptop.log() for laptop in laptops)


@pytest.mark.slow
def test_an_apply_on_the_server_is_pending_until_a_laptop_syncs(real_server, new_laptop):
    server = real_server
    north, south = enrolled_laptops(server, new_laptop)
    review(north, {"fd-races": report(0), "fd-style": report(3)})
    assert "is pending" in server.sandbox.run("override", "apply", "fd-style", "--project", "shop").stdout
    status = north.json("status")
    assert (status["canaries"], [item["kind"] for item in status["pending"]]) == ([], ["unwritten"])
    assert not Session(north).is_denied("fd-style")

    assert "Committed" in south.run("override", "sync").stdout
    assert Session(south).is_denied("fd-style")
    assert "Committed" not in north.run("override", "sync").stdout
    pull(north, south)
    status = north.json("status")
    assert ([canary["status"] for canary in status["canaries"]], status["pending"]) == (["active"], [])
    assert count(server, "modifications") == 1


def test_a_denial_in_a_running_session_fetches_a_teammates_revert(server, new_laptop):
    north, south = enrolled_laptops(server, new_laptop)
    north.run("override", "apply", "fd-style", "--yes")
    pull(south, north)
    session, _ = new_session(south)
    north.run("override", "revert", "fd-style")
    assert session.is_denied("fd-style")
    south.wait_for_worker()
    assert not session.is_denied("fd-style")
