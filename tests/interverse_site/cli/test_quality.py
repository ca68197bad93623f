"""The quality report and the first report."""

import csv
import io
import json

from django.core.management import call_command

from canaries.deciding.proposal_preview import override_preview
from canaries.reporting.quality import quality_report
from interverse_site.cli.first_report import first_report
from tests.support.months import OPUS, Reviewer, reviews


def team():
    return {
        "fd-loud": Reviewer([0, 0, 0], "left"),
        "fd-sharp": Reviewer([1], "fixed fixed fixed left"),
        "fd-small": Reviewer([2, 2], "fixed fixed fixed fixed dismissed"),
    }


def quality(history, *words):
    output = io.StringIO()
    call_command("quality", "--project", str(history.root), *words, stdout=output)
    return json.loads(output.getvalue()) if "--json" in words else output.getvalue()


def told(history):
    return " ".join(first_report(quality_report([history.project])))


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
    assert "fd-loud (proposed)" in text and "none useful" in text and "a subscription is not billed this way" in text
    assert "fd-loud: exclude. None of its 90 settled findings" in text
    assert "| fd-small | 30/30 |" in quality(history, "--markdown")
    assert told(history).startswith(
        "Your 91 review runs by 4 reviewers cost $13.65 at list prices. Of their 182 findings, 73 got fixed (40%), "
        "with 12 dismissed, 97 left and 0 still open. The change most worth making: Exclude fd-loud from reviews."
    )


def test_a_reviewer_is_split_by_model_and_prompt_version_and_filtered_by_source(history):
    reviews(history, 2, {"fd-a": Reviewer([1], prompt_version="one")})
    reviews(history, 1, {"fd-a": Reviewer([1], prompt_version="two")})
    reviews(history, 1, {"fd-a": Reviewer([1], model=OPUS, prompt_version="two")}, source="ci")

    def rows(*words):
        table = csv.DictReader(io.StringIO(quality(history, "--csv", *words)))
        return sorted((row.get("model"), row.get("prompt_version"), row["runs"], row["cost_usd"]) for row in table)

    assert rows("--by", "model") == [(OPUS, None, "1", "0.25"), ("claude-sonnet-4-6", None, "3", "0.45")]
    assert rows("--by", "prompt-version") == [(None, "one", "2", "0.3"), (None, "two", "2", "0.4")]
    assert rows("--source", "ci") == [(None, None, "1", "0.25")]
    assert "Prompt version" in quality(history, "fd-a", "--by", "model", "--by", "prompt")


def test_other_runs_are_one_line_and_runs_without_a_price_are_counted(history):
    reviews(history, 2, {"fd-a": Reviewer([1]), "fd-own": Reviewer([1], model="a-model-of-our-own")})
    history.session({"general-purpose": None}, job="other", model=OPUS, tokens=40_000)
    text = quality(history)
    assert "1 other run, such as checks and implementers, cost $1.00." in text and "general-purpose" not in text
    assert "Costs leave out 2 runs" in text and "20.0k tokens" in text
    assert {row["agent"]: row["cost_usd"] for row in quality(history, "--json")["agents"]} == {
        "fd-a": 0.3,
        "fd-own": None,
    }


def test_the_first_report_says_plainly_when_there_is_too_little(history):
    assert told(history).startswith("There is too little to go on")
    reviews(history, 3, {"fd-a": Reviewer([1])})
    assert "all are still open. There is too little to go on for a change" in told(history)
    reviews(history, 7, {"fd-a": Reviewer([1], "fixed")})
    assert told(history).endswith("No change is worth making for now.")


def test_the_first_report_gives_advice_from_a_history_too_old_for_a_proposal(history):
    reviews(history, 10, team())
    reviews(history, 1, {"fd-sharp": Reviewer([1])}, hours=24 * 100)
    assert "over all of the history, is for fd-loud: exclude. None of its 30" in told(history)
    assert "reviewed nothing in the last 90 days" in override_preview(history.project, "fd-loud")["saves"]
