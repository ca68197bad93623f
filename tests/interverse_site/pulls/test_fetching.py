import json
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from django.core.management import CommandError
from graphql import build_client_schema, parse, validate

from interverse_site.pulls import gh
from signals.base.checkout import find_checkout
from tests.conftest import NOW
from tests.support.github import (
    NEWER_FIELDS,
    ORIGIN,
    RATE_LIMITED,
    TIMED_OUT,
    GitHub,
    person,
    post,
    pull,
    serving,
    thread,
)
from tests.support.sandbox import Sandbox, git

T = NOW.timestamp()
DAY = 86400


def pulls(count, newest=T):
    return [
        pull(number, newest - 60 * (count - number), thread(post("cursor", f"### Cart {number} leaks")))
        for number in range(1, count + 1)
    ]


def titles(machine):
    return sorted(finding["title"] for finding in machine.json("findings", "--limit", "0")["findings"])


def fetched(github):
    """The pull requests that were asked for whole, since the last time that this was called."""
    asked = [name for query in github.queries if "nodes(ids" in query for name in query.split('"')[1::2]]
    github.queries.clear()
    return [int(name.removeprefix("PR_")) for name in asked]


@pytest.mark.slow
def test_every_query_is_valid_in_githubs_own_schema():
    path = os.environ.get("INTERVERSE_TEST_GITHUB_SCHEMA") or pytest.skip("needs @octokit/graphql-schema")
    described = json.loads(Path(path).read_text())
    schema = build_client_schema(described.get("data", described), assume_valid=True)
    pages = [connection.next_page() for connection in (*gh.CONNECTIONS, gh.REPLIES)]
    for query in (gh.LISTING, gh.details_query(["PR_1"]), *pages):
        assert validate(schema, parse(query)) == []
    assert validate(schema, parse(gh.LISTING.replace("number", "numeral")))


def test_threads_replies_reviews_and_comments_are_paged_to_the_end(laptop, github):
    long = thread(post("coderabbitai", "**Cart 0 leaks**"), *[person("Why?")] * 70)
    long["comments"].append(post("coderabbitai", "<!-- <review_comment_addressed> -->"))
    threads = [thread(post("coderabbitai", f"**Cart {number} leaks**")) for number in range(1, 90)]
    reviews = [*[person("")] * 60, post("cursor", "Bugbot found no new issues!")]
    comments = [*[person("Ping")] * 40, post("chatgpt-codex-connector", "Didn't find any major issues.")]
    github.add(pull(1, T, *threads, long, reviews=reviews, comments=comments))
    laptop.run("import_pull_requests")
    counts = {run["agent"]: run["finding_count"] for run in laptop.json("runs")["runs"]}
    assert counts == {"bot:coderabbitai": 90, "bot:cursor": 0, "bot:chatgpt-codex-connector": 0}
    assert [finding["title"] for finding in laptop.json("findings", "--fate", "fixed")["findings"]] == ["Cart 0 leaks"]


def test_only_what_has_changed_is_asked_for_again(laptop, github):
    github.add(*pulls(3), *(pull(number, T - DAY - number) for number in range(4, 120)))
    assert laptop.json("import_pull_requests")["pull_requests"] == len(fetched(github)) == 119
    assert "No pull request" in laptop.run("import_pull_requests")
    assert len(github.queries) == 1
    github.add(pull(50, T + 1, thread(post("cursor", "### Cart 50 leaks"))))
    laptop.run("import_pull_requests")
    assert fetched(github) == [50]
    assert titles(laptop) == ["Cart 1 leaks", "Cart 2 leaks", "Cart 3 leaks", "Cart 50 leaks"]


def test_a_longer_period_brings_in_only_the_older_ones(laptop, github):
    github.add(pull(1, T - 200 * DAY), pull(2, T - 20 * DAY), pull(3, T - DAY), pull(4, T))
    laptop.run("import_pull_requests", "--days", "7")
    assert fetched(github) == [3, 4]
    laptop.run("import_pull_requests")
    assert fetched(github) == [2]


def test_a_spent_hourly_limit_stops_it_and_the_next_run_goes_on(laptop, github):
    github.add(*pulls(25))
    headers = {"X-Ratelimit-Remaining": 0, "X-Ratelimit-Reset": int(T) + 1800}
    github.intercept = lambda query: (200, headers, RATE_LIMITED) if '"PR_11"' in query else None
    with pytest.raises(CommandError, match="rate limit is reached, until 12:30 UTC"):
        laptop.run("import_pull_requests")
    assert len(titles(laptop)) == 10
    github.queries.clear()
    github.intercept = lambda query: None
    laptop.run("import_pull_requests")
    assert fetched(github) == list(range(11, 26))
    assert len(titles(laptop)) == 25


@pytest.mark.parametrize(("headers", "seconds"), [({"Retry-After": 7}, 7), ({}, 60)])
def test_a_secondary_limit_is_waited_out(laptop, github, monkeypatch, headers, seconds):
    waits, refusals = [], [(403, headers, {"message": "You have exceeded a secondary rate limit."})]
    monkeypatch.setattr("interverse_site.pulls.gh.sleep", waits.append)
    github.add(*pulls(1))
    github.intercept = lambda query: refusals.pop() if refusals else None
    laptop.run("import_pull_requests")
    assert f"Waiting {seconds} seconds" in laptop.warnings.getvalue()
    assert (waits, titles(laptop)) == ([seconds], ["Cart 1 leaks"])


PARTIAL = {"data": {"nodes": [None]}, "errors": [{"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Too heavy."}]}


@pytest.mark.parametrize("failure", [(502, {}, TIMED_OUT), (200, {}, PARTIAL)])
def test_a_query_that_is_too_heavy_is_asked_in_smaller_parts(laptop, github, failure):
    github.add(*pulls(6))
    github.intercept = lambda query: failure if query.count('"PR_') > 2 else None
    laptop.run("import_pull_requests")
    assert len(titles(laptop)) == 6
    github.add(pull(7, T + 1))
    github.intercept = lambda query: failure if '"PR_' in query else None
    with pytest.raises(CommandError, match=r"GitHub answered \d+: .* the next run goes on"):
        laptop.run("import_pull_requests")


def test_a_server_without_the_newer_fields_is_asked_without_them(laptop, github):
    github.add(*pulls(12))
    github.lacks = NEWER_FIELDS
    laptop.run("import_pull_requests")
    assert len(titles(laptop)) == 12
    assert sum(NEWER_FIELDS[0] in query for query in github.queries) == 1


def test_each_reason_why_github_cannot_be_asked_is_named(laptop, github, monkeypatch):
    def refusal():
        with pytest.raises(CommandError) as raised:
            laptop.run("import_pull_requests")
        return str(raised.value)

    git(laptop.project, "remote", "set-url", "origin", ORIGIN.replace("shop", "gone"))
    assert "Could not resolve to a Repository" in refusal()
    monkeypatch.setenv("GH_TOKEN", "expired")
    assert "is not signed in" in refusal()
    monkeypatch.delenv("GH_TOKEN")
    assert "is not signed in" in refusal()
    git(laptop.project, "remote", "set-url", "origin", "https://gitlab.example.com/acme/shop.git")
    assert "is not on GitHub" in refusal()
    git(laptop.project, "remote", "set-url", "origin", ORIGIN)
    with monkeypatch.context() as patch:
        patch.setattr("shutil.which", lambda name: None)
        assert "`gh` is not on the PATH" in refusal()
    git(laptop.project, "remote", "remove", "origin")
    assert "has no origin on GitHub" in refusal()


@pytest.mark.slow
def test_killing_it_and_running_it_again_gives_the_same_rows(tmp_path):
    def rows(machine):
        found = machine.json("findings", "--limit", "0")["findings"]
        return sorted((row["session"], row["tool_use_id"], row["title"], row["fate"], row["ts"]) for row in found)

    github, halfway = GitHub(), threading.Event()
    github.add(*pulls(300, time.time() - 3600))
    whole, killed = Sandbox(tmp_path / "whole", ORIGIN), Sandbox(tmp_path / "killed", ORIGIN)
    with serving(github) as env:
        whole.run("import_pull_requests", env=env)
        github.intercept = lambda query: halfway.set() if '"PR_201"' in query else None
        options = {"cwd": killed.project, "env": killed.env | env, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(killed.command("import_pull_requests"), **options) as process:
            assert halfway.wait(120)
            process.send_signal(signal.SIGKILL)
        assert 0 < killed.json("import_pull_requests", env=env)["pull_requests"] < 300
    assert rows(killed) == rows(whole) and len(rows(whole)) == 300


def test_the_smaller_size_holds_for_later_fetches(laptop, github):
    github.add(*pulls(6))
    github.intercept = lambda query: (502, {}, TIMED_OUT) if query.count('"PR_') > 3 else None
    client, ids = gh.GitHub(find_checkout(str(laptop.project)).origin_key, print), list(github.pulls)
    assert [len(list(client.whole(ids))) for _ in range(2)] == [6, 6]
    assert [query.count('"PR_') for query in github.queries] == [6, 3, 3, 3, 3]
