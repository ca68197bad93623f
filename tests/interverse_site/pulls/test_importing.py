import json
import re

import pytest
from django.apps import apps
from django.core import serializers

from tests.conftest import NOW
from tests.support.github import person, post, pull, thread
from tests.support.paths import shared

T = NOW.timestamp()
PROBLEM = "### The total ignores the quantity\n\n`line_total` multiplies by one."


def imported(laptop, name="findings"):
    laptop.run("import_pull_requests")
    return laptop.json(name, "--limit", "0")[name]


def test_a_comment_is_a_finding_of_its_bots_pass_with_a_link(laptop, github):
    outdated = thread(post("cursor", f"{PROBLEM}\n\n**High Severity**"), line=12) | {"line": None}
    github.add(pull(7, T, outdated))
    [finding], [run] = imported(laptop), laptop.json("runs")["runs"]
    assert (finding["severity"], finding["file"], finding["line"]) == ("P1", "cart.py", 12)
    assert finding["url"] == "https://github.localhost/acme/shop/pull/7#C0"
    assert (run["agent"], run["source"], run["job"], run["cost_usd"]) == ("bot:cursor", "pr", "review", None)


@pytest.mark.parametrize(
    ("mark", "state", "fate"),
    [
        ("", {"isResolved": True}, ("open", "")),
        ("", {"isOutdated": True}, ("open", "")),
        ("", {"isResolved": True, "isOutdated": True}, ("fixed", "edit")),
        ("", {"isResolved": True, "isOutdated": True, "resolutionReason": "WONT_FIX"}, ("dismissed", "tool")),
        ("", {"isResolved": True, "resolutionReason": "ADDRESSED"}, ("fixed", "tool")),
        ("✅ Addressed in commit 0f58f93", {}, ("fixed", "tool")),
    ],
)
def test_a_fate_comes_from_a_mark_or_else_from_a_thread_that_is_outdated_and_resolved(
    laptop, github, mark, state, fate
):
    quoting = person("✅ Addressed in commit 0f58f93")
    github.add(pull(1, T, thread(post("coderabbitai", f"{PROBLEM}\n\n{mark}"), quoting, **state)))
    [finding] = imported(laptop)
    assert (finding["fate"], finding["fate_basis"] or "") == fate


def test_a_thread_that_is_opened_again_keeps_its_finding_and_loses_its_fate(laptop, github):
    github.add(pull(1, T - 60, thread(post("cursor", PROBLEM), isResolved=True, isOutdated=True)))
    [before] = imported(laptop)
    github.add(pull(1, T - 60, thread(post("cursor", PROBLEM), isOutdated=True)) | {"updatedAt": NOW.isoformat()})
    [after] = imported(laptop)
    assert (before["fate"], after["fate"], after["id"]) == ("fixed", "open", before["id"])


def test_two_bots_on_one_pull_request_share_a_fault_however_far_apart_they_ran(laptop, github):
    late = post("gemini-code-assist", PROBLEM, createdAt="2026-05-30T10:00:00Z")
    github.add(pull(1, T, thread(post("cursor", PROBLEM)), thread(late), createdAt="2026-05-30T09:00:00Z"))
    first, second = imported(laptop)
    assert (first["review"], first["fault"], first["convergence"]) == (second["review"], second["fault"], 2)


def test_clean_passes_are_runs_and_other_talk_of_bots_is_not(laptop, github):
    reviews = [
        post("cursor", "Bugbot reviewed your changes and found no new issues!"),
        post("coderabbitai", ""),  # what a reply makes
        post("copilot-pull-request-reviewer", "Copilot wasn't able to review any files in this pull request."),
        post("renovate-approve", "Approved by rule.", state="APPROVED"),
        post("new-bot", "Some of this could be put better."),
    ]
    comments = [
        post("codecov", "## Coverage review\n\nP1: coverage fell"),
        post("github-actions", "Deployed a preview."),
        post("coderabbitai", "## Walkthrough\n\nAdds a total."),
        post("claude", "**Claude finished @dana's task**\n\n## Code review\n\n### Critical\n\n1. Prices are floats"),
    ]
    thumbs = [{"user": {"login": login}} for login in ("dana", "chatgpt-codex-connector[bot]")]
    github.add(pull(1, T, reviews=reviews, comments=comments, reactions=thumbs))
    counts = {run["agent"]: run["finding_count"] for run in imported(laptop, "runs")}
    assert counts == {"bot:cursor": 0, "bot:chatgpt-codex-connector": 0, "bot:new-bot": None, "bot:claude": 1}


def test_what_a_later_pass_only_repeats_is_no_second_finding(laptop, github):
    again = "<details>\n<summary>Duplicate comments (1)</summary>\n\n`10`: **Prices are floats**\n\n</details>"
    first = thread(post("coderabbitai", "**Prices are floats**"))
    github.add(pull(1, T, first, reviews=[post("coderabbitai", again)]))
    assert [finding["title"] for finding in imported(laptop)] == ["Prices are floats"]


def test_peoples_logins_and_comments_are_not_stored(laptop, github):
    answered = thread(post("cursor", f"{PROBLEM} As @Dana said of `@cache`."), person("Zebras, not horses."))
    github.add(pull(1, T, answered, thread(person("Zebras again.")), reviews=[person("P0: zebras")]))
    [finding] = imported(laptop)
    assert finding["detail"].endswith("As someone said of `@cache`.")
    rows = [row for model in apps.get_app_config("evidence").get_models() for row in model.objects.all()]
    assert not re.search("dana|zebra", serializers.serialize("json", rows), re.I)


def real_threads():
    """Each on a pull request of its own, numbered by its place in the file."""
    lines = shared("data", "pull-requests", "threads.jsonl").read_text().splitlines()
    cases = [json.loads(line) for line in lines]
    for number, case in enumerate(cases):
        one = case["thread"] | {"id": f"T{number}", "comments": case["thread"]["comments"]["nodes"]}
        yield pull(number, T - number, one), case["notes"]["reply"]


@pytest.mark.slow
def test_real_threads_import_with_plain_titles_and_no_refusal_is_called_fixed(laptop, github):
    pulls, replies = zip(*real_threads(), strict=True)
    github.add(*pulls)
    findings = imported(laptop)
    assert len(findings) == 300 and len({finding["agent"] for finding in findings}) == 7
    prose = [re.sub("`[^`]*`", "", finding["title"]) for finding in findings]
    assert [title for title in prose if re.search(r"\*\*|<\w|!\[|^#|\\\.|Badge", title)] == []
    refused = [f for f in findings if replies[int(f["session"].split("-")[1])] in ("declined", "deferred")]
    assert len(refused) == 28 and {finding["fate"] for finding in refused} == {"open"}


def test_install_offers_the_import_only_where_it_would_work(laptop, github, monkeypatch):
    offer = "Your `gh` can bring in"
    assert offer in laptop.run("install", "--no-import")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)  # a flag answers in a terminal too
    assert "To do so:" in laptop.run("install", "--no-import", "--no-read")
    monkeypatch.delenv("GH_TOKEN")
    assert offer not in laptop.run("install", "--no-import", "--no-read")
    assert github.queries == []
