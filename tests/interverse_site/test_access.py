"""Who may reach what, over every route of the site."""

import re

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, resolve, reverse

from canaries.models import Canary
from evidence.models import Finding
from tests.support.admin import signed_in
from tests.support.console import PASSWORD, Page, every_page, member, raise_alert, raise_proposal, visit
from tests.support.sandbox import git

OPEN_TO_ALL = {"/admin/login/", "/health/"}
TOKEN_ONLY = "/api/v1/1"


def addresses(patterns=None, prefix="/", *, pk=1):
    """One for each route, the admin's included."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = re.sub(r"\(\?P<app_label>(\w+)[^)]*\)", r"\1", str(pattern.pattern))
        route = prefix + re.sub(r"\(\?P<\w+>[^)]*\)|<[^>]+>", str(pk), route).strip("^$?")
        if isinstance(pattern, URLResolver):
            yield from addresses(pattern.url_patterns, route, pk=pk)
        else:
            assert resolve(route).func is pattern.callback or route.startswith("/admin/"), route
            yield route


def actions(canary, proposal):
    project, finding = canary.project_id, Finding.objects.latest("id").pk
    arguments = {"revert": [canary.modification_id], "acknowledge": [canary.pk], "exclude": [project, "fd-peer"]}
    arguments |= {"approve": [proposal.pk], "keep": [proposal.pk], "sync": [project], "mark": [finding]}
    arguments |= {"unblock": [project, "fd-peer"], "rename": [project, "role:a"], "undo_correction": [1]}
    arguments |= {"apply": [project, "fd-peer", "model"]}
    assert set(arguments) == {p.name for p in get_resolver().url_patterns if "console.actions" in _view_of(p)}
    return [reverse(name, args=values) for name, values in arguments.items()]


def _view_of(pattern):
    return getattr(pattern, "lookup_str", "")


def writes(queries):
    reading = re.compile(
        r"SELECT|WITH (?!.*\b(INSERT|UPDATE|DELETE)\b)|DECLARE|BEGIN|COMMIT|ROLLBACK|(RELEASE )?SAVEPOINT", re.S
    )
    return [query["sql"] for query in queries if not reading.match(query["sql"])]


def files(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_every_url_but_the_login_and_the_health_check_needs_a_login(db):
    visitor, urls = Client(), set(addresses())
    assert {"/", "/admin/auth/user/1/password/", "/admin/canaries/canary/", TOKEN_ONLY} | OPEN_TO_ALL < urls
    for url in urls - OPEN_TO_ALL - {TOKEN_ONLY}:
        for response in (visitor.get(url), visitor.post(url)):
            assert response.status_code == 302 and response["Location"].startswith("/admin/login/?next="), url
    assert visitor.post(TOKEN_ONLY).status_code == 401
    assert {visitor.get(url).status_code for url in OPEN_TO_ALL} == {200}


def test_no_get_changes_anything(history, user_home):
    canary, proposal, boss = raise_alert(history), raise_proposal(history), signed_in("boss")
    everywhere = {url for pk in (1, canary.pk, proposal.pk) for url in addresses(pk=pk)}
    before = files(history.root, user_home)
    with CaptureQueriesContext(connection) as queries:
        for url in [*sorted(everywhere), *every_page(canary, proposal), *actions(canary, proposal)]:
            assert boss.get(url, {"reason": "agent_wrong"}).status_code < 500, url
    assert writes(queries) == []
    assert files(history.root, user_home) == before
    assert {boss.get(url).status_code for url in actions(canary, proposal)} == {405}


def test_a_viewer_reads_everything_is_offered_no_button_and_cannot_act(history):
    canary, proposal, viewer = raise_alert(history), raise_proposal(history), member("vera", "viewer")
    for url in [*every_page(canary, proposal), "/admin/canaries/canary/", "/admin/evidence/finding/"]:
        response = viewer.get(url)
        assert response.status_code == 200 and not Page(viewer, response).buttons, url
    form = visit(viewer, "dashboard").forms[0].hidden | {"reason": "agent_wrong", "confirmed": "on"}
    head = git(history.root, "rev-parse", "HEAD")
    with CaptureQueriesContext(connection) as queries:
        for url in actions(canary, proposal):
            response = viewer.post(url, form)
            assert response.status_code == 403 and "only members of the reviewer group can" in response.text, url
    assert writes(queries) == [] and git(history.root, "rev-parse", "HEAD") == head


@pytest.mark.parametrize("group", ["viewer", "reviewer"])
def test_neither_group_manages_users_or_tokens(db, group):
    client = member("someone", group)
    for url in ("/admin/auth/user/", "/admin/auth/group/", "/admin/hooks/token/", "/admin/axes/accessattempt/"):
        assert client.get(url).status_code == 403, url


def test_a_form_without_its_token_changes_nothing_and_says_so(history):
    canary = history.exclude("fd-style")
    response = member("rita", "reviewer").post(reverse("revert", args=[canary.modification_id]))
    assert response.status_code == 403 and "reload the page" in response.text and Canary.objects.active().exists()


def test_migrating_again_restores_the_groups_and_keeps_what_was_added(transactional_db):
    reviewer, extra = Group.objects.get(name="reviewer"), Permission.objects.get(codename="view_token")
    reviewer.permissions.set([extra])
    Group.objects.filter(name="viewer").delete()
    call_command("migrate", verbosity=0)
    assert {"view_token", "revert_canary"} < set(reviewer.permissions.values_list("codename", flat=True))
    assert Group.objects.get(name="viewer").permissions.filter(codename="view_canary").exists()


def log_in(name, password=PASSWORD, start="/admin/login/", address="127.0.0.1"):
    client = Client(REMOTE_ADDR=address)
    form = Page(client, client.get(start, follow=True)).forms[-1]
    return Page(client, client.post(form.action, form.hidden | {"username": name, "password": password}, follow=True))


def test_a_member_who_is_not_staff_logs_in_and_lands_where_they_were_going(db):
    member("vera", "viewer")
    assert log_in("vera").response.wsgi_request.path == "/"
    page = log_in("vera", start="/agents/")
    assert page.response.wsgi_request.path == "/agents/" and page.follow("Admin").response.status_code == 200


def test_a_user_in_no_group_is_told_what_to_ask_for_and_can_log_out(db):
    member("nora")
    page = log_in("nora")
    assert page.response.status_code == 403 and "Your account is in no group yet" in page.text
    assert "may not open that page" in page.client.get("/admin/", follow=True).text
    assert page.press("Log out").response.wsgi_request.user.is_anonymous


def test_a_deactivated_reviewer_is_shut_out_at_once(db):
    client = member("rita", "reviewer")
    User.objects.update(is_active=False)
    assert client.get("/").status_code == 302 and "correct username and password" in log_in("rita").text


def test_five_wrong_passwords_lock_that_name_and_address_for_a_quarter_of_an_hour(db, clock):
    member("rita", "reviewer"), member("vera", "viewer")
    assert [log_in("rita", "guess").response.status_code for _ in range(5)] == [200] * 4 + [429]
    clock.shift(14 * 60)
    locked = log_in("rita")
    assert "locked from your address for 15 minutes" in locked.text and "Retry-After" in locked.response
    assert "Dashboard" in log_in("vera").links and "Dashboard" in log_in("rita", address="127.0.0.2").links
    clock.shift(61)
    assert "Dashboard" in log_in("rita").links


def test_a_login_forgives_earlier_mistakes(db):
    member("rita", "reviewer")
    for _ in range(2):
        assert {log_in("rita", "guess").response.status_code for _ in range(4)} == {200}
        assert "Dashboard" in log_in("rita").links
