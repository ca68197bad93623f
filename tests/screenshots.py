"""`.venv/bin/python -m tests.screenshots` takes the pictures in docs/images from the demo.

They are set in Inter where it is installed (on Debian: fonts-inter).
"""

import tempfile
from pathlib import Path

from tests.support.browser import CHROMIUM, DESKTOP, chromium, open_console
from tests.support.demo import Demo
from tests.support.paths import ROOT

IMAGES = ROOT / "docs" / "images"
FONTS = """<fontconfig>
  <alias binding="same"><family>sans-serif</family><prefer><family>Inter</family></prefer></alias>
  <alias binding="same"><family>system-ui</family><prefer><family>Inter</family></prefer></alias>
</fontconfig>"""


def save_down_to(page, last, name):
    box = last.bounding_box()
    clip = {"x": 0, "y": 0, "width": DESKTOP["width"], "height": round(box["y"] + box["height"]) + 11}
    page.screenshot(path=IMAGES / name, clip=clip, full_page=True)
    print(IMAGES / name)


def main():
    if not CHROMIUM:
        raise SystemExit("The screenshots need Chromium on PATH.")
    with tempfile.TemporaryDirectory(prefix="") as folder, Demo(folder) as demo:
        home = demo.sandbox.user_home
        fonts = Path(home, ".config", "fontconfig", "fonts.conf")
        fonts.parent.mkdir(parents=True)
        fonts.write_text(FONTS)
        with chromium(home) as browser:
            page, _ = open_console(browser, demo, color_scheme="light")
            save_down_to(page, page.locator(".columns"), "dashboard.png")
            page.goto(page.get_by_role("link", name="Open alert for fd-correctness").get_attribute("href"))
            save_down_to(page, page.locator(".metric").nth(1), "canary.png")
            page.goto("/agents/")
            save_down_to(page, page.locator(".scroll"), "reviewers.png")
            page.goto("/reviews/?page=2")
            for review in page.locator(".reviews h3 a").evaluate_all("all => all.map(a => a.pathname)"):
                page.goto(review)
                if page.locator(".faults > .shared:nth-child(-n + 3) q").count():
                    break
            save_down_to(page, page.locator(".faults > li").nth(2), "review.png")


if __name__ == "__main__":
    main()
