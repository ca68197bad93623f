"""What holds for every page of the console."""

import re
import time

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from canaries.overrides import apply_override, revert_override
from evidence.models import Project
from interverse_site.content_security import POLICY
from signals.live.interband import BUDGET, publish
from tests.support.console import Page, every_page, finding, member, raise_alert, raise_proposal, store_review
from tests.support.databases import embedded_only
from tests.support.history import History, run_records
from tests.support.sandbox import make_repository

MARKUP = "\"'><marquee>`<marquee>`"
BIG_TABLES = re.compile(r'FROM "(evidence|findings|uses|sessions|runs|reviews)"')


def html_pages(client, canary, proposal):
    return [Page(client, client.get(url)) for url in every_page(canary, proposal) if not url.endswith(".csv")]


def queries_of(client, url):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(url).status_code == 200
    return [query["sql"] for query in queries]


def test_markup_in_a_name_a_finding_or_a_reason_stays_text(history):
    canary, proposal = raise_alert(history, f"a{MARKUP}"), raise_proposal(history, f"b{MARKUP}")
    found = [finding(MARKUP, file=MARKUP, detail=MARKUP), finding(f"Fixed {MARKUP}")]
    fates = {found[1]["title"]: ("fixed", "tool", {"by": "model", "quote": MARKUP, "file": MARKUP})}
    store_review(history, {proposal.name: found}, fates=fates, description=MARKUP, model=MARKUP, branch=MARKUP)
    Project.objects.update(name=MARKUP)
    publish(
        BUDGET,
        MARKUP,
        {"pct_consumed": 60, "total_tokens": 6, "session_id": MARKUP, "ts": 1},
        time.time(),
        session_id=MARKUP,
    )
    apply_override(history.target(MARKUP), f"c{MARKUP}", reason=MARKUP, confirmed=True)
    (history.root / history.file.relative).write_text('{"version": 1, "overrides": []}')
    history.look()
    pages = html_pages(member(MARKUP, "reviewer"), canary, proposal)
    pressed = [
        page.press(label, **({} if label == "Wrong" else {"reason": MARKUP}))
        for page in pages
        for label in page.buttons & {"Revert", "Approve", "Wrong"}
    ]
    assert len(pressed) >= 3
    for page in pages + pressed:
        assert page.text.count(MARKUP) > 1 and "<marquee" not in page.response.text, page.response.wsgi_request.path


def test_pages_keep_to_the_content_policy_and_take_nothing_from_another_host(history):
    client = member("rita", "reviewer")
    others = [Page(client, response) for response in (client.get("/missing/"), Client().get("/admin/login/"))]
    for page in html_pages(client, raise_alert(history), raise_proposal(history)) + others:
        assert page.response["Content-Security-Policy"] == POLICY
        for tag, attributes in page.tags:
            assert tag != "style" and not [name for name in attributes if name == "style" or name.startswith("on")]
            assert tag != "script" or attributes["src"]
            for address in filter(None, map(attributes.get, ("src", "href", "action"))):
                assert re.match(r"[?#]|/(?!/)", address), address
    assert "unsafe" not in POLICY and "*" not in POLICY


def test_each_page_makes_as_many_queries_however_much_there_is(history, tmp_path):
    client, urls = member("rita", "reviewer"), every_page(raise_alert(history), raise_proposal(history))
    history.exclude("fd-slow")
    History(make_repository(tmp_path / "site"), history.clock).session({"fd-noisy": [3], "fd-style": [1]})
    few = {url: len(queries_of(client, url)) for url in urls}
    session = urls[-1].split("/")[-2]
    history.store([record for n in range(8) for record in run_records(session, f"fd-extra-{n}", [0, 1, 2])])
    more = ["fd-more-0", "fd-more-1"]
    for each in (history, *(History(make_repository(tmp_path / name), history.clock) for name in ("blog", "wiki"))):
        with each.at_once():
            for agent in more:
                each.session({"fd-noisy": [3], "fd-style": [1], agent: [1, 2]}, [("fd-noisy", "agent_wrong")])
        for agent in more:
            each.exclude(agent)
        revert_override(each.target(), "fd-more-0")
        raise_proposal(each, "fd-loud")
    assert {url: len(queries_of(client, url)) for url in urls} == few


@embedded_only
def test_no_page_scans_or_sorts_a_big_table(history):
    client, urls = member("rita", "reviewer"), every_page(raise_alert(history), raise_proposal(history))
    urls += [f"{url}?project={history.project.pk}&sole=1&days=all" for url in urls]
    for sql in {sql for url in urls for sql in queries_of(client, url) if BIG_TABLES.search(sql)}:
        plan = " ".join(row[-1] for row in connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}"))
        one_session = re.search(r"\((session_id|review_id|run_id|rowid)=\?", plan.partition(" SEARCH")[0])
        in_order = (
            "INDEX" in plan and "TEMP B-TREE FOR ORDER BY" not in plan and ("LIMIT" in sql or 'FROM "uses"' in sql)
        )
        # A baseline reads uses newest first, and stops when it has enough.
        is_counted = "COUNT(*)" in sql and "project_id=? AND agent=?" in plan
        # Findings that are unresolved and serious, or were caught later, are a small part of an index of their own.
        is_few = "finding_by_fate (fate=? AND severity=?" in plan or "finding_missed" in plan or "(missed_by_id" in plan
        is_first = "SELECT MIN(" in sql and "COVERING INDEX review_by_project" in plan
        assert one_session or in_order or is_counted or is_few or is_first or "started_at>?" in plan, (sql, plan)


@pytest.mark.parametrize("is_demo", [True, False])
def test_the_demo_says_on_every_page_that_all_is_simulated(history, settings, is_demo):
    settings.INTERVERSE_DEMO = is_demo
    client, canary = member("vera", "viewer"), history.exclude("fd-style")
    urls = [*every_page(canary, raise_proposal(history)), "/admin/", "/admin/canaries/canary/", "/missing/"]
    texts = [client.get(url).text for url in urls if url != reverse("agents_csv")]
    texts += [Client().get("/admin/login/").text, render_to_string("500.html")]
    assert {"everything here is simulated" in text for text in texts} == {is_demo}


@embedded_only
def test_the_deployment_check_is_clean_behind_https(sandbox):
    done = sandbox.run("check", "--deploy", "--fail-level", "INFO", env={"INTERVERSE_URL": "https://reviews.example"})
    assert "no issues (0 silenced)" in done.stdout
