import json

import pytest

from tests.conftest import NOW
from tests.support.github import person, post, pull, thread
from tests.support.reader import ScriptedReader

T = NOW.timestamp()
DONE, REFUSED = "Rounded to cents in 4f1c.", "This is intended: zebras pay no tax."


@pytest.fixture
def reader(tmp_path, monkeypatch):
    reader = ScriptedReader(tmp_path / "reader")
    monkeypatch.setenv("INTERVERSE_READER_COMMAND", reader.command)
    return reader


def answered(at=T, mark="", **fields):
    dealt_with = {"isResolved": True, "isOutdated": True}
    threads = [
        thread(post("coderabbitai", "**Prices are floats**"), person(DONE)),
        thread(post("coderabbitai", f"**Tax is skipped**\n\n{mark}"), person(REFUSED), line=50, **dealt_with),
        thread(post("coderabbitai", "**The cache never expires**"), line=90, **dealt_with),
    ]
    return pull(1, T - 600, *threads, **fields) | {"updatedAt": pull(1, at)["updatedAt"]}


def answer(*fates):
    told = [*fates, *[("open", "")] * (3 - len(fates))]
    return {"findings": [{"finding": n, "fate": fate, "quote": quote} for n, (fate, quote) in enumerate(told, 1)]}


def fates(laptop):
    found = sorted(laptop.json("findings")["findings"], key=lambda finding: finding["line"])
    return [(finding["fate"], finding["fate_basis"] or "") for finding in found]


def test_replies_decide_after_the_bots_mark_and_before_the_threads_state(laptop, github, reader):
    github.add(answered(T - 60))
    reader.answers(answer(("fixed", DONE), ("dismissed", REFUSED)))
    assert "The replies on 1 pull request tell more" in laptop.run("import_pull_requests")
    assert laptop.json("report")["not_counted"]["unread_reviews"] == 0
    assert (reader.prompts, fates(laptop)) == ([], [("open", ""), ("fixed", "edit"), ("fixed", "edit")])
    laptop.run("read", "--yes")
    assert fates(laptop) == [("fixed", "model"), ("dismissed", "model"), ("fixed", "edit")]
    assert "zebra" not in json.dumps(laptop.json("findings"))
    assert not any(b"zebra" in path.read_bytes() for path in laptop.home.rglob("*") if path.is_file())

    github.add(answered(T, mark="✅ Addressed in commit 0f58f93"))
    laptop.run("import_pull_requests")
    laptop.run("read", "--yes")
    assert fates(laptop) == [("fixed", "model"), ("fixed", "tool"), ("fixed", "edit")]
    assert len(reader.prompts) == 1 and "dana" not in reader.prompts[0]


@pytest.mark.parametrize("quote", ["All of this was fixed.", "Prices are floats", REFUSED])
def test_a_quote_that_is_no_reply_to_that_finding_fixes_nothing(laptop, github, reader, quote):
    github.add(answered())
    reader.answers(answer(("fixed", quote)))
    laptop.run("import_pull_requests")
    laptop.run("read", "--yes")
    assert fates(laptop)[0] == ("open", "")


def test_with_consent_an_import_reads_a_pull_request_once_it_is_closed(laptop, github, reader):
    reader.answers(answer(("fixed", DONE)))
    laptop.run("read", "--on")
    github.add(answered(T - 60, state="OPEN"), pull(2, T, thread(post("cursor", "Nobody answered", line=1), line=99)))
    assert laptop.json("import_pull_requests")["read"] == 0
    github.add(answered(T + 1))
    assert [laptop.json("import_pull_requests")["read"] for _ in range(2)] == [1, 0]
    assert fates(laptop)[0] == ("fixed", "model")
