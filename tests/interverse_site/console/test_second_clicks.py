"""A double click, and a page that was left open while things changed."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.test import Client

from canaries.models import BlacklistEntry, Decision
from tests.support.admin import act, said, signed_in
from tests.support.console import Page, raise_alert, raise_proposal, visit
from tests.support.sandbox import git


def answer(page):
    return page.response.wsgi_request.path, [(each.level_tag, str(each)) for each in page.context["messages"]]


def page_with(button, history, client):
    if button in ("Approve", "Keep the reviewer"):
        return visit(client, "proposal", raise_proposal(history).pk)
    if button == "Exclude":
        history.session({"fd-style": [3], "fd-peer": [1]})
        return visit(client, "agent", history.project.pk, "fd-style")
    canary = raise_alert(history) if button == "Acknowledge" else history.exclude("fd-style")
    return visit(client, "canary", canary.pk)


@pytest.mark.parametrize("button", ["Approve", "Keep the reviewer", "Exclude", "Revert", "Acknowledge"])
def test_a_second_click_gets_the_first_ones_answer(history, reviewer, button):
    page = page_with(button, history, reviewer)
    first = answer(page.press(button))
    decisions = Decision.objects.count()
    assert first[1][0][0] == "success" and answer(page.press(button)) == first
    assert Decision.objects.count() == decisions


def test_a_second_click_that_overtakes_the_first_waits_for_its_answer(history, reviewer):
    page, together = visit(reviewer, "canary", history.exclude("fd-style").pk), Barrier(2)
    (history.root / ".git" / "MERGE_HEAD").write_text(git(history.root, "rev-parse", "HEAD"))

    def click(_):
        same_browser = Client(enforce_csrf_checks=True)
        same_browser.cookies.load({name: cookie.value for name, cookie in reviewer.cookies.items()})
        together.wait(60)
        try:
            return answer(Page(same_browser, page.response).press("Revert"))
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(click, range(2))
    assert first == second and "No commit was made" in str(first)


def test_an_answer_that_the_browser_never_showed_is_shown_once(history, reviewer):
    page = visit(reviewer, "canary", history.exclude("fd-style").pk)
    form = next(form for form in page.forms if "Revert" in form.buttons)
    reviewer.post(form.action, form.hidden)
    assert page.press("Revert").text.count("Reverted the") == 1


def test_a_second_click_in_the_admin_gets_the_first_ones_answer(history):
    boss, canary = signed_in("boss"), raise_alert(history)
    first, second = (said(act(boss, "/admin/canaries/canary/", "acknowledge", canary)) for _ in range(2))
    assert "Acknowledged" in first and second == first


def test_a_reviewer_who_blacklists_can_unblock(history, reviewer):
    visit(reviewer, "canary", history.exclude("fd-style").pk).press("Revert", blacklist="on")
    page = visit(reviewer, "agent", history.project.pk, "fd-style").press("Unblock", reason="Too hasty")
    assert not BlacklistEntry.objects.exists() and "Unblocked by rita Too hasty" in page.text
    assert "Exclude" in page.buttons


def test_a_canarys_row_ends_on_the_day_of_its_revert(history, reviewer):
    canary = raise_alert(history)
    history.clock.shift(3 * 86400)
    visit(reviewer, "canary", canary.pk).press("Revert")
    canary.modification.refresh_from_db()
    times = [attributes["datetime"] for tag, attributes in visit(reviewer, "canaries").tags if tag == "time"]
    assert times[-1] == canary.modification.reverted_at.isoformat()


@pytest.mark.parametrize("name", ["agents", "canaries", "reviews"])
def test_a_page_past_the_end_shows_the_last_one(history, reviewer, name):
    history.session({"fd-style": [3]})
    history.exclude("fd-style")
    text = visit(reviewer, name, page=7).text
    assert "fd-style" in text and "The list ends here, on page 1" in text
