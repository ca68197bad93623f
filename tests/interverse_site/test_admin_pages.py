"""What holds for the admin of every model."""

import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse

from canaries.deciding.decisions import block_agent
from canaries.deciding.proposals import propose_agent
from canaries.models import Canary, Checkout, Notification
from canaries.upkeep.merging import merge_projects
from evidence.admin.bases import LongListAdmin
from evidence.ingest.projects import project_for
from evidence.models import DeletedProject, Evidence, Finding, Project
from hooks.team.tokens import create_token
from tests.support.admin import act, signed_in
from tests.support.history import History
from tests.support.sandbox import make_repository

TABLES = [model for app in ("evidence", "canaries", "hooks") for model in apps.get_app_config(app).get_models()]
MODELS = [model for model in TABLES if admin.site.is_registered(model)]
LONG = [model for model in MODELS if isinstance(admin.site.get_model_admin(model), LongListAdmin)]
EDITABLE = {
    "project": {"change", "delete"},
    "modification": {"add"},
    "blacklistentry": {"add", "delete"},
    "token": {"add", "change"},
}
MARKUP = "<img src=x onerror=alert(1)>"


def url(model, view="changelist", *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=arguments)


def fill(history, text):
    """A row in every table, with `text` wherever a person or a model chooses the words."""
    project = history.project
    history.session({f"a{text}": [1, None], f"b{text}": [2]}, [(f"a{text}", "agent_wrong")], description=text)
    history.exclude(f"b{text}")
    history.session({f"a{text}": [0]})
    propose_agent(project, f"a{text}", text, text, confirmed=True)
    block_agent(project, f"c{text}", text, text)
    merge_projects(project_for(f"example.com/{text}"), project, text)
    history.store([{"kind": "rates", "at": 1e9, "model": text, "usage": {"output_tokens": 1}, "cost_usd": 1}])
    create_token(text, created_by=text)
    Notification.objects.create(project=project, topic=text, destination=text, subject=text, body=text)
    DeletedProject.objects.create(name=text, keys=[f"gone/{text}"], reverts=[])
    Finding.objects.update(title=text, file=text)
    Checkout.objects.update(branch=text)
    Project.objects.update(name=text)


def rows(client, model, **query):
    return list(client.get(url(model), query).context["cl"].result_list)


@pytest.fixture
def boss(history):
    return signed_in("boss")


def test_every_table_but_a_work_queue_is_listed():
    assert [model.__name__ for model in TABLES if model not in MODELS] == ["VersionCheck"]


def test_markup_stays_text_and_every_page_keeps_to_the_content_policy(boss, history):
    fill(history, MARKUP)
    pages = [act(boss, url(Canary), "revert", Canary.objects.get())]
    pages += [act(boss, url(Project), "merge", history.project, project_for("example.com/other"))]
    for model in MODELS:
        pages += [boss.get(url(model)), boss.get(url(model), {"q": MARKUP})]
        pages += [boss.get(url(model, "change", model.objects.order_by("id")[0].pk))]
        pages += [boss.get(url(model, "add"), follow=True)] if "add" in EDITABLE.get(model._meta.model_name, ()) else []

    for page in pages:
        assert page.status_code == 200 and MARKUP not in page.text, page.request
        assert not re.search(r"<style|<[^<>]* style=|<script(?![^>]*src=)", page.text), page.request
    assert "&lt;img src=x" in pages[0].text


def test_rows_lead_to_the_console(boss, history):
    fill(history, "/odd name")
    links = set()
    for model in MODELS:
        links.update(re.findall(r'<td class="field-\w+"><a href="(/(?!admin)[^"]*)"', boss.get(url(model)).text))

    assert {boss.get(link).status_code for link in links} == {200}
    assert {resolve(link).url_name for link in links} == {"agent", "canary", "proposal", "review"}


def test_not_even_a_superuser_edits_evidence_or_what_follows_from_it(boss, history):
    fill(history, "x")
    for model in MODELS:
        pk, count = model.objects.order_by("id")[0].pk, model.objects.count()
        for view in {"add", "change", "delete"} - EDITABLE.get(model._meta.model_name, set()):
            address = url(model, view, *([] if view == "add" else [pk]))
            assert boss.post(address, {"post": "yes"}).status_code == 403, address
        if model._meta.model_name != "blacklistentry":
            act(boss, url(model), "delete_selected", model(pk=pk), post="yes")
            assert model.objects.count() == count


def test_each_list_needs_its_own_permission(history):
    client = signed_in("member", "view_use")

    assert [model.__name__ for model in MODELS if client.get(url(model)).status_code != 403] == ["Use"]


def test_the_number_of_queries_does_not_grow_with_the_data(boss, history, tmp_path):
    def queries():
        pages = [url(model) + query for model in MODELS for query in ("", "?q=a0")]
        canary = url(Canary, "change", Canary.objects.earliest("id").pk)
        boss.get(canary)  # fills Django's cache of content types
        counts = {}
        for page in [*pages, canary]:
            with CaptureQueriesContext(connection) as made:
                boss.get(page)
            counts[page] = len(made)
        return counts

    fill(history, "0")
    few = queries()
    fill(History(make_repository(tmp_path / "blog"), history.clock), "1")
    history.session({"a0": [1]})

    assert {page: count for page, count in queries().items() if count > few[page]} == {}


def test_every_filter_works_and_long_lists_are_never_counted_or_scanned_for_text(boss, history):
    fill(history, "x")
    project_for("example.com/other")
    for model in MODELS:
        listing = boss.get(url(model)).context["cl"]
        filters = [choice["query_string"] for spec in listing.filter_specs for choice in spec.choices(listing)]
        with CaptureQueriesContext(connection) as made:
            assert {boss.get(f"{url(model)}{query}&q=ax&_facets=1&o=1").status_code for query in filters} == {200}
        if model in LONG:
            assert not [query["sql"] for query in made if re.search("COUNT|DISTINCT|LIKE", query["sql"])]


def test_evidence_is_found_by_session_agent_project_event_and_reason(boss, history, tmp_path):
    first = history.session({"fd-safety": [1], "fd-style": []}, [("fd-safety", "agent_wrong")])
    history.session({"fd-style": [None]})
    other = History(make_repository(tmp_path / "other"), history.clock)
    other.session({"fd-style": [2]})

    assert len(rows(boss, Evidence, q=f" {first} ")) == 5
    assert len(rows(boss, Evidence, q="interflux:review:FD-Style")) == 6
    assert len(rows(boss, Evidence, q="fd-style", event="agent_dispatch", project__id__exact=history.project.pk)) == 2
    assert [row.agent for row in rows(boss, Evidence, override_reason="agent_wrong")] == ["fd-safety"]
    assert rows(boss, Evidence, q="fd-") == []
    assert [finding.rank for finding in rows(boss, Finding, q=first)] == ["P1"]
    assert [finding.rank for finding in rows(boss, Finding, severity="")] == ["unranked"]
    assert [finding.project for finding in rows(boss, Finding, severity=2)] == [other.project]


def test_a_long_list_is_read_page_by_page_newest_first(boss, history):
    history.session({f"agent-{number}": [] for number in range(30)})
    history.clock.shift(-timedelta(days=1))
    history.session({f"agent-{number}": [] for number in range(20)})

    first, last = (boss.get(url(Evidence), {"p": number}) for number in (1, 2))

    assert 'href="?p=2" rel="next"' in first.text and 'rel="prev"' not in first.text
    assert 'href="?p=1" rel="prev"' in last.text and 'rel="next"' not in last.text
    listed = [*first.context["cl"].result_list, *last.context["cl"].result_list]
    assert listed == list(Evidence.objects.order_by("-ts", "-id"))


@pytest.mark.parametrize(
    "query", ["p=0", f"p={'9' * 30}", "severity=high", "severity=%00", "project__id__exact=x", "ts__gte=soon", "q=%00"]
)
def test_a_mistyped_address_gives_the_plain_list(boss, history, query):
    project_for("example.com/other")

    assert boss.get(f"{url(Finding)}?{query}", follow=True).status_code == 200
