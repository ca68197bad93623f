import logging
import re

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core import serializers
from django.core.management import CommandError
from playwright.sync_api import expect

from evidence.ingest.projects import project_for
from hooks.models import Token
from hooks.team.tokens import create_token, find_token, note_seen, revoke_token
from tests.support.admin import act, said, signed_in
from tests.support.browser import chromium, needs_browser, open_console
from tests.support.server import Server

LIST = "/admin/hooks/token/"
SHOP = "example.com/team/shop"


@pytest.fixture
def boss(db, clock):
    project_for(SHOP)
    return signed_in("boss")


def test_a_new_tokens_secret_is_in_one_answer_and_nowhere_else(boss, caplog):
    caplog.set_level(logging.DEBUG)
    form = {"name": "Build laptop", "projects": [SHOP], "other_projects": "git@example.com:Team/New.git\n\n"}

    page = boss.post(f"{LIST}add/", form)

    [secret] = re.findall(r"ivt_[\w-]+", page.text)
    token = find_token(secret)
    assert (token.name, token.created_by, token.projects) == ("Build laptop", "boss", ["example.com/team/new", SHOP])
    assert "no-store" in page.headers["Cache-Control"] and not said(page) and "messages" not in page.cookies
    stored = [serializers.serialize("json", model._default_manager.all()) for model in apps.get_models()]
    later = [boss.get(address).text for address in (LIST, f"{LIST}{token.pk}/change/", f"{LIST}{token.pk}/history/")]
    elsewhere = [*stored, *later, caplog.text, str(page.headers), str(boss.cookies), str(dict(boss.session))]
    assert not [text for text in elsewhere if secret in text]
    assert not [text for text in later if token.digest in text]


def test_sending_the_form_again_makes_no_second_token(boss):
    boss.post(f"{LIST}add/", {"name": "Build laptop"})

    page = boss.post(f"{LIST}add/", {"name": "Build laptop"})

    assert "already a token named" in page.text and "ivt_" not in page.text
    assert Token.objects.get().projects == []


@pytest.mark.parametrize(
    "given",
    ["shopp", "team/shopp", "/no/such/folder", "/", "https://example.com", "not a: project", "a.b/c d", "git@:"],
)
def test_a_project_that_is_none_is_refused_and_no_token_is_made(boss, given):
    page = boss.post(f"{LIST}add/", {"name": "Build laptop", "other_projects": given})

    assert re.search(f"{given} is (neither|in no git)", page.text)
    assert not Token.objects.exists()


@pytest.mark.parametrize("given", ["shop", "team/shop", SHOP, f"ssh://git@{SHOP}.git", "git@example.com:Team/Shop.git"])
def test_a_project_is_named_in_any_of_its_ways(boss, given):
    assert create_token("Build laptop", [given])[0].projects == [SHOP]


def test_the_secret_is_repeated_only_to_the_same_form_and_only_at_once(boss, clock):
    def secrets_for(page_token):
        form = {"name": "Build laptop", "csrfmiddlewaretoken": page_token}
        return re.findall(r"ivt_[\w-]+", boss.post(f"{LIST}add/", form).text)

    assert secrets_for("one") == secrets_for("one") != [] == secrets_for("another")
    clock.shift(180)
    assert secrets_for("one") == [] and Token.objects.count() == 1


@pytest.mark.slow
@needs_browser
def test_in_a_browser_a_double_click_keeps_the_secret_and_mistakes_are_refused(sandbox):
    for name in ("south", "gone"):
        sandbox.run("shell", "--command", f"User.objects.create_user('{name}', is_active={name != 'gone'})")
    with Server(sandbox) as site, chromium(sandbox.user_home) as browser:
        page, faults = open_console(browser, site)
        page.goto(f"{LIST}add/")
        page.get_by_label("Name").fill("Build laptop")
        page.get_by_label("Owner").select_option(label="gone")
        page.get_by_label("Other projects").fill("team/shopp")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".errorlist")).to_contain_text(["gone has been deactivated", "team/shopp is neither"])

        page.get_by_label("Owner").select_option(label="south")
        page.get_by_label("Other projects").fill("")
        first_click = page.evaluate("new URLSearchParams(new FormData(document.querySelector('#content form'))) + ''")
        form_type = {"Content-Type": "application/x-www-form-urlencoded"}
        assert "ivt_" in page.request.post(page.url, data=first_click, headers=form_type).text()
        page.get_by_role("button", name="Save").dblclick()
        assert site.api("projects", page.locator("#secret").inner_text(), {}).json["token"] == "Build laptop"

        [(south,)] = site.rows("SELECT owner_id FROM tokens")
        page.goto(f"/admin/auth/user/{south}/delete/")
        expect(page.locator("#content")).to_contain_text("Token: Build laptop, which is revoked for good")
    assert faults == []


def test_its_projects_can_be_changed_and_nothing_else(boss):
    token, secret = create_token("Build laptop", ["example.com/team/unseen"])
    address = f"{LIST}{token.pk}/change/"
    assert re.search(r'value="example.com/team/unseen"[^>]* checked', boss.get(address).text)

    boss.post(address, {"projects": [SHOP], "name": "Renamed"})
    assert (find_token(secret).name, find_token(secret).projects) == ("Build laptop", [SHOP])

    boss.post(address, {})
    assert find_token(secret).projects == []


def test_revoking_is_final_and_spares_a_newer_token_of_that_name(boss):
    old, _ = create_token("Build laptop")
    act(boss, LIST, "revoke", old)
    _, secret = create_token("Build laptop")

    page = act(boss, LIST, "revoke", old)

    assert "already revoked" in said(page) and find_token(secret).revoked_at is None
    assert boss.get(f"{LIST}{old.pk}/change/").status_code == 200
    assert boss.post(f"{LIST}{old.pk}/change/", {}).status_code == 403


def test_the_list_shows_when_each_was_last_seen(boss):
    note_seen(create_token("Build laptop")[0])
    create_token("Old laptop")
    revoke_token("Old laptop")

    cells = re.findall(r'field-last_seen_at nowrap">([^<]*)', boss.get(LIST).text)

    assert "2026" in cells[0] and cells[1] == "-"


def test_a_viewer_can_neither_create_nor_revoke(boss):
    viewer, (token, secret) = signed_in("member", "view_token"), create_token("Build laptop")

    act(viewer, LIST, "revoke", token)

    assert viewer.post(f"{LIST}add/", {"name": "Mine"}).status_code == 403
    assert viewer.get(f"{LIST}{token.pk}/change/").status_code == 200
    assert find_token(secret).revoked_at is None


def test_a_token_can_have_an_owner_and_be_record_only(boss):
    owner = User.objects.create_user("south")

    page = boss.post(f"{LIST}add/", {"name": "CI", "owner": owner.pk, "record_only": "on"})

    assert Token.objects.values_list("owner__username", "record_only").get() == ("south", True)
    assert "INTERVERSE_SERVER" in page.text
    assert "install --project . --server" in boss.post(f"{LIST}add/", {"name": "Laptop"}).text


def test_the_command_makes_such_tokens_too(laptop):
    User.objects.create_user("south")
    with pytest.raises(CommandError, match="Nobody signs in as north"):
        laptop.run("token", "create", "ci", "--owner", "north")
    laptop.run("token", "create", "ci", "--owner", "south", "--record-only")
    User.objects.update(is_active=False)

    [listed] = laptop.json("token", "list")["tokens"]
    assert (listed["owner"], listed["record_only"], listed["works"]) == ("south", True, False)
    assert "south (deactivated)" in laptop.run("token", "list")
