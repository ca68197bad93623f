"""The demo in a real Chromium."""

import re

import pytest

from tests.support.browser import PHONE, chromium, needs_browser, open_console
from tests.support.databases import embedded_only
from tests.support.demo import Demo
from tests.support.sandbox import git

pytestmark = [needs_browser, embedded_only]

MAX_TABS = 80


@pytest.fixture
def demo(tmp_path):
    with Demo(tmp_path / "laptop") as running:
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


def last_commit(demo):
    return git(demo.repository, "log", "-1", "--abbrev=7", "--format=%h %s").split(" ", 1)


@pytest.mark.parametrize(("use", "scripts"), [(by_mouse, True), (by_keyboard, False)])
def test_revert_an_alert_mark_a_finding_and_approve_a_proposal(demo, browser, use, scripts):
    page, faults = open_console(browser, demo, java_script_enabled=scripts)

    use(page, "link", "^Open alert")
    agent = page.title().removeprefix("Canary for ").removesuffix(" · Interverse")
    assert page.get_by_role("img", name="before the override").count() == 3
    use(page, "button", "^Revert$")
    commit, subject = last_commit(demo)
    assert (
        subject == f"[interverse] Let {agent} review again" and commit in page.get_by_role("status").first.inner_text()
    )

    use(page, "link", "^Reviews$")
    page.goto(page.locator(".reviews li:has(.rank):not(:has(.badge)) a").first.get_attribute("href"))
    use(page, "button", "^Wrong$")
    assert "Marked wrong by admin" in page.locator(":target").inner_text()
    use(page, "button", "^Undo$")
    assert "Marked" not in page.locator(":target").inner_text()

    page.goto("/")
    use(page, "link", "^Open proposal")
    use(page, "button", "^Approve$")
    assert last_commit(demo)[1].startswith("[interverse] Exclude ") and "/canaries/" in page.url
    assert faults == []


def test_every_kind_of_page_fits_a_phone_and_loads_without_an_error(demo, browser):
    page, faults = open_console(browser, demo, viewport=PHONE, color_scheme="dark")
    waiting, seen = ["/"], {}
    while waiting:
        url = waiting.pop()
        if seen.setdefault(re.sub(r"/\d+/.*", "/N", url), url) == url and page.goto(url).ok:
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], url
            links = page.locator("a[href^='/']:not([download])").evaluate_all("all => all.map(a => a.pathname)")
            waiting += [link for link in set(links) - set(seen.values()) if not link.startswith("/admin/")]
    assert len(seen) == 9 and faults == []


def test_the_admins_users_and_lockouts_work_under_the_content_policy(demo, browser):
    page, faults = open_console(browser, demo)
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
