"""`quality` and `report`."""

import copy
import csv
import io
import json
import textwrap

import pytest
from django.core.management import call_command

from canaries.deciding.proposal_preview import override_preview
from canaries.overrides import apply_override
from evidence.ingest.projects import project_for
from evidence.project_files import CONFIDENCE_FILE
from hooks.api.operations import OPERATIONS, Caller
from tests.support.months import OPUS, Reviewer, reviews
from tests.support.plugins import write_json


def team():
    return {
        "fd-loud": Reviewer([0, 0, 0], "left"),
        "fd-sharp": Reviewer([1], "fixed fixed fixed left"),
        "fd-small": Reviewer([2, 2], "fixed fixed fixed fixed dismissed"),
    }


def quality(history, *words, command="quality"):
    output = io.StringIO()
    call_command(command, "--project", str(history.root), *words, stdout=output)
    return json.loads(output.getvalue()) if "--json" in words else output.getvalue()


def told(history, *words):
    return quality(history, *words, command="report")


def rows(history, *words):
    return {row["agent"]: row for row in quality(history, "--json", *words)["agents"]}


def another_project(history):
    other = copy.copy(history)
    other.project = project_for("example.com/acme/other")
    return other


def test_with_no_marks_the_loud_reviewer_ranks_last_and_is_the_only_one_proposed(history):
    reviews(history, 30, team())
    reviews(history, 1, {"fd-lucky": Reviewer([0, 1], "fixed")})
    report = quality(history, "--json")
    agents = {agent["agent"]: agent for agent in report["agents"]}
    names = list(agents)
    assert names[-1] == "fd-loud" and set(names[:2]) == {"fd-sharp", "fd-small"}
    assert [(proposal["agent"], proposal["kind"]) for proposal in report["proposals"]] == [("fd-loud", "exclude")]
    advice = {"fd-sharp": "keep", "fd-small": "keep", "fd-lucky": "too_few_runs", "fd-loud": "exclude"}
    assert {name: agent["advice"] for name, agent in agents.items()} == advice
    figures = ("cost_usd", "fixed", "dismissed", "left", "fix_rate", "cost_per_useful")
    assert [agents["fd-small"][name] for name in figures] == [4.5, 48, 12, 0, 0.8, 0.09375]
    text = quality(history)
    assert "fd-loud (proposed)" in text and "none fixed" in text and "a subscription is not billed this way" in text
    assert "fd-loud: exclude. None of its 90 settled findings" in text
    assert "| fd-small | 30 | 1.6 | 80% (67-89%) | \\$0.09 |" in quality(history, "--markdown")
    page = told(history)
    assert "shop: 31 reviews by 4 reviewers" in page and "Cost: $13.65 at list prices for 91 runs, or $0.19 per" in page
    assert "Fixed: 73 of 182 findings (12 dismissed, 97 left, 0 open): 40%" in page
    assert "The change most worth making: Exclude fd-loud from reviews." in page and "override approve fd-loud" in page
    assert sum(len(textwrap.wrap(line, 100)) or 1 for line in page.splitlines()) <= 30
    summary = told(history, "--json")
    assert summary.items() >= report["totals"].items() and summary["advice"]["action"] == "exclude"
    assert (summary["unresolved_count"], {row["severity"] for row in summary["unresolved"]}) == (97, {"P0"})


def test_guessed_fates_give_a_floor_and_no_rate_or_advice_but_the_loud_reviewer_still_ranks_last(history):
    guessed = team()
    for reviewer in guessed.values():
        reviewer.basis = "words"
    reviews(history, 20, guessed)
    report = quality(history, "--json")
    assert report["agents"][-1]["agent"] == "fd-loud" and not report["proposals"]
    assert {(row["fix_rate"], row["advice"]) for row in report["agents"]} == {(None, "too_few_runs")}
    assert report["not_counted"]["unread_reviews"] == 20 and report["not_counted"]["cost_to_read_usd"] > 0
    for text in (quality(history), told(history)):
        assert "Fixed: at least 47 of 120 findings. There is no fix rate" in text
        assert "at least 1.6" in text and "at most $0.09" in text and "Not read by a model: 20 reviews" in text


def test_a_few_runs_share_a_line_and_do_not_lead_and_only_it_needs_a_peer(history):
    reviews(history, 5, {name: Reviewer([2]) for name in ("fd-a", "fd-b", "fd-c")})
    for name in ("fd-lucky", "fd-once"):
        reviews(history, 1, {name: Reviewer([0, 0], "fixed")})
    agents = rows(history)
    assert next(iter(agents)) == "fd-a" and agents["fd-lucky"]["score"] > agents["fd-a"]["score"]
    assert (agents["fd-a"]["unique_findings"], agents["fd-lucky"]["unique_findings"]) == (5, None)
    assert "2 more have too few runs to rank, 2 in all: fd-lucky, fd-once." in quality(history)


def test_a_change_that_cannot_work_is_not_advised(history):
    dear = ("fd-dear", "fd-excluded", "fd-moved", "skill:code-review")
    cheap = {f"fd-{number}": Reviewer([1], "fixed") for number in range(5)}
    reviews(history, 5, cheap | {name: Reviewer([1], "fixed", OPUS, 100_000) for name in dear})
    reviews(history, 5, {"fd-moved": Reviewer([1], "fixed")})
    apply_override(history.target(), "fd-excluded", confirmed=True)
    agents = rows(history)
    assert [name for name in agents if agents[name]["advice"] != "keep"] == ["fd-dear"]
    assert agents["fd-excluded"]["advice_reason"].startswith("It is excluded.")


def test_reviewers_are_pooled_and_advice_draws_only_on_projects_that_the_caller_may_see(history):
    reviews(another_project(history), 6, {"fd-loud": Reviewer([0, 0, 0], "left")})
    reviews(history, 1, {"fd-loud": Reviewer([0], "left")})
    [row] = OPERATIONS["quality"](Caller("", "Test"), {"pool": True})["agents"]
    assert (row["runs"], row["left"], row["cost_usd"], row["project"]) == (7, 19, 1.05, None)
    report = quality(history, "--json")
    assert "counts 1 other project too. None of its 19" in report["agents"][0]["advice_reason"]
    assert not report["proposals"] and "Drop fd-loud" in told(history)
    confined = Caller(history.project.key, "Test", may_see=lambda project: project == history.project)
    for operation in ("quality", "report"):
        assert OPERATIONS[operation](confined, {})["agents"][0]["advice"] == "too_few_runs"


@pytest.mark.parametrize(
    ("prices", "words", "cost"),
    [
        ({}, [], None),
        ({"Cursor[bot]": {"per_review": 0.5}}, [], 3),
        ({"bot:cursor": {"per_month": 30}}, [], 60),
        ({"cursor": {"per_month": 30}}, ["--days", "7"], 7),
        ({"cursor": {"per_month": 30}}, ["--days", "3650"], 60),
    ],
)
def test_a_bot_costs_what_the_project_says(history, prices, words, cost):
    write_json(history.root / CONFIDENCE_FILE, {"reviewer_prices": prices})
    history.look()
    reviews(history, 6, {"bot:cursor": Reviewer([1], "fixed", model="", tokens=0)}, hours=24 * 7, source="pr")
    assert rows(history, "--source", "pr", *words)["bot:cursor"]["cost_usd"] == pytest.approx(cost)


def test_a_noisy_bot_is_left_to_the_team_and_unseen_reviews_are_named(history):
    reviews(history, 1, {"main:review": Reviewer([1])})
    assert "Not seen: bots' reviews" in told(history)
    reviews(history, 5, {"bot:noisy": Reviewer([1, 2, 3], "dismissed")}, source="pr")
    page = told(history)
    assert "Drop bot:noisy" in page and "in its own settings" in page and not quality(history, "--json")["proposals"]
    assert "Not seen: reviews by people or other coding agents." in page


def test_a_finding_caught_later_comes_with_the_local_review_before_it(history):
    history.session({"fd-a": []}, branch="tax", job="review")
    reviews(history, 1, {"fd-b": Reviewer([])})
    history.session({"bot:cursor": [1]}, branch="tax", job="review", source="pr", fates={"bot:cursor": "fixed"})
    report = told(history, "--json")
    assert [row["review_before"]["reviewers"] for row in report["caught_later"]] == [["fd-a"]]
    assert report["caught_later_count"] == 1 and "Caught later: 1 fixed finding" in told(history)
    assert quality(history, "--caught-later", command="findings").count("missed by review") == 1


def test_a_reviewer_is_split_by_model_and_prompt_version_and_filtered_by_source(history):
    reviews(history, 2, {"fd-a": Reviewer([1], prompt_version="one")})
    reviews(history, 1, {"fd-a": Reviewer([1], prompt_version="two")})
    reviews(history, 1, {"fd-a": Reviewer([1], model=OPUS, prompt_version="two")}, source="ci")

    def split(*words):
        table = csv.DictReader(io.StringIO(quality(history, "--csv", *words)))
        return sorted((row.get("model"), row.get("prompt_version"), row["runs"], row["cost_usd"]) for row in table)

    assert split("--by", "model") == [(OPUS, None, "1", "0.25"), ("claude-sonnet-4-6", None, "3", "0.45")]
    assert split("--by", "prompt-version") == [(None, "one", "2", "0.3"), (None, "two", "2", "0.4")]
    assert split("--source", "ci") == [(None, None, "1", "0.25")]
    assert "Prompt version" in quality(history, "fd-a", "--by", "model", "--by", "prompt")


def test_other_runs_are_one_line_and_runs_without_a_price_are_counted(history):
    reviews(history, 2, {"fd-a": Reviewer([1]), "fd-own": Reviewer([1], model="a-model-of-our-own")})
    history.session({"general-purpose": None}, job="other", model=OPUS, tokens=40_000)
    text = quality(history)
    assert "1 other run, such as checks and implementers, cost $1.00." in text and "general-purpose" not in text
    assert "the 2 of 4 runs with a known price" in text and "20.0k tokens" in text
    assert {row["agent"]: row["cost_usd"] for row in quality(history, "--json")["agents"]} == {
        "fd-a": 0.3,
        "fd-own": None,
    }


def test_the_report_says_plainly_when_there_is_too_little(history):
    assert told(history).startswith("No review is recorded yet")
    reviews(history, 3, {"fd-a": Reviewer([1])})
    assert "There is too little to go on for a change" in told(history)
    reviews(history, 7, {"fd-a": Reviewer([1], "fixed")})
    assert "No change is worth making." in told(history)


def test_the_report_gives_advice_from_a_history_too_old_for_a_proposal(history):
    reviews(history, 10, team())
    reviews(history, 1, {"fd-sharp": Reviewer([1])}, hours=24 * 100)
    assert "Drop fd-loud. None of its 30" in told(history)
    assert "reviewed nothing in the last 90 days" in override_preview(history.project, "fd-loud")["saves"]
