"""The console's forms, to which the admin leads, in a real Chromium on the demo."""

import json

import pytest

from tests.canaries.checkouts import ROUTING
from tests.support.browser import chromium, needs_browser, open_console
from tests.support.databases import embedded_only
from tests.support.demo import Demo
from tests.support.sandbox import git

pytestmark = [needs_browser, embedded_only, pytest.mark.slow]

TEXT = "\n  Indented, after an empty line.\n" + "\n".join(f"{number}. <b>Rule</b>  & more" for number in range(15))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("forms") / "laptop") as running:
        yield running


@pytest.fixture
def page(demo, user_home):
    with chromium(user_home) as browser:
        page, faults = open_console(browser, demo)
        yield page
        assert faults == []


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()
    return page.locator("main").inner_text()


def test_guidance_is_kept_through_a_draft_and_a_refusal_and_committed_as_typed(demo, page):
    page.goto("/agents/1/role:reuse/?kind=guidance")
    text, reason = page.get_by_label("Text added to its prompt"), page.get_by_label("Reason for the override")
    index = page.get_by_label("Ask it to end with a findings index")
    text.fill(TEXT)
    reason.fill("Too chatty")
    index.check()
    press(page, "Draft from its dismissed findings")
    assert text.input_value().startswith(TEXT) and reason.input_value() == "Too chatty" and index.is_checked()

    with_secret = f'{TEXT}\nNever flag password="changeme" in tests.'
    text.fill(with_secret)
    assert "Line 18 of the guidance holds what looks like a secret" in press(page, "Apply")
    assert text.input_value() == with_secret and reason.input_value() == "Too chatty" and index.is_checked()

    text.fill(TEXT)
    with page.expect_navigation():
        reason.press("Enter")
    entry = json.loads(git(demo.repository, "show", f"HEAD:{ROUTING}"))["adjustments"][-1]
    assert (entry["text"], entry["reason"], entry["findings_index"]) == (TEXT, "Too chatty", True)


def test_pressing_revert_again_keeps_the_reason_and_the_blacklist_tick(demo, page):
    page.goto("/admin/canaries/canary/?q=fd-user-product&status__exact=active")
    page.locator("input.action-select").first.check()
    page.locator("select[name=action]").select_option("revert")
    assert "one override at a time" in press(page, "Go")
    page.get_by_label("Reason for reverting").fill("It was useful")
    page.get_by_label("Blacklist it").check()
    git(demo.repository, "switch", "-qc", "experiment")
    assert "press the button again" in press(page, "Revert")
    assert page.get_by_label("Reason for reverting").input_value() == "It was useful"
    assert "is blacklisted" in press(page, "Revert")


def test_the_model_form_names_the_current_model_and_offers_no_move_to_it(page):
    page.goto("/agents/1/fd-safety/?kind=model")
    text = page.locator("main").inner_text()
    assert "It now runs on claude-" in text
    page.goto(f"/agents/1/fd-safety/?kind=model&model={text.partition('now runs on claude-')[2].partition('-')[0]}")
    assert "already runs on" in page.locator("main").inner_text()
    assert page.get_by_role("button", name="Apply").count() == 0


def test_no_commit_is_promised_where_git_overlooks_the_file(demo, page):
    git(demo.repository, "update-index", "--skip-worktree", ROUTING)
    page.goto("/agents/1/fd-safety/")
    git(demo.repository, "update-index", "--no-skip-worktree", ROUTING)
    text = page.locator("main").inner_text()
    assert "No commit will be made" in text and "This will commit" not in text
