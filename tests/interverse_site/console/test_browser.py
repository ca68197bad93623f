"""The demo in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, chromium, needs_browser, open_console
from tests.support.databases import embedded_only
from tests.support.demo import Demo
from tests.support.sandbox import git

pytestmark = [needs_browser, embedded_only, pytest.mark.slow]

MAX_TABS = 120


@pytest.fixture
def demo(tmp_path):
    with Demo(tmp_path / "laptop") as running:
        yield running


@pytest.fixture(scope="module")
def shared_demo(tmp_path_factory):
    """For tests that leave its overrides and alerts as they are."""
    with Demo(tmp_path_factory.mktemp("shared") / "laptop") as running:
        yield running


@pytest.fixture
def browser(user_home):
    with chromium(user_home) as running:
        yield running


def by_mouse(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=re.compile(name)).first.click()


def by_keyboard(page, role, name):
    focused = page.get_by_role(role, name=re.compile(name)).and_(page.locator(":focus"))
    for _ in range(MAX_TABS):
        page.keyboard.press("Tab")
        if focused.count():
            with page.expect_navigation():
                page.keyboard.press("Enter")
            return
    raise AssertionError(f"Tab does not reach the {role} {name}")


def double_click(page, name):
    """Returns how many requests the browser sent. It abandons the first when the second click comes."""
    sent = []
    page.on("request", lambda request: sent.append(request) if request.method == "POST" else None)
    button = page.get_by_role("button", name=name, exact=True)
    button.evaluate("button => { button.click(); setTimeout(() => button.click(), 300); }")
    page.get_by_role("status").first.wait_for()
    page.wait_for_load_state()
    return len(sent)


def last_commit(demo):
    return git(demo.repository, "log", "-1", "--abbrev=7", "--format=%h %s").split(" ", 1)


@pytest.mark.parametrize(("use", "scripts"), [(by_mouse, True), (by_keyboard, False)])
def test_revert_an_alert_mark_a_finding_and_approve_a_proposal(demo, browser, use, scripts):
    page, faults = open_console(browser, demo, java_script_enabled=scripts)

    use(page, "link", "^Open alert for fd-correctness")
    agent = page.title().removeprefix("Canary for ").removesuffix(" · Interverse")
    assert page.get_by_role("img", name="before the override").count() >= 2
    use(page, "button", "^Revert$")
    commit, subject = last_commit(demo)
    assert (
        subject == f"[interverse] Let {agent} review again" and commit in page.get_by_role("status").first.inner_text()
    )

    use(page, "link", "^Reviews$")
    page.goto(page.locator(".reviews li:has(.rank) a").first.get_attribute("href"))
    use(page, "button", "^Wrong$")
    assert "Marked wrong by admin" in page.locator(":target").inner_text()
    use(page, "button", "^Useful$")
    assert "Marked useful by admin" in page.locator(":target").inner_text()

    page.goto("/")
    use(page, "link", "^Open proposal for bug-hunter")
    use(page, "button", "^Approve$")
    assert last_commit(demo)[1].startswith("[interverse] Exclude ") and "/canaries/" in page.url
    assert faults == []


def test_a_double_click_and_a_page_that_was_left_open(demo, browser):
    page, faults = open_console(browser, demo)
    by_mouse(page, "link", "^Open alert for fd-correctness")
    old = page.context.new_page()
    old.goto(page.url)
    hook = demo.repository / ".git" / "hooks" / "pre-commit"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nsleep 1\necho the hook says no\nexit 1\n")
    hook.chmod(0o755)

    assert double_click(page, "Revert") == 2
    answer = page.locator(".callout").all_inner_texts()
    assert "Reverted the override" in answer[0] and "No commit was made" in answer[1]

    hook.unlink()
    page.goto("/")
    by_mouse(page, "button", "^Retry the commit")
    page.goto("/agents/1/fd-correctness/")
    page.get_by_label("Go ahead all the same").check()
    by_mouse(page, "button", "^Exclude$")
    newer, head = page.url, last_commit(demo)

    old.get_by_label("Blacklist it").check()
    by_mouse(old, "button", "^Revert$")
    assert "Nothing was changed" in old.get_by_role("status").first.inner_text() and last_commit(demo) == head
    by_mouse(old, "link", "^Open the newer override")
    assert old.url == newer and faults == []


def test_every_kind_of_page_fits_a_phone_and_loads_without_an_error(shared_demo, browser):
    page, faults = open_console(browser, shared_demo, viewport=PHONE, color_scheme="dark")
    waiting, seen = ["/"], {}
    while waiting:
        url = waiting.pop()
        if (
            seen.setdefault(re.sub(r"/\d+/(.?).*", lambda found: "/N/" + "X" * len(found[1]), url), url) == url
            and page.goto(url).ok
        ):
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], url
            links = page.locator("a[href^='/']:not([download])").evaluate_all("all => all.map(a => a.pathname)")
            waiting += [link for link in set(links) - set(seen.values()) if not link.startswith("/admin/")]
    assert len(seen) == 12 and faults == []


def test_on_a_phone_the_reviewers_names_stay_in_view(shared_demo, browser):
    page, _ = open_console(browser, shared_demo, viewport=PHONE)
    page.goto("/agents/")
    assert page.locator(".scroll").evaluate("table => { table.scrollLeft = 5000; return table.scrollLeft; }") > 300
    assert page.get_by_role("link", name="fd-safety").bounding_box()["x"] > 0


def test_a_mark_under_a_filter_is_confirmed_in_view_and_can_be_undone(shared_demo, browser):
    page, _ = open_console(browser, shared_demo)
    by_mouse(page, "link", "^Findings$")
    finding = page.locator("#" + page.locator(".finding").nth(9).get_attribute("id"))
    finding.get_by_role("button", name="Fixed", exact=True).click()
    expect(page.get_by_role("status")).to_be_in_viewport(timeout=60_000)
    with page.expect_navigation():
        finding.get_by_role("button", name="Undo").click()
    assert finding.get_attribute("id") == page.locator(".finding").nth(9).get_attribute("id")


def test_guidance_is_not_denied_and_an_excluded_reviewer_is_advised_nothing(shared_demo, browser):
    page, _ = open_console(browser, shared_demo)
    page.goto("/agents/1/fd-safety/?kind=guidance")
    page.get_by_label("Text added to its prompt").fill("Leave tests alone.")
    by_mouse(page, "button", "^Apply$")
    page.goto("/")
    assert "fd-safety" in page.locator("section[aria-labelledby=active]").inner_text()
    assert "No override was" not in page.locator("main").inner_text()
    page.goto("/agents/1/fd-correctness/")
    assert "It is excluded" in (text := page.locator("main").inner_text()) and "cheaper model" not in text


def test_an_observed_canary_has_a_history(shared_demo, browser):
    page, _ = open_console(browser, shared_demo)
    by_mouse(page, "link", "^Open alert for fd-performance")
    assert "Change seen" in page.locator("section[aria-labelledby=history]").inner_text()


def test_a_renamed_role_leaves_the_projects_form_savable_and_can_be_parted(shared_demo, browser):
    page, _ = open_console(browser, shared_demo)
    page.goto("/agents/1/role:reuse/")
    page.get_by_label("New name, or the role to join").fill("tidiness")
    by_mouse(page, "button", "^Rename$")
    renamed = page.url
    page.goto("/admin/evidence/project/1/change/")
    assert "role:reuse" in page.locator("#id_role_names").input_value()
    by_mouse(page, "button", "^Save$")
    assert page.locator(".messagelist .success").count() == 1
    page.goto(renamed)
    by_mouse(page, "button", "^Part role:reuse")
    assert page.locator("h1").inner_text() == "role:reuse"


def test_the_admin_works_under_the_content_policy_and_a_refusal_has_the_right_reason(shared_demo, browser):
    page, faults = open_console(browser, shared_demo)
    page.goto("/admin/auth/user/add/")
    page.locator("#id_username").fill("rita")
    for field in ("#id_password1", "#id_password2"):
        page.locator(field).fill("a long enough phrase")
    by_mouse(page, "button", "^Save and continue")
    page.locator("#id_groups_from").select_option(label="reviewer")
    page.locator("#id_groups_add").click()
    by_mouse(page, "button", "^Save and continue")
    assert page.locator("#id_groups_to option").all_text_contents() == ["reviewer"]
    for path in (
        "auth/group/1/change",
        "axes/accessattempt",
        "axes/accesslog",
        "axes/accesslog/1/change",
        "password_change",
    ):
        assert page.goto(f"/admin/{path}/").ok
    assert faults == []

    page.goto("/admin/evidence/run/add/")
    assert "read-only, even to an administrator" in page.locator("main").inner_text()
    by_mouse(page, "button", "^Log out")
    page.get_by_label("Username").fill("rita")
    page.get_by_label("Password").fill("a long enough phrase")
    by_mouse(page, "button", "^Log in")
    page.goto("/admin/auth/user/")
    assert "are for administrators" in (text := page.locator("main").inner_text()) and "reviewer group" not in text
