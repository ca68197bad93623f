"""A real Chromium, which can reach nothing but loopback."""

import os
import re
import shutil
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.server import START_SECONDS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = (
    *("--disable-background-networking", "--disable-component-update", "--disable-default-apps", "--disable-sync"),
    *("--disable-domain-reliability", "--no-first-run", "--no-pings", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
DESKTOP, PHONE = {"width": 1240, "height": 800}, {"width": 375, "height": 740}

needs_browser = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH (on Debian: apt-get install chromium)")


def printed(server, label):
    """What follows the label in the server's output, which may be a moment behind its first line."""
    deadline = time.monotonic() + START_SECONDS
    while not (found := re.search(rf"{label} (.+)\n", server.output.read_text())):
        assert time.monotonic() < deadline, server.output.read_text()
        time.sleep(0.02)
    return found[1]


@contextmanager
def chromium(home):
    """Close it before using the ORM, which refuses to work beside Playwright's event loop."""
    with sync_playwright() as playwright:
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET, env=environment)
        try:
            yield browser
        finally:
            browser.close()


def open_console(browser, site, **options):
    """A page on the dashboard, as the administrator, and a list that gathers all that goes wrong on it."""
    page = browser.new_context(**{"base_url": site.url, "viewport": DESKTOP} | options).new_page()
    page.set_default_timeout(START_SECONDS * 1000)
    faults = []
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: None if request.url.startswith(f"{site.url}/") else faults.append(request.url))
    page.goto("/")
    page.get_by_label("Username").fill(printed(site, "Username:"))
    page.get_by_label("Password").fill(printed(site, "Password:"))
    page.keyboard.press("Enter")
    page.wait_for_url(f"{site.url}/")
    return page, faults
