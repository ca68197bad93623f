"""A review, and an edit, played by the real client."""

import pytest

from tests.support.client import define_agent, run_client, tool
from tests.support.databases import embedded_only
from tests.support.sandbox import Sandbox
from tests.support.server import Server

pytestmark = [embedded_only, pytest.mark.slow]

REPORT = "## Important\n1. `cart.py:2` The total ignores quantities\n2. `cart.py:9` The function lacks a docstring"
FATES = [("fixed", "edit"), ("open", None)]


def review_and_fix(laptop):
    define_agent(laptop, "code-reviewer")
    cart = str(laptop.project / "cart.py")
    turns = [
        [tool("Agent", subagent_type="code-reviewer", description="Review", prompt="look", run_in_background=False)],
        [tool("Read", file_path=cart)],
        [tool("Edit", file_path=cart, old_string="i.price", new_string="i.price * i.count")],
        "Fixed the first, and skipping the second.",
    ]
    allowed = ["--allowedTools", "Agent,Read,Edit"]
    run = run_client(laptop, {"begin now": turns, "look": [REPORT]}, "begin now", args=allowed)
    assert run.returncode == 0, run.stderr
    laptop.wait_for_worker()
    findings = sorted(laptop.json("findings")["findings"], key=lambda finding: finding["line"])
    return [(finding["fate"], finding["fate_basis"]) for finding in findings]


def test_the_finding_at_the_edit_is_fixed_and_words_settle_nothing(sandbox):
    sandbox.run("install", "--no-import")
    assert review_and_fix(sandbox) == FATES


def test_an_enrolled_laptop_sends_the_fates_and_none_of_the_work(sandbox, tmp_path):
    laptop = Sandbox(tmp_path / "ada", origin="https://example.com/team/shop.git")
    with Server(sandbox) as server:
        token = {"INTERVERSE_TOKEN": server.token("ada")}
        laptop.run("install", "--project", ".", "--no-import", "--server", server.url, env=token)

        assert review_and_fix(laptop) == FATES

    stored = b"".join(path.read_bytes() for path in sandbox.home.glob("interverse.db*"))
    assert b"ignores quantities" in stored and b"i.count" not in stored and b"skipping" not in stored
